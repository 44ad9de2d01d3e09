"""Write a transfer. It is read into arrays, computed by the core, and only then written."""

from typing import Any

from ..core.correspondence import Correspondence
from ..core.errors import MeshkinError
from ..core.progress import Progress, silent, within
from ..core.transfer.choices import Choices
from ..core.transfer.job import Carried, Job, carry
from ..core.transfer.rig import skinned
from ..core.transfer.weights import chosen
from .actions import copy_actions
from .attributes import write_attributes, write_normals
from .character import Character, Part, armature_of, read_character
from .materials import assign, own_materials, with_layers
from .paint import is_painted
from .plan import Plan, part_modes
from .rig import bind, new_armature
from .shape_keys import write_keys
from .shapes import reshape, write_retopology, write_wrap
from .subjects import Subjects, own_vertices
from .textures import write_textures
from .transaction import all_or_nothing
from .uv_maps import RENDERED, render_with, write_uv_maps
from .vertex_groups import shares, write_groups


def transfer(
    found: Correspondence,
    subjects: Subjects,
    choices: Choices,
    back: Correspondence | None = None,
    progress: Progress = silent,
) -> str:
    """All in this process. Returns what was written, in words. A retopology needs `back`, the match the other way."""
    with all_or_nothing(subjects.target):
        plan = Plan(found, subjects, choices).read()
        return write(plan, carry(plan.job, within(progress, 0.1, 0.7)), back, within(progress, 0.7, 1))


def write(plan: Plan, carried: Carried, back: Correspondence | None, progress: Progress = silent) -> str:
    choices, source, target = plan.choices, plan.source, plan.target
    share, written = shares(target, choices, carried.modes), []
    progress(0, "Writing vertex groups")
    group_names: dict[Part, dict[str, str]] = {}
    if groups := carried.groups:
        picked = chosen(groups.names, choices.groups) & choices.vertex_groups
        written.append(_counted(int(picked.sum()), "vertex group"))
        group_names = {part: write_groups(part, groups, plan.masks, share, choices) for part in target}
    progress(0.3, "Writing UVs and materials")
    written += _write_look(plan, carried)

    progress(0.6, "Writing the rig")
    rig, fitted = plan.armature, carried.rig
    if fitted:
        rested = fitted.straightened() if choices.rest_pose else fitted
        rig, name = new_armature(source.armature(), rested, target), target.largest().object.name
        written += ["a rig", _counted(choices.actions and copy_actions(source.armature(), rig, rested, name), "action")]
    progress(0.8, "Writing shape keys")
    for part in (part for part in target if plan.keys and share[part.vertices].any()):
        if part is target.largest() or any(offsets[part.vertices].any() for offsets in carried.keys):
            stand_ins = _stand_ins(source, part, rig or armature_of(part.object))
            write_keys(part, plan.keys, carried.keys, share, stand_ins, group_names.get(part, {}))
    written += [_counted(len(plan.keys), "shape key"), _write_shape(plan, carried, back)]
    if fitted and groups and plan.job.rig and choices.rest_pose:
        points, frames = skinned(target.mesh.vertices, groups.columns(plan.job.rig.names), fitted.straight)
        for part in target:
            reshape(part.object, part, points, frames)
    if not any(written):
        raise MeshkinError(f"{source.mesh.name} has none of what was asked for.")

    progress(1, "Written")
    for part in target:
        if rig and share[part.vertices].any():
            bind(part, rig)
        part.data.update()
    return ", ".join(filter(None, written))


def _write_look(plan: Plan, carried: Carried) -> list[str]:
    source, target, materials = plan.source, plan.target, plan.materials
    faced = [part for part in target if part.data.polygons]
    # Before they have the source's colours too.
    bare = [part for part in faced if not (any(own_materials(part)) or is_painted(part.data))]
    maps = write_uv_maps(source, target, carried.uv_maps) if carried.uv_maps else {}
    layers = {part: write_attributes(part, carried.attributes, source) | maps.get(part, {}) for part in target}
    written = [_counted(len(carried.uv_maps), "UV map"), _counted(len(carried.attributes), "attribute")]
    if carried.normals is not None and (plain := [part for part in faced if not part.data.has_custom_normals]):
        for part in plain:
            write_normals(part, carried.normals)
        written.append("custom normals")
    if materials is None or carried.materials is None:
        return written
    if plan.baking:
        write_textures(plan.baking, carried.images, materials, carried.materials)
        return [*written, _counted(len(plan.baking.bakes), "texture")]
    for part in bare:
        owned = zip(materials.materials, materials.owners, strict=True)
        assign(part, [with_layers(one, _names(owner, layers[part])) for one, owner in owned], carried.materials)
        if part in maps:
            render_with(part, maps[part][RENDERED])
    return [*written, "materials" if bare else ""]


def _write_shape(plan: Plan, carried: Carried, back: Correspondence | None) -> str:
    as_key = plan.choices.shape_as == "KEY"
    if carried.shape:
        write_wrap(plan.source, plan.target, *carried.shape, as_key)
        return "a wrapped shape"
    if back is None:
        return ""
    source = read_character(part.object for part in plan.source)
    own = back.of_vertices(own_vertices(source, plan.source))
    if shape := carry(Job(own, plan.subjects.seen.polygons, source.polygons, part_modes(source), wraps=True)).shape:
        write_retopology(source, plan.target, *shape, as_key)
    return "a retopology"


def _names(owner: Part, written: dict[str, str]) -> dict[str, str]:
    """For each layer's name on one of the source's objects, its name on the target."""
    rendered = {layer.name: written.get(RENDERED, "") for layer in owner.data.uv_layers if layer.active_render}
    return {name: new for name, new in written.items() if name} | rendered


def _stand_ins(source: Character, part: Part, rig: Any) -> dict[Any, Any]:
    """What stands, for the part's drivers, where each block of the source did. None is the part's own shape keys."""
    pairs: dict[Any, Any] = {}
    for item in (own.object for own in source):
        pairs |= {item: part.object, item.data: part.data, item.data.shape_keys: None}
    if rig and (original := source.armature()):
        pairs |= {original: rig, original.data: rig.data}
    return {old: new for old, new in pairs.items() if old}


def _counted(count: int, thing: str) -> str:
    return f"{count} {thing}{'s' * (count > 1)}" if count else ""
