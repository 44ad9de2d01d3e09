"""What a job file may hold, as pydantic's models. Their context is the file's folder."""

import difflib
import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, ValidationInfo, create_model, model_validator

from ...core.options.command import TransferSettings
from ...core.options.declaration import Option, options_of
from .plan import FORMATS, suffix_of

VERSION = 1
OPTIONS = {option.name: option for option in options_of(TransferSettings)}


class UnknownKeyError(ValueError):
    def __init__(self, key: str, known: list[str]) -> None:
        self.key, self.hint = key, ""
        if key in OPTIONS:
            self.hint = ". It belongs in [settings]"
        elif nearest := difflib.get_close_matches(key.lower(), known, 1):
            self.hint = f". The nearest is {nearest[0]!r}"


def _resolve_path(text: str, info: ValidationInfo) -> Path:
    if re.search(r"[\x00-\x1f]", text):
        raise ValueError("holds a control character. Write paths with /, or between single quotes")
    if not text:
        raise ValueError("is empty")
    assert isinstance(info.context, Path)
    return info.context / Path(text.replace("\\", "/")).expanduser()


def _check_name(name: str) -> str:
    if re.search(r"[/\\:\x00-\x1f]|^\.", name):
        raise ValueError(f"must be a plain file name, and not {name!r}")
    return name


def _parse_format(kind: str) -> str:
    if suffix_of(kind) not in FORMATS:
        raise ValueError(f"must be one of {', '.join(suffix[1:] for suffix in FORMATS)}")
    return suffix_of(kind)


def _drop_point(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _wrap_in_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _wrap_in_table(target: Any) -> dict[str, Any]:
    return target if isinstance(target, dict) else {"file": target}


RelativePath = Annotated[str, AfterValidator(_resolve_path)]
WholeNumber = Annotated[int, BeforeValidator(_drop_point)]
Names = Annotated[list[str], Field(fail_fast=True), BeforeValidator(_wrap_in_list), AfterValidator(tuple)]
_TYPES: dict[Any, Any] = {int: WholeNumber, bool | None: bool, Path | None: RelativePath, tuple[str, ...]: Names}


def _make_field(option: Option) -> tuple[Any, None]:
    """Its annotation and its default, which is not used: a key that is left out leaves the choice to others."""
    annotation: Any
    if spellings := option.spellings:
        lower_case = BeforeValidator(lambda word: word.lower() if str(word).lower() in spellings else word)
        annotation = Annotated[Literal[tuple(spellings)], lower_case, AfterValidator(lambda word: spellings[word])]
    else:
        annotation = Annotated[_TYPES.get(option.type, option.type), Field(ge=option.minimum, le=option.maximum)]
    return annotation, None


class Table(BaseModel, strict=True):
    @model_validator(mode="before")
    @classmethod
    def check_keys(cls, table: Any) -> Any:
        """`extra="forbid"` would not know the nearest key, and would make an error of each of a million."""
        for key in table if isinstance(table, dict) else ():
            if key not in cls.model_fields:
                raise UnknownKeyError(key, list(cls.model_fields))
        return table

    def given_settings(self) -> dict[str, Any]:
        return {name: value for name, value in self if name in OPTIONS and name in self.model_fields_set}


_FIELDS: dict[str, Any] = {name: _make_field(option) for name, option in OPTIONS.items()}
_TARGET_FIELDS = {name: field for name, field in _FIELDS.items() if name != "source_objects"}
SettingsTable: Any = create_model("SettingsTable", __base__=Table, **_FIELDS)
TargetTable: Any = create_model(
    "TargetTable",
    __base__=Table,
    file=(RelativePath, ...),
    name=(Annotated[str, AfterValidator(_check_name)], ""),
    **_TARGET_FIELDS,
)


class Header(BaseModel, strict=True):
    """Read first, as a later version may have other keys."""

    version: WholeNumber = VERSION


class JobFile(Header, Table):
    source: RelativePath
    output: RelativePath | None = None
    format: Annotated[str, AfterValidator(_parse_format)] = ".glb"
    settings: SettingsTable = SettingsTable()
    targets: Annotated[
        list[Annotated[TargetTable, BeforeValidator(_wrap_in_table)]], Field(min_length=1, fail_fast=True)
    ]
