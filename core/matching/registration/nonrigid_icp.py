"""Wrap the target's skin onto the source's, stiff at first and then supple."""

from dataclasses import dataclass

import numpy as np

from ...analysis.shape import Shape
from ...geometry.landmarks import Landmarks
from ...geometry.primitives import matvec
from ..coarse import CellMatch
from .arap import Deformation
from .data_terms import CellPull, RimPull, SurfacePull
from .schedule import WIDE, Schedule

FIRST_PULL = 500.0  # of the cells alone
LANDMARK_PULL = 30.0  # against about 4 for a node's own neighbours
RIM_PULL = 4.0  # a rim's, against that of the surface beside it


@dataclass(frozen=True)
class Wrap:
    """Where each node of the target's skin lies, in the source surface's space."""

    positions: np.ndarray  # (nodes, 3)
    linear: np.ndarray  # (nodes, 3, 3): how its neighbourhood is turned and scaled
    presence: np.ndarray  # (nodes,) 0 to 1: whether the source has such a place at all
    drift: np.ndarray  # (nodes,) how far its cell has ended from where the filter put it
    locked: np.ndarray  # (nodes,) 0 to 1: whether the source has the very same surface there


def wrap(source: Shape, target: Shape, cells: CellMatch, landmarks: Landmarks, schedule: Schedule = WIDE) -> Wrap:
    skin, cell_of = target.surface.skin, target.proxy.cell_of
    deformation, by_cells = Deformation(target, schedule.blurs), CellPull(source, target, cells)
    by_surface = SurfacePull(source, target, cells, by_cells.presence, schedule)
    by_rims = RimPull(source.surface.rims, target.surface.rims, skin.points)
    pinned, pins = target.nodes_at(landmarks.target), landmarks.source.interpolate(source.points)
    offsets = landmarks.target.interpolate(target.points) - skin.points[pinned]
    if len(landmarks):
        by_cells.lead_to(pins, cell_of[pinned], target.distances_from(landmarks.target))

    # What the source lacks, such as a tail or a hat, shrinks to where it is attached.
    kept = np.minimum(2 * by_cells.presence, 1)[:, None, None]
    positions = skin.blur(by_cells.goals[cell_of], 3)
    rotations, linear = deformation.transforms(positions)
    for stage, pull in enumerate((FIRST_PULL, *schedule.pulls)):
        pulls = pull * target.on_nodes(by_cells.presence) / skin.areas.sum()
        on_rims = RIM_PULL * by_rims.paired(positions, linear[cell_of]) * (stage > 0)
        pulls *= 1 + on_rims
        pulls[pinned] = LANDMARK_PULL / skin.areas[pinned]
        solve = deformation.solver(pulls)
        for _ in range(schedule.rounds):
            steps = by_cells(positions)
            if stage:
                steps = schedule.cell_pull / pull * steps + by_surface(
                    positions, matvec(rotations[cell_of], skin.normals)
                )
                steps = (steps + on_rims[:, None] * by_rims(positions, linear[cell_of])) / (1 + on_rims[:, None])
            goals = positions + steps
            goals[pinned] = pins - matvec(linear[cell_of[pinned]], offsets)
            positions = solve(kept * linear, goals)
            rotations, linear = deformation.transforms(positions)
    linear = target.on_nodes(kept * linear)
    drift = np.linalg.norm(by_cells.goals - target.on_cells(positions), axis=1)
    return Wrap(positions, linear, target.on_nodes(by_cells.presence), target.on_nodes(drift), np.zeros(len(skin)))
