"""Write a transfer. It is read into arrays, computed by the core, and only then written."""

from typing import Any

import numpy as np

from ...core.errors import MeshkinError
from ...core.matching.correspondence import Correspondence
from ...core.options.transfer import Choices
from ...core.runtime.progress import Progress, silent, within
from ...core.transfer.job import TransferJob, TransferResult, carry
from ...core.transfer.rig.skinning import linear_blend_skinning
from ...core.transfer.weights.vertex_groups import select_groups
from ..scene.character import Character, Part, armature_of, read_character
from ..scene.records import read_record
from ..scene.shape_keys import write_keys
from ..scene.subjects import Subjects, own_vertices
from ..scene.transaction import Changes, all_or_nothing
from ..scene.vertex_groups import writable_shares, write_groups
from .appearance import write_appearance
from .plan import TransferPlan, part_modes
from .rigging import Rigging
from .shapes import reshape, write_retopology, write_wrap
from .summary import Kind, Summary


def transfer(
    match: Correspondence,
    subjects: Subjects,
    choices: Choices,
    reverse: Correspondence | None = None,
    progress: Progress = silent,
) -> Summary:
    """All in this process. A retopology needs `reverse`, the match the other way."""
    with all_or_nothing(subjects.target) as changes:
        plan = TransferPlan(match, subjects, choices).read()
        carried = carry(plan.job, within(progress, 0.1, 0.7))
        return write(plan, carried, reverse, changes, within(progress, 0.7, 1))


def write(
    plan: TransferPlan,
    carried: TransferResult,
    reverse: Correspondence | None,
    changes: Changes,
    progress: Progress = silent,
) -> Summary:
    choices, target, summary = plan.choices, plan.target, Summary()
    share = writable_shares(target, choices, carried.modes)
    parts = [part for part in target if share[part.vertices].any()]
    rigging = Rigging(plan, carried, parts, changes, summary)
    progress(0, "Writing vertex groups")
    rigging.hold_props()
    group_names = _write_groups(plan, carried, share, summary)
    progress(0.3, "Writing UVs and materials")
    write_appearance(plan, carried, changes, summary)
    progress(0.6, "Writing the rig")
    rigging.write_rig()
    progress(0.8, "Writing shape keys")
    for part in parts if plan.keys else []:
        is_moved = any(offsets[part.vertices].any() for offsets in carried.keys)
        if part is target.largest() or is_moved or read_record(part.data, "keys"):
            stand_ins = _stand_ins(plan.source, part, rigging.rig or armature_of(part.object))
            write_keys(part, plan.keys, carried.keys, share, stand_ins, group_names.get(part, {}), summary.remarks)
    summary.counts[Kind.SHAPE_KEY] = len(plan.keys)
    _write_shape(plan, carried, reverse, changes, summary)
    if carried.rig and carried.groups and plan.job.rig and choices.rest_pose:
        weights = carried.groups.columns(plan.job.rig.names)
        points, frames = linear_blend_skinning(target.mesh.vertices, weights, carried.rig.to_source_pose)
        for part in target:
            reshape(part.object, part, points, frames)
    if not summary.counts.total():
        raise MeshkinError(f"{plan.source.mesh.name} has none of what was asked for.")

    progress(1, "Written")
    rigging.bind(group_names)
    for part in target:
        part.data.update()
    return summary


def _write_groups(
    plan: TransferPlan, carried: TransferResult, share: np.ndarray, summary: Summary
) -> dict[Part, dict[str, str]]:
    """Returns what the source's groups are called on each object."""
    if not (groups := carried.groups):
        return {}
    picked = select_groups(groups.names, plan.choices.groups) & plan.choices.vertex_groups
    summary.counts.update(Kind.BONE_GROUP if drives else Kind.MASK for drives in groups.deforming[picked])
    return {part: write_groups(part, groups, plan.masks, share, plan.choices, summary.remarks) for part in plan.target}


def _write_shape(
    plan: TransferPlan, carried: TransferResult, reverse: Correspondence | None, changes: Changes, summary: Summary
) -> None:
    as_key = plan.choices.shape_as == "KEY"
    if carried.shape:
        write_wrap(plan.source, plan.target, *carried.shape, as_key, changes)
        summary.counts[Kind.WRAP_KEY if as_key else Kind.WRAP] = 1
    elif reverse is not None:
        source = read_character(part.object for part in plan.source)
        own = reverse.of_vertices(own_vertices(source, plan.source))
        job = TransferJob(own, plan.subjects.seen.polygons, source.polygons, part_modes(source), wraps=True)
        if shape := carry(job).shape:
            write_retopology(source, plan.target, *shape, as_key, changes)
            summary.counts[Kind.RETOPOLOGY] = 1


def _stand_ins(source: Character, part: Part, rig: Any) -> dict[Any, Any]:
    """What stands, for the part's drivers, where each block of the source did. None is the part's own shape keys."""
    pairs: dict[Any, Any] = {}
    for item in (own.object for own in source):
        pairs |= {item: part.object, item.data: part.data, item.data.shape_keys: None}
    if rig and (original := source.armature()):
        pairs |= {original: rig, original.data: rig.data}
    return {old: new for old, new in pairs.items() if old}
