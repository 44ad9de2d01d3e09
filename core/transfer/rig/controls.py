"""Place the bones that carry no weight: roots, IK goals and poles, and the layers of a Rigify rig."""

from dataclasses import replace

import numpy as np

from ...geometry.primitives import matvec, unit
from ...geometry.rotations import nearest_rotations, rotation_between
from .skeleton import MEET, Bones, Chain

_BENT = 0.1  # a knee this far from the line of its leg, against that line's length, shows which way it bends
_APART = 0.12  # at unit area: a root this far from the hips, or a control this far from every bone, stands on the floor


def with_controls(
    source: Bones, body: Bones, turns: np.ndarray, tree: dict[int, int], ground: np.ndarray, size: float
) -> tuple[Bones, np.ndarray, dict[int, int]]:
    """All the bones, their turns and their anchors, from the `body`, in which only those of the `tree` are in place.

    `ground` (3, 4) takes the source's floor to the target's.
    """
    members, stride = np.array(list(tree)), float(np.linalg.norm(ground[:, 0]))
    heads, tails, turns, anchors = body.heads.copy(), body.tails.copy(), turns.copy(), dict(tree)
    old, new = (np.vstack([bones.heads[members], bones.tails[members]]) for bones in (source, body))
    middles = source.distances((source.heads + source.tails) / 2)[:, members]
    roots, above, axes = set(), members[0], source.tails - source.heads
    while (above := source.parents[above]) >= 0:
        roots.add(above)

    def moved(point: np.ndarray, host: int) -> tuple[np.ndarray, int]:
        """Where a point goes with a bone, and the bone at whose end it is, if any."""
        if (gaps := np.linalg.norm(old - point, axis=1)).min() < MEET * size:
            return new[gaps.argmin()], members[gaps.argmin() % len(members)]
        axis, offset = source.tails[host] - source.heads[host], point - source.heads[host]
        along = np.clip(offset @ axis / (axis @ axis + 1e-30), 0, 1)
        return heads[host] + along * (tails[host] - heads[host]) + stride * turns[host] @ (offset - along * axis), -1

    for bone in (bone for bone in range(len(source)) if bone not in tree):
        host, ends = members[middles[bone].argmin()], (source.heads[bone], source.tails[bone])
        axis, parent = ends[1] - ends[0], int(source.parents[bone])
        (head, at), (tail, to) = (moved(end, host) for end in ends)
        # A control that does not lie along the body turns with its parent: constraints may copy its local pose.
        lies_along = bone not in roots and (at >= 0 or to >= 0) and abs(unit(axis) @ unit(axes[host])) > 0.95
        lies_along |= bone not in roots and source.distances(np.array(ends))[:, members].min(axis=1).max() < 1e-3 * size
        turn = turns[host] if lies_along else turns[parent] if parent >= 0 else ground[:, :3] / stride
        gaps = source.distances(ends[0][None])[0, members]
        if (gaps[0] if bone in roots else gaps.min() * (parent < 0)) > _APART * size:
            head, turn = ground @ [*ends[0], 1], ground[:, :3] / stride
        if lies_along:
            turn = rotation_between(turn @ axis, tail - head) @ turn
        else:
            tail = head + stride * turn @ axis
        heads[bone], tails[bone], turns[bone], anchors[bone] = head, tail, turn, int(at) if at >= 0 else parent

    for chain in (chain for chain in source.chains if chain.hinge >= 0):
        _square_hinge(source, chain, heads, tails, turns, MEET * size * stride)
    placed = replace(body, heads=heads, tails=tails, z_axes=matvec(turns, source.z_axes))
    for chain in source.chains:
        if chain.pole >= 0 and chain.pole not in tree:
            line = unit(source.tails[chain.last] - source.heads[chain.first])
            aside = np.linalg.norm(np.cross(source.heads[chain.pole] - source.heads[chain.first], line))
            start, end, z_axis = heads[chain.first], tails[chain.last], placed.z_axes[chain.first]
            y_axis = unit(tails[chain.first] - start)
            x_axis = unit(np.cross(y_axis, z_axis))
            place = (start + end) / 2 + stride * aside * chain.side(x_axis, np.cross(x_axis, y_axis), end - start)
            tails[chain.pole], heads[chain.pole] = tails[chain.pole] - heads[chain.pole] + place, place
        for control, bone in ((chain.pole, chain.first), (chain.goal, chain.last)):
            if control >= 0 and control not in tree:
                anchors[control] = int(members[middles[bone].argmin()])
    return placed, turns, anchors


def _square_hinge(
    source: Bones, chain: Chain, heads: np.ndarray, tails: np.ndarray, turns: np.ndarray, meet: float
) -> None:
    """A knee that may only bend one way must be bent that way at rest, or it could never straighten."""
    y_axis, z_axis = unit(source.tails[chain.last] - source.heads[chain.last]), unit(source.z_axes[chain.last])
    own = z_axis if chain.hinge else np.cross(y_axis, z_axis)
    start, knee, end = heads[chain.first], heads[chain.last].copy(), tails[chain.last]
    line, hinge = unit(end - start), turns[chain.first] @ own + turns[chain.last] @ own
    across = np.cross(line, knee - start)
    if np.linalg.norm(across) > _BENT * np.linalg.norm(end - start):
        hinge = across * np.sign(across @ hinge)
    hinge = unit(hinge - line * (line @ hinge))
    # The source's own knee may be a little off its plane.
    off = (
        own
        @ (source.heads[chain.last] - source.heads[chain.first])
        / np.linalg.norm(source.heads[chain.last] - source.heads[chain.first])
    )
    shift = hinge * (off * np.linalg.norm(knee - start) - hinge @ (knee - start))
    for ends in (heads, tails):
        ends[np.linalg.norm(ends - knee, axis=1) <= meet] += shift
    for bone in (chain.first, chain.last):
        old, new = unit(source.tails[bone] - source.heads[bone]), unit(tails[bone] - heads[bone])
        turns[bone] = nearest_rotations(100 * np.outer(new, old) + np.outer(hinge, own))
