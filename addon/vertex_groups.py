"""Read and write vertex groups."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.correspondence import Correspondence
from ..core.transfer.weights import carry_weights
from .character import Character, Part, armature_of, is_hung


@dataclass(frozen=True)
class Groups:
    names: list[str]
    weights: np.ndarray  # (vertices, groups)
    deforming: np.ndarray  # (groups,) whether each drives a bone

    def carried(self, found: Correspondence) -> "Groups":
        return Groups(self.names, carry_weights(found, self.weights, self.deforming), self.deforming)


def read_groups(character: Character) -> Groups:
    """Groups of one name on several objects are one group. An object hung on a bone counts as weighted to it."""
    hung = {part.object: part.object.parent_bone for part in character if is_hung(part.object)}
    names = list(
        dict.fromkeys([group.name for part in character for group in part.object.vertex_groups] + [*hung.values()])
    )
    weights = np.zeros((len(character.mesh.vertices), len(names)), np.float32)
    for part in character:
        columns = [names.index(group.name) for group in part.object.vertex_groups]
        for row, vertex in enumerate(part.data.vertices if columns else [], part.vertices.start):
            for member in vertex.groups:
                if member.group < len(columns):  # old files can keep weights of groups that are gone
                    weights[row, columns[member.group]] = member.weight
        if part.object in hung and not part.object.find_armature():
            weights[part.vertices, names.index(hung[part.object])] = 1
    bones = _deforming_bones(character.armature()) | set(hung.values())
    return Groups(names, weights, np.array([name in bones for name in names], bool))


def write_groups(part: Part, groups: Groups) -> None:
    """Replace the object's deform weights, and its groups of the same names. Locked groups are left as they are."""
    existing, everything = part.object.vertex_groups, list(range(len(part.data.vertices)))
    outdated = set(groups.names) | (_deforming_bones(armature_of(part.object)) if groups.deforming.any() else set())
    for group in existing:
        if group.name in outdated and not group.lock_weight:
            group.remove(everything)
    for name, column in zip(groups.names, groups.weights[part.vertices].T, strict=True):
        group = existing.get(name) or existing.new(name=name)
        if not group.lock_weight:
            members = np.flatnonzero(column)
            for vertex, weight in zip(members.tolist(), column[members].tolist(), strict=True):
                group.add([vertex], weight, "REPLACE")


def _deforming_bones(armature: Any) -> set[str]:
    return {bone.name for bone in armature.data.bones if bone.use_deform} if armature else set()
