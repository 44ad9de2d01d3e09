"""Write the target's appearance: UV maps, attributes, normals, and materials or textures."""

from typing import Any

from ...core.transfer.job import TransferResult
from ..scene.attributes import write_attributes, write_normals
from ..scene.character import Part
from ..scene.flattening import FLAT_USES
from ..scene.materials import assign, own_materials, with_layers
from ..scene.transaction import Changes
from ..scene.uv_maps import RENDERED, render_with, rendered_map, write_uv_maps
from ..scene.vertex_paint import is_painted
from .outdated import record_layers, record_materials, take_back_layers, take_back_materials
from .plan import TransferPlan
from .summary import Kind, Summary
from .textures import write_textures


def write_appearance(plan: TransferPlan, carried: TransferResult, changes: Changes, summary: Summary) -> None:
    faced = [part for part in plan.target if part.data.polygons]
    rendered = {part: layer.name for part in faced if (layer := rendered_map(part.data))}
    for part, outdated in plan.outdated.items():
        # A bake is made in the map that is rendered now.
        take_back_layers(part, [name for name in outdated.layers if not (plan.baking and name == rendered.get(part))])
        if plan.baking or (not outdated.is_baked and (carried.uv_maps or carried.materials is not None)):
            take_back_materials(part, outdated.slots, changes)
    before = {part: part.data.attributes.keys() for part in plan.target}
    # Before they have the source's colours too.
    bare = [part for part in faced if not (any(own_materials(part)) or is_painted(part.data))]

    layers = _write_layers(plan, carried, faced, summary)
    for part, name in rendered.items():
        if name in part.data.uv_layers and name not in before[part]:
            render_with(part, name)
    _write_materials(plan, carried, faced if plan.baking else bare, layers, summary)
    for part in plan.target:
        record_layers(part, before[part])


def _write_layers(
    plan: TransferPlan, carried: TransferResult, faced: list[Part], summary: Summary
) -> dict[Part, dict[str, str]]:
    """Returns the name that each UV map and attribute got on each object."""
    maps = write_uv_maps(plan.source, plan.target, carried.uv_maps) if carried.uv_maps else {}
    layers = {
        part: write_attributes(part, carried.attributes, plan.source) | maps.get(part, {}) for part in plan.target
    }
    summary.counts.update(Kind.UV_MAP if name == RENDERED else Kind.FURTHER_UV_MAP for name in carried.uv_maps)
    for one in carried.attributes:
        other = Kind.EDGE_ATTRIBUTE if one.domain == "EDGE" else Kind.ATTRIBUTE
        kind = Kind.COLOURS if one.kind.endswith("COLOR") else other
        summary.counts[kind] += any(one.name in names for names in layers.values())
    for part in faced:
        if carried.normals is not None and not part.data.has_custom_normals:
            write_normals(part, carried.normals)
            summary.counts[Kind.NORMALS] = 1
    return layers


def _write_materials(
    plan: TransferPlan, carried: TransferResult, parts: list[Part], layers: dict[Part, dict[str, str]], summary: Summary
) -> None:
    if (materials := plan.materials) is None or carried.materials is None:
        return
    slots = {part: len(part.data.materials) * any(own_materials(part)) for part in parts}
    if plan.baking:
        write_textures(plan.baking, carried.images, materials, carried.materials)
        summary.counts.update(
            Kind.TEXTURE if use in FLAT_USES else Kind.OTHER_TEXTURE for use, _ in plan.baking.originals
        )
    else:
        for part in parts:
            owned: Any = zip(materials.materials, materials.owners, strict=True)
            assign(part, [with_layers(one, _names(owner, layers[part])) for one, owner in owned], carried.materials)
            if RENDERED in layers[part]:
                render_with(part, layers[part][RENDERED])
            summary.counts[Kind.MATERIALS] = 1
    for part in parts:
        record_materials(part, len(part.data.materials) - slots[part], is_baked=bool(plan.baking))


def _names(owner: Part, written: dict[str, str]) -> dict[str, str]:
    """For each layer's name on one of the source's objects, its name on the target."""
    rendered = {layer.name: written.get(RENDERED, "") for layer in owner.data.uv_layers if layer.active_render}
    return {name: new for name, new in written.items() if name} | rendered
