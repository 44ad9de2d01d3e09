"""Make a motion of the source play on the fitted rig, whatever pose the target rests in.

Every bone is given the source's own orientation, frame by frame, but for the rotation that is the target's build.
Everything is in each armature's own space.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from ...geometry.primitives import matvec, unit
from ...geometry.rotations import nearest_rotations
from ..rig.skeleton import Chain


@dataclass(frozen=True)
class Retargeting:
    source: np.ndarray  # (bones, 4, 4) at rest
    target: np.ndarray  # without the rotations of its build
    build: np.ndarray  # (bones, 3, 3): those rotations, about each bone's own axes
    parents: np.ndarray  # (bones,) -1 for none
    inherits: np.ndarray  # (bones,) whether each rotates with its parent
    local: np.ndarray  # (bones,) whether its location is along its own axes, and not its parent's
    anchors: dict[int, int]  # as in a FittedRig
    chains: tuple[Chain, ...]
    lengths: np.ndarray  # (bones,) the target's
    rest_heads: np.ndarray  # (bones, 3): the target's heads when it is in the source's rest pose
    stride: float

    def rotations(self, bone: int, own: Rotation, poses: np.ndarray) -> Rotation:
        """A bone's rotations against its rest, from the source's. They differ by a constant.

        A bone that inverse kinematics moves starts from the source's solution, so that the solver stays there.
        """
        parent = self.parents[bone] if self.inherits[bone] else -1
        source_rest = _relative_rest(self.source, bone, parent)[:3, :3]
        target_rest = _relative_rest(self.target, bone, parent)[:3, :3]
        if any(bone in self._members(chain) for chain in self.chains):
            posed = np.linalg.pinv(poses[:, parent]) @ poses[:, bone] if parent >= 0 else poses[:, bone]
            own = Rotation.from_matrix(nearest_rotations(source_rest.T @ posed[:, :3, :3]))
        build = Rotation.from_matrix(self.build[bone])
        return build.inv() * Rotation.from_matrix(target_rest.T @ source_rest) * own * build

    def locations(self, poses: np.ndarray) -> np.ndarray:
        """(frames, bones, 3) against the rest, from the source's poses (frames, bones, 4, 4).

        Each head keeps to its anchor as it does at rest, and departs from there as far as the source's does, to scale.
        """
        linear, source_heads = poses[..., :3, :3], poses[..., :3, 3]
        heads = self._place_heads(linear, source_heads)
        locations = np.zeros_like(heads)
        for bone, parent in enumerate(self.parents):
            rest = _relative_rest(self.target, bone, parent)
            above, start = (linear[:, parent], heads[:, parent]) if parent >= 0 else (np.eye(3)[None], np.zeros(3))
            parent_build = self.build[parent] if parent >= 0 else np.eye(3)
            axes = above @ (rest[:3, :3] @ self.build[bone] if self.local[bone] else parent_build)
            shifts = heads[:, bone] - start - above @ rest[:3, 3]
            locations[:, bone] = matvec(np.broadcast_to(np.linalg.pinv(axes), (len(shifts), 3, 3)), shifts)
        return locations

    def _place_heads(self, linear: np.ndarray, source_heads: np.ndarray) -> np.ndarray:
        """(frames, bones, 3) on the target, from the source's posed axes and heads."""
        heads = np.zeros_like(source_heads)
        for bone, anchor in self.anchors.items():
            if anchor < 0:
                heads[:, bone] = self.rest_heads[bone] + self.stride * (
                    source_heads[:, bone] - self.source[bone, :3, 3]
                )
                continue
            old, new = (_relative_rest(rests, bone, anchor)[:3, 3] for rests in (self.source, self.target))
            heads[:, bone] = heads[:, anchor] + self.stride * (source_heads[:, bone] - source_heads[:, anchor])
            heads[:, bone] += linear[:, anchor] @ (new - self.stride * old)
        for chain in (chain for chain in self.chains if chain.pole >= 0):
            end = heads[:, chain.last] + self.lengths[chain.last] * linear[:, chain.last, :, 1]
            line = end - heads[:, chain.first]
            reach = self.stride * (source_heads[:, chain.pole] - source_heads[:, chain.first])
            along = unit(line) * (unit(line) * reach).sum(axis=1, keepdims=True)
            side = chain.pole_direction(linear[:, chain.first, :, 0], linear[:, chain.first, :, 2], line)
            aside = side * np.linalg.norm(reach - along, axis=1)[:, None]
            heads[:, chain.pole] = heads[:, chain.first] + along + aside
        return heads

    def _members(self, chain: Chain) -> list[int]:
        members = [chain.last]
        while members[-1] != chain.first:
            members.append(self.parents[members[-1]])
        return members


def _relative_rest(rests: np.ndarray, bone: int, other: int) -> np.ndarray:
    """(4, 4): a bone's rest in another's space, or in the armature's for -1."""
    return np.linalg.solve(rests[other], rests[bone]) if other >= 0 else rests[bone]
