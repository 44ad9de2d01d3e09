"""The options of a match and of a transfer as Blender's properties, shared by the panel and the operators."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, StringProperty

from ...core.options.declaration import Option, options_of
from ...core.options.match import SceneMatchOptions
from ...core.options.transfer import Choices

_OPTIONAL_BOOL = {"AUTO": None, "YES": True, "NO": False}  # Blender has no such type, so it is an enum
_PLAIN: dict[type, Any] = {bool: BoolProperty, int: IntProperty, float: FloatProperty, str: StringProperty}


def _make_property(option: Option) -> Any:
    texts: dict[str, Any] = {"name": option.label, "description": option.help}
    if option.words:
        items = [(word.identifier, word.label, word.help, word.number) for word in option.words]
        identifiers = {value: identifier for identifier, value in _OPTIONAL_BOOL.items()}
        return EnumProperty(**texts, items=items, default=identifiers.get(option.default, option.default))
    if option.type == Path | None:
        return StringProperty(
            **texts,
            subtype="FILE_PATH",
            options={"PATH_SUPPORTS_BLEND_RELATIVE"},
        )
    limits = {"min": option.minimum, "max": option.maximum, "soft_max": option.slider_maximum}
    limits = {name: limit for name, limit in limits.items() if limit is not None}
    return _PLAIN[option.type](**texts, **limits, default=option.default, subtype=option.subtype)


def _make_properties(options: type) -> dict[str, Any]:
    return {option.name: _make_property(option) for option in options_of(options)}


# Blender finds a class's properties in its annotations.
class MatchProperties:
    __annotations__ = _make_properties(SceneMatchOptions)


class TransferProperties:
    __annotations__ = _make_properties(Choices)


def read_values(holder: Any, properties: type) -> dict[str, Any]:
    """One of those sets of properties, from the panel's settings or from an operator."""
    return {name: getattr(holder, name) for name in properties.__annotations__}


def parse_values(values: dict[str, Any], options: type) -> Any:
    """An instance of a class of options, from the values of its properties."""
    return options(**{option.name: _parse_value(values[option.name], option) for option in options_of(options)})


def _parse_value(value: Any, option: Option) -> Any:
    if option.type == bool | None:
        return _OPTIONAL_BOOL[value]
    if option.type == Path | None:
        return Path(bpy.path.abspath(value)) if value else None
    return value
