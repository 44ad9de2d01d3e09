"""The rig that a target has already, and all that hangs on it."""

from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix
from scipy import sparse

from ...core.options.transfer import Choices
from ...core.transfer.rig.rebinding import Rebinding
from ...core.transfer.rig.skinning import linear_blend_skinning
from ...core.transfer.weights.vertex_groups import Groups, bind_rigidly
from ..scene.armature import as_matrix
from ..scene.arrays import rest_positions, transform_points
from ..scene.binding import armature_modifiers, parent_to_rig
from ..scene.character import Character, Part, extent, parent_bone_of, rest_matrix, skinning_armature, undo_bone_pose
from ..scene.key_mix import build_offsets
from ..scene.linking import is_linked
from ..scene.modifiers import posed_positions
from ..scene.records import read_record
from ..scene.scratch import update_transforms
from ..scene.transaction import Changes
from ..scene.vertex_groups import read_groups, write_groups
from .rig_record import fitted_body_name
from .shapes import reshape

_MOST_OF_IT = 0.8  # of the extent of all that a rig visibly moves, which its own character spans


@dataclass(frozen=True)
class OldRig:
    armature: Any
    weights: sparse.csr_array  # (target vertices, its bones)
    posed: np.ndarray | None  # (target vertices, 3), unless it is at rest
    is_given_up: bool  # or else another character still needs it
    followers: list[Any]  # the other objects that it moves
    has_region: np.ndarray  # (its bones,) whether each moves any of the body, props aside

    def weighted_ancestor(self, name: str) -> int:
        """A bone with no region, such as a hand's slot, goes by the nearest one above it that has one. Or else -1."""
        bones = self.armature.data.bones
        line = [bones.find(one.name) for one in [bones[name], *bones[name].parent_recursive]] if name in bones else []
        return next((bone for bone in line if self.has_region[bone]), -1)

    def place_of(self, item: Any) -> Any:
        """Its world matrix at rest. A prop keeps the grip that it has now, as the new rig has no slot to rotate it."""
        bone = parent_bone_of(item)
        if bone is None or bone.id_data != self.armature or (ancestor := self.weighted_ancestor(bone.name)) < 0:
            return rest_matrix(item).copy()
        return undo_bone_pose(item.matrix_world, self.armature.pose.bones[self.armature.data.bones[ancestor].name])

    def bind_props(self, target: Character, groups: Groups, props: np.ndarray) -> Groups:
        """The new groups, with each prop wholly on the successor of its bone. The match may have put it anywhere."""
        bones = np.flatnonzero(groups.deforming)
        body_weights = sparse.csr_array(sparse.diags_array(1.0 * ~props) @ self.weights)
        rebinding = Rebinding(target.polygons, body_weights, groups.weights[:, bones])
        held = np.full(len(props), -1)
        for part in (part for part in target if props[part.vertices].any()):
            name = self.armature.data.bones[int(self.weights[part.vertices].sum(axis=0).argmax())].name
            if self.weights[part.vertices].nnz and (ancestor := self.weighted_ancestor(name)) >= 0:
                held[part.vertices] = bones[rebinding.successor(ancestor)]
        return bind_rigidly(groups, held)


def read_old_rig(target: Character, bound: list[Any], in_use: list[Any], props: np.ndarray) -> OldRig | None:
    """Before the target's weights change. `bound` are the objects that get a new rig; `in_use` are the source's.

    `props` (vertices,) says which are not of the body.
    """
    if (armature := target.armature()) is None or not armature.data.bones:
        return None
    others = [item for item in bpy.data.objects if item not in bound and _follows(item, armature)]
    update_transforms(others)
    is_given_up = _belongs_to_target(armature, target, others) and not (
        is_linked(armature) or {armature, *others} & {*in_use}
    )
    is_posed = any(not np.allclose(bone.matrix, bone.bone.matrix_local, atol=1e-4) for bone in armature.pose.bones)
    weights = _bone_weights(target.parts, armature)
    return OldRig(
        armature,
        weights,
        np.vstack([posed_positions(part.object, with_modifiers=False) for part in target]) if is_posed else None,
        is_given_up,
        [item for item in others if is_given_up and not is_linked(item)],
        weights[~props].sum(axis=0) > 0,
    )


def _belongs_to_target(armature: Any, target: Character, others: list[Any]) -> bool:
    """Whether the target is the character that the rig is for, and not a garment or a neighbour of it."""
    outfits = [item for item in others if _is_outfit(item, armature)]
    body = fitted_body_name(armature)
    if body in [item.name for item in (*outfits, *(part.object for part in target))]:
        return body not in [item.name for item in outfits]
    shown = [_points(item, rest_matrix(item)) for item in outfits if item.visible_get()]
    own = target.mesh.vertices
    return extent(own) >= max([_MOST_OF_IT * extent(np.vstack([own, *shown])), *map(extent, shown)])


