"""Give the target its rig and clips, in place of any that it had."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from ...core.transfer.job import TransferResult
from ...core.transfer.motion.pose_fitting import fit_pose
from ...core.transfer.rig.fitting import FittedRig
from ..scene.armature import new_armature, write_pose
from ..scene.arrays import transform_points
from ..scene.binding import armature_modifiers, bind_to_rig, copy_parent, parent_to_rig
from ..scene.character import Character, Part, ancestors, rest_matrix, skinning_armature
from ..scene.clips import discard_copies, has_only_copies, retire_rig
from ..scene.records import record
from ..scene.transaction import Changes
from .actions import copy_actions
from .old_rig import Handover, OldRig, read_old_rig
from .plan import TransferPlan
from .rig_record import find_edits, fitted_body_name, is_as_written, is_copy_of, record_rig, with_edits
from .summary import Kind, Summary, format_count


class Rigging:
    """Made before anything is written, as it reads the old weights and places."""

    def __init__(
        self, plan: TransferPlan, carried: TransferResult, parts: list[Part], changes: Changes, summary: Summary
    ) -> None:
        self.plan, self.carried, self.changes, self.summary = plan, carried, changes, summary
        self.rig, self.original = plan.armature, plan.source.armature()
        self.parts = parts if self.rig or carried.rig else []
        self.bound = [part.object for part in self.parts]
        self.old: OldRig | None = None
        self.props = np.zeros(plan.target.count("POINT"), bool) if plan.job.props is None else plan.job.props > 0
        if self.parts and not plan.choices.edits_weights() and plan.target.armature() != self.rig:
            in_use = [self.original, *(part.object for part in plan.source)]
            self.old = read_old_rig(plan.target, self.bound, in_use, self.props)
        leaving = self.old.armature if self.old and self.old.is_given_up else None
        self.earlier = leaving if leaving and fitted_body_name(leaving) else None
        # The earlier rig is fitted again, so that all that the artist has done to it stays.
        self.is_refit = bool(self.earlier and carried.rig and is_copy_of(self.earlier, self.original))
        moved = [*self.bound, *(self.old.followers if self.old else [])]
        keeps_grips = self.old and not (self.is_refit or plan.choices.rest_pose)
        self.places = {
            item: self.old.place_of(item) if self.old and keeps_grips else rest_matrix(item).copy() for item in moved
        }

    def hold_props(self) -> None:
        """Before the weights are written. A prop is known by its record once it no longer hangs from a bone."""
        if self.old and self.props.any() and (groups := self.carried.groups) and groups.deforming.any():
            self.carried.groups = self.old.bind_props(self.plan.target, groups, self.props)
            for part in (part for part in self.parts if self.props[part.vertices].any()):
                record(part.data, "prop", {"is_held": True})

    def write_rig(self) -> None:
        if not (fitted := self.carried.rig):
            return
        target, names = self.plan.target, self.original.data.bones.keys()
        edited = {name: one for name, one in find_edits(self.earlier).items() if one.any()} if self.is_refit else {}
        if edited:
            fitted = replace(fitted, bones=with_edits(fitted.bones, names, self.earlier, edited))
            self.summary.remarks.append(f"kept your edits to {format_count(len(edited), 'bone')}")
        fitted = fitted.in_source_pose() if self.plan.choices.rest_pose else fitted
        name = self.plan.subjects.name
        refitted = self.earlier if self.is_refit else None
        self.rig = new_armature(self.original, fitted, target.body().object, f"{name} rig", refitted)
        record_rig(self.rig, self.original, target.body().object, edited, refitted)
        child = self.old.armature if self.old and self.old.is_given_up else _topmost_child(target)
        if child:
            copy_parent(child, self.rig)
        if not (self.is_refit or self.plan.choices.rest_pose):
            self._keep_pose(fitted)
        self.summary.counts[Kind.RIG] = 1
        if self.plan.choices.actions:
            count = copy_actions(
                self.original, self.rig, fitted, self.plan.subjects, self.changes, self.summary.remarks
            )
            self.summary.counts[Kind.ACTION] = count

    def bind(self, group_names: dict[Part, dict[str, str]]) -> None:
        if self.old:
            self._hand_over(self.old)
        body = self.plan.source.body().object
        models = [one for one in armature_modifiers(body, self.original) if one.object and one.show_viewport]
        for part in self.parts:
            item = part.object
            keeps_settings = self.is_refit or skinning_armature(item) == self.rig
            written = {old: new for old, new in group_names.get(part, {}).items() if new in item.vertex_groups}
            bind_to_rig(item, self.rig, models, written, keeps_settings)
            if item.parent not in self.bound:
                parent_to_rig(item, self.rig, self.places[item])

    def _keep_pose(self, fitted: FittedRig) -> None:
        if self.old and self.old.posed is not None and (groups := self.carried.groups):
            bones = self.original.data.bones
            weights = groups.columns(bones.keys())
            connected = np.array([bone.use_connect for bone in bones])
            rest = self.plan.target.mesh.vertices.copy()
            for part in self.parts:
                rest[part.vertices] = transform_points(self.places[part.object], part.local(rest))
            motions = fit_pose(rest, self.old.posed, weights, fitted.bones, fitted.anchors, connected)
            write_pose(self.rig, dict(zip(bones.keys(), motions, strict=True)))

    def _hand_over(self, old: OldRig) -> None:
        fitted, changes, rig = self.carried.rig, self.changes, self.rig
        if old.followers and self.carried.groups:
            to_source_pose = None
            if fitted and self.plan.choices.rest_pose:
                motions = dict(zip(self.original.data.bones.keys(), fitted.to_source_pose, strict=True))
                to_source_pose = np.array([motions.get(bone.name, np.eye(3, 4)) for bone in rig.data.bones])
            handover = Handover(old, rig, self.plan.target, self.carried.groups, to_source_pose)
            for item in old.followers:
                handover.move(item, self.places[item], self.is_refit, changes)
        if self.is_refit or (self.earlier and is_as_written(self.earlier) and has_only_copies(self.earlier)):
            if not self.is_refit:
                discard_copies(self.earlier, changes)
            changes.replace(self.earlier, rig)
            return
        if fitted:
            self.summary.old_rig = old.armature.name
        else:
            self.summary.remarks.append(f"the rig {rig.name} replaces {old.armature.name}")
        if old.is_given_up:
            changes.afterwards(retire_rig, old.armature, rig, self.original, self.plan.subjects.clips)


def _topmost_child(target: Character) -> Any:
    """An object whose parent, such as an Empty, holds the whole target; or None."""
    objects = [part.object for part in target]
    line, holder = [objects[0], *ancestors(objects[0])], None
    for child, parent in reversed(list(pairwise(line))):
        if parent.type == "ARMATURE" or not all(parent in ancestors(item) for item in objects):
            break
        holder = child
    return holder
