"""Place the bones that carry no weight: roots, IK goals and poles, and the layers of a Rigify rig."""

from dataclasses import replace

import numpy as np

from ...geometry.primitives import matvec, unit
from ...geometry.rotations import nearest_rotations, rotation_between
from .skeleton import SAME_JOINT, Bones, Chain

_BENT = 0.1  # a knee this far from the line of its leg, against that line's length, shows which way it bends
_APART = 0.12  # at unit area: a root this far from the hips, or a control this far from every bone, stands on the floor
_PARALLEL = 0.95  # the cosine from which a control that starts or ends at a joint lies along a bone
_ON_BONE = 1e-3  # at unit area: so does one whose ends are both this near to the body's bones
_AIM_WEIGHT = 100  # against its hinge's axis: a bone must point exactly, and the hinge only settles its roll


def place_controls(
    source: Bones, body: Bones, rotations: np.ndarray, tree: dict[int, int], floor_motion: np.ndarray, size: float
) -> tuple[Bones, np.ndarray, dict[int, int]]:
    """All the bones, their rotations and their anchors, from the `body`, in which only the `tree`'s are in place.

    `floor_motion` (3, 4) takes the source's floor to the target's.
    """
    members = np.array(list(tree))
    stride = float(np.linalg.norm(floor_motion[:, 0]))
    heading = floor_motion[:, :3] / stride
    heads, tails, rotations, anchors = body.heads.copy(), body.tails.copy(), rotations.copy(), dict(tree)
    source_joints = np.vstack([source.heads[members], source.tails[members]])
    target_joints = np.vstack([body.heads[members], body.tails[members]])
    hosts = members[source.distances((source.heads + source.tails) / 2)[:, members].argmin(axis=1)]
    roots = source.ancestors(members[0])
    axes = source.tails - source.heads

    def map_point(point: np.ndarray, host: int) -> tuple[np.ndarray, int]:
        """Where a point goes with a bone, and the bone at whose end it is, or -1."""
        gaps = np.linalg.norm(source_joints - point, axis=1)
        if gaps.min() < SAME_JOINT * size:
            return target_joints[gaps.argmin()], members[gaps.argmin() % len(members)]
        axis, offset = axes[host], point - source.heads[host]
        along = np.clip(offset @ axis / (axis @ axis + 1e-30), 0, 1)
        on_bone = heads[host] + along * (tails[host] - heads[host])
        return on_bone + stride * rotations[host] @ (offset - along * axis), -1

    for bone in (bone for bone in range(len(source)) if bone not in tree):
        host, parent = hosts[bone], int(source.parents[bone])
        head, head_joint = map_point(source.heads[bone], host)
        tail, tail_joint = map_point(source.tails[bone], host)
        gaps = source.distances(np.array([source.heads[bone], source.tails[bone]]))[:, members]
        is_parallel = max(head_joint, tail_joint) >= 0 and abs(unit(axes[bone]) @ unit(axes[host])) > _PARALLEL
        lies_along = bone not in roots and (is_parallel or gaps.min(axis=1).max() < _ON_BONE * size)
        # A control that does not lie along the body rotates with its parent: constraints may copy its local pose.
        leader = host if lies_along else parent
        rotation = rotations[leader] if leader >= 0 else heading
        gap = gaps[0, 0] if bone in roots else gaps[0].min()
        if (bone in roots or parent < 0) and gap > _APART * size:
            head, rotation = floor_motion @ [*source.heads[bone], 1], heading
        if lies_along:
            rotation = rotation_between(rotation @ axes[bone], tail - head) @ rotation
        else:
            tail = head + stride * rotation @ axes[bone]
        heads[bone], tails[bone], rotations[bone] = head, tail, rotation
        anchors[bone] = int(head_joint) if head_joint >= 0 else parent

    for chain in (chain for chain in source.chains if chain.hinge >= 0):
        _align_hinge(source, chain, heads, tails, rotations, SAME_JOINT * size * stride)
    placed = replace(body, heads=heads, tails=tails, z_axes=matvec(rotations, source.z_axes))
    for chain in source.chains:
        if chain.pole >= 0 and chain.pole not in tree:
            place = _place_pole(source, placed, chain, stride)
            tails[chain.pole] = tails[chain.pole] - heads[chain.pole] + place
            heads[chain.pole] = place
        for control, bone in ((chain.pole, chain.first), (chain.goal, chain.last)):
            if control >= 0 and control not in tree:
                anchors[control] = int(hosts[bone])
    return placed, rotations, anchors


def _place_pole(source: Bones, target: Bones, chain: Chain, stride: float) -> np.ndarray:
    """(3,) beside the chain's middle, as far off as the source's, and on the side that leaves the chain at rest."""
    line = unit(source.tails[chain.last] - source.heads[chain.first])
    distance = np.linalg.norm(np.cross(source.heads[chain.pole] - source.heads[chain.first], line))
    start, end = target.heads[chain.first], target.tails[chain.last]
    y_axis = unit(target.tails[chain.first] - start)
    x_axis = unit(np.cross(y_axis, target.z_axes[chain.first]))
    return (start + end) / 2 + stride * distance * chain.pole_direction(x_axis, np.cross(x_axis, y_axis), end - start)


def _align_hinge(
    source: Bones, chain: Chain, heads: np.ndarray, tails: np.ndarray, rotations: np.ndarray, same_joint: float
) -> None:
    """A knee that may only bend one way must be bent that way at rest, or it could never straighten."""
    y_axis = unit(source.tails[chain.last] - source.heads[chain.last])
    z_axis = unit(source.z_axes[chain.last])
    source_hinge = z_axis if chain.hinge else np.cross(y_axis, z_axis)
    start, knee, end = heads[chain.first], heads[chain.last].copy(), tails[chain.last]
    line = unit(end - start)
    hinge = rotations[chain.first] @ source_hinge + rotations[chain.last] @ source_hinge
    across = np.cross(line, knee - start)
    if np.linalg.norm(across) > _BENT * np.linalg.norm(end - start):
        hinge = across * np.sign(across @ hinge)
    hinge = unit(hinge - line * (line @ hinge))
    # The source's own knee may be a little off its plane.
    source_thigh = source.heads[chain.last] - source.heads[chain.first]
    off_plane = source_hinge @ source_thigh / np.linalg.norm(source_thigh)
    shift = hinge * (off_plane * np.linalg.norm(knee - start) - hinge @ (knee - start))
    for ends in (heads, tails):
        ends[np.linalg.norm(ends - knee, axis=1) <= same_joint] += shift
    for bone in (chain.first, chain.last):
        old, new = unit(source.tails[bone] - source.heads[bone]), unit(tails[bone] - heads[bone])
        rotations[bone] = nearest_rotations(_AIM_WEIGHT * np.outer(new, old) + np.outer(hinge, source_hinge))
