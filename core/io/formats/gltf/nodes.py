"""A glTF's tree of nodes: which of them are shown, and where they stand. Matrices are (4, 4)."""

from collections.abc import Iterable, Mapping

import numpy as np
from trimesh.transformations import quaternion_matrix

from .buffers import Accessors
from .document import Json

ROOT = -1  # the parent of the nodes that have none
MOST_LEVELS = 500  # a long tail has a hundred joints, and Blender's importer recurses for each


class Tree:
    def __init__(self, document: Json) -> None:
        self.nodes: list[Json] = document.get("nodes", [])
        self.parents = dict.fromkeys(range(len(self.nodes)), ROOT)
        for index, node in enumerate(self.nodes):
            for child in node.get("children", []):
                if self.parents[child] != ROOT:
                    raise ValueError(f"node {child} has two parents, and glTF's nodes must be a tree.")
                self.parents[child] = index
        self.roots = [index for index, parent in self.parents.items() if parent == ROOT]
        self.order = self.descendants(self.roots)
        if len(self.order) < len(self.nodes):
            raise ValueError("a node is its own ancestor, and glTF's nodes must be a tree.")
        if self.order and (levels := len(self.lineage(self.order[-1])) - 1) > MOST_LEVELS:
            raise ValueError(f"its nodes are {levels:,} levels deep, and the limit is {MOST_LEVELS}.")

    def descendants(self, starts: Iterable[int]) -> list[int]:
        """With the nodes themselves. From the roots, they come level by level."""
        found = list(starts)
        seen = set(found)
        for index in found:
            found += [child for child in self.nodes[index].get("children", []) if child not in seen]
        return found

    def lineage(self, index: int) -> list[int]:
        """From `ROOT` down to the node."""
        line = [index]
        while line[-1] != ROOT:
            line.append(self.parents[line[-1]])
        return line[::-1]

    def world_matrices(self, replaced: Mapping[int, np.ndarray]) -> dict[int, np.ndarray]:
        """With the local matrices of some nodes replaced."""
        world = {ROOT: np.eye(4)}
        for index in self.order:
            local = replaced[index] if index in replaced else local_matrix(self.nodes[index])
            world[index] = world[self.parents[index]] @ local
        return world


def local_matrix(node: Json) -> np.ndarray:
    if "matrix" in node:
        return np.array(node["matrix"], float).reshape(4, 4).T
    matrix = quaternion_matrix(np.roll(node.get("rotation", [0, 0, 0, 1]), 1))
    matrix[:3, :3] *= node.get("scale", 1)
    matrix[:3, 3] = node.get("translation", 0)
    return matrix


def inverse_binds(skin: Json, accessors: Accessors) -> np.ndarray:
    """(joints, 4, 4)"""
    if "inverseBindMatrices" not in skin:
        return np.tile(np.eye(4), (len(skin["joints"]), 1, 1))
    return accessors[skin["inverseBindMatrices"]][: len(skin["joints"])].reshape(-1, 4, 4).swapaxes(1, 2).astype(float)


def bind_pose(tree: Tree, skins: list[Json], accessors: Accessors) -> dict[int, np.ndarray]:
    """The local matrix of each bone at rest, as Blender's importer finds it: glTF stores only a pose.

    Where a bone and its parent both have an inverse bind matrix, those say how they stood. A bone has no scale.
    """
    bones, inverses = set[int](), {ROOT: np.eye(4)}
    for skin in skins:
        joints, skeleton = skin["joints"], [skin["skeleton"]] if "skeleton" in skin else []
        bones |= _bones(tree, joints, skeleton)
        if "inverseBindMatrices" in skin:
            for index in skeleton:
                inverses.setdefault(tree.parents[index] if index in joints else index, np.eye(4))
            inverses.update(zip(joints, inverse_binds(skin, accessors), strict=True))
    pose = {}
    for bone in bones:
        if bone in inverses and tree.parents[bone] in inverses:
            pose[bone] = _without_scale(inverses[tree.parents[bone]] @ np.linalg.pinv(inverses[bone]))
        else:
            pose[bone] = _without_scale(local_matrix(tree.nodes[bone] | {"scale": 1}))
    return pose


def _bones(tree: Tree, joints: list[int], skeleton: list[int]) -> set[int]:
    """The joints, and the nodes between them and the armature, which is their nearest common ancestor but a joint."""
    shared = tree.lineage(joints[0])
    for index in joints + skeleton:
        shared = [one for one, other in zip(shared, tree.lineage(index), strict=False) if one == other]
    depth = len(shared) - (shared[-1] in joints)
    return {index for joint in joints for index in tree.lineage(joint)[depth:]}


def _without_scale(matrix: np.ndarray) -> np.ndarray:
    scales = np.linalg.norm(matrix[:3, :3], axis=0) * (-1 if np.linalg.det(matrix) < 0 else 1)
    return matrix / [*np.where(scales == 0, 1, scales), 1]
