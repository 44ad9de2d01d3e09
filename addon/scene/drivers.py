"""Copy drivers, and point them at other data."""

from collections.abc import Mapping
from typing import Any

import bpy


def copy_drivers(originals: list[Any], copies: Mapping[str, Any], stand_ins: Mapping[Any, Any]) -> None:
    """`copies` are the new keys, by their originals' names, which may have been taken."""
    keys = next(iter(copies.values())).id_data
    paths = {f'key_blocks["{bpy.utils.escape_identifier(name)}"]': copy.path_from_id() for name, copy in copies.items()}

    def rename(path: str) -> str:
        owner, _, setting = path.rpartition(".")
        old = next((old for old in paths if owner.endswith(old)), None)
        return path if old is None else f"{owner.removesuffix(old)}{paths[old]}.{setting}"

    for original in originals:
        animation = original.id_data.animation_data
        for curve in animation.drivers if animation else []:
            if curve.data_path.rpartition(".")[0] != original.path_from_id():
                continue
            drivers = keys.animation_data_create().drivers
            if drivers.find(rename(curve.data_path)):
                continue  # from an earlier transfer
            copy = drivers.from_existing(src_driver=curve)
            copy.data_path = rename(curve.data_path)
            for target in (target for variable in copy.driver.variables for target in variable.targets):
                if target.id in stand_ins:
                    new = stand_ins[target.id]
                    target.id = keys if new is None else new
                    target.data_path = rename(target.data_path)
            copy.driver.expression = copy.driver.expression  # which makes Blender look at it afresh


def redirect_drivers(owner: Any, stand_ins: Mapping[Any, Any]) -> None:
    """Make its drivers look at each block's stand-in."""
    animation = getattr(owner, "animation_data", None)
    for curve in animation.drivers if animation else []:
        for target in (target for variable in curve.driver.variables for target in variable.targets):
            if target.id in stand_ins:
                target.id = stand_ins[target.id]