class Handover:
    """Moves the old rig's props, sockets and outfits to the new one."""

    def __init__(
        self, old: OldRig, rig: Any, target: Character, groups: Groups, to_source_pose: np.ndarray | None
    ) -> None:
        """`to_source_pose` (bones, 3, 4) takes the target into another rest pose, if that is asked for."""
        self.old, self.rig, self.to_source_pose = old, rig, to_source_pose
        self.names = rig.data.bones.keys()
        self.skipped = [part.object for part in target]
        self.rebinding = Rebinding(target.polygons, old.weights, groups.columns(self.names))

    def move(self, item: Any, place: Any, is_refit: bool, changes: Changes) -> None:
        """After a refit the bones are the same, so weights that the artist made still hold."""
        armature = self.old.armature
        is_outfit = _is_outfit(item, armature) and not is_linked(item.data) and item not in self.skipped
        gets_weights = is_outfit and (not is_refit or bool(read_record(item.data, "weights")))
        changes.include(item, with_mesh=is_outfit)
        if gets_weights or (is_outfit and self.to_source_pose is not None):
            self._rebind_outfit(item, place, gets_weights)
        for modifier in armature_modifiers(item, armature) if gets_weights or is_refit else []:
            modifier.object = self.rig
        if item.parent == armature:
            bone = self._successor(item.parent_bone, place) if item.parent_type == "BONE" else ""
            parent_to_rig(item, self.rig, self._rest_pose_motion(bone) @ place, bone)
        for constraint in item.constraints:
            if getattr(constraint, "target", None) == armature:
                self._redirect_constraint(constraint, place, changes)

    def _rebind_outfit(self, item: Any, place: Any, gets_weights: bool) -> None:
        part = Part(item, None, {"POINT": slice(0, len(item.data.vertices))}, build_offsets(item))
        points = _points(item, place)
        weights = self.rebinding.weights(points, _bone_weights([part], self.old.armature))
        if gets_weights:
            used = np.flatnonzero(self.rebinding.new.sum(axis=0))
            groups = Groups([self.names[bone] for bone in used], weights[:, used], np.ones(len(used), bool))
            write_groups(part, groups, set(), np.ones(len(points)), Choices(), [])
        if self.to_source_pose is not None:
            reshape(item, part, *linear_blend_skinning(points, weights, self.to_source_pose))

    def _successor(self, name: str, place: Any) -> str:
        ancestor = self.old.weighted_ancestor(name)
        namesake = self.names.index(name) if name in self.names else -1
        if namesake >= 0 and ancestor != self.old.armature.data.bones.find(name):
            return name  # a slot that the new rig has too
        if ancestor < 0:
            return self.names[0]
        return self.names[self.rebinding.successor(ancestor, namesake, np.array(place.translation))]

    def _rest_pose_motion(self, bone: str) -> Any:
        if self.to_source_pose is None or not bone:
            return Matrix()
        return as_matrix(self.to_source_pose[self.names.index(bone)])

    def _redirect_constraint(self, constraint: Any, place: Any, changes: Changes) -> None:
        old = getattr(constraint, "subtarget", "")
        new = self._successor(old, place) if old else ""
        settings = {"target": self.rig} | ({"subtarget": new} if old else {})
        if constraint.type == "CHILD_OF":
            before, after = _rest(self.old.armature, old), _rest(self.rig, new)
            settings["inverse_matrix"] = (
                after.inverted_safe() @ self._rest_pose_motion(new) @ before @ constraint.inverse_matrix
            )
        for name, value in settings.items():
            changes.afterwards(setattr, constraint, name, value)


def _rest(rig: Any, bone: str) -> Any:
    return rig.matrix_world @ (rig.data.bones[bone].matrix_local if bone in rig.data.bones else Matrix())


def _follows(item: Any, armature: Any) -> bool:
    aims = [getattr(one, "target", None) for one in item.constraints]
    aims += [one.object for one in item.modifiers if one.type == "ARMATURE"]
    return item != armature and armature in (item.parent, *aims)


def _is_outfit(item: Any, armature: Any) -> bool:
    return item.type == "MESH" and bool(item.data.vertices) and skinning_armature(item) == armature


def _points(item: Any, place: Any) -> np.ndarray:
    return transform_points(place, rest_positions(item.data) + build_offsets(item))


def _bone_weights(parts: list[Part], armature: Any) -> sparse.csr_array:
    return read_groups(parts, armature).columns(armature.data.bones.keys())
