"""Carry what the source has onto the target. The operator and the command both come here."""

from dataclasses import dataclass

from ..core.correspondence import Correspondence
from ..core.errors import MeshkinError
from ..core.progress import Progress, silent
from .character import Character
from .rig import bind, fitted_armature
from .shape_keys import transfer_shape_keys
from .transaction import all_or_nothing
from .uv_maps import transfer_uvs
from .vertex_groups import read_groups, write_groups


@dataclass(frozen=True)
class Choices:
    vertex_groups: bool = True
    rig: bool = True  # needs the vertex groups
    uvs: bool = True
    shape_keys: bool = True


def transfer(
    found: Correspondence, source: Character, target: Character, choices: Choices, progress: Progress = silent
) -> str:
    """Returns what was written, in words."""
    for part in source:
        if any(modifier.type == "MIRROR" and modifier.show_viewport for modifier in part.object.modifiers):
            raise MeshkinError(
                f"{part.object.name} has a Mirror modifier, so half its data is missing. Apply the modifier."
            )
    written, rig = [], None
    with all_or_nothing(target):
        if choices.uvs:
            progress(0, "Writing UVs")
            written.append(_counted(transfer_uvs(found, source, target), "UV map"))
        if choices.shape_keys:
            progress(0.3, "Writing shape keys")
            written.append(_counted(transfer_shape_keys(found, source, target), "shape key"))
        if choices.vertex_groups:
            progress(0.6, "Writing vertex groups")
            groups = read_groups(source)
            carried = groups.carried(found)
            for part in target:
                write_groups(part, carried)
            written.append(_counted(len(groups.names), "vertex group"))
            if choices.rig and source.armature() and groups.deforming.any():
                progress(0.8, "Fitting the rig")
                rig = fitted_armature(found, source, target, groups)
                written.append("a rig")
        if not any(written):
            raise MeshkinError(
                f"{source.mesh.name} has none of the vertex groups, UVs or shape keys that were asked for."
            )
        progress(1, "Written")
        if rig:  # last, as modifiers and parents are not put back
            bind(target, rig)
    for part in target:
        part.data.update()
    return ", ".join(filter(None, written))


def _counted(count: int, thing: str) -> str:
    return f"{count} {thing}{'s' * (count > 1)}" if count else ""
