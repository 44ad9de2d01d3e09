"""Pairs of things that the network has never seen. Each is one function of a random draw, always in one topology."""

from collections.abc import Callable

import igl
import numpy as np
from scipy.spatial.transform import Rotation

Piece = tuple[np.ndarray, np.ndarray]
Vary = Callable[[float], float]  # a size, changed a little for this instance


def _block(low: list[float], high: list[float]) -> Piece:
    corners = np.array([[x, y, z] for x in (0, 1) for y in (0, 1) for z in (0, 1)], float)
    quads = np.array([[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]])
    return igl.upsample(low + corners * np.subtract(high, low), np.vstack([quads[:, :3], quads[:, [0, 2, 3]]]), 2)


def _tube(path: list[list[float]], radii: list[float]) -> Piece:
    """Round a path that lies in a plane across Y, or nearly."""
    grid, triangles = igl.triangulated_grid(13, 6 * len(path) - 5)
    t, knots = grid[:, 1] * (len(path) - 1), np.arange(len(path))
    spine, heading = (
        np.column_stack([np.interp(t, knots, column) for column in table.T])
        for table in (np.array(path), np.gradient(path, axis=0))
    )
    out = np.cross([0, 1, 0], heading)
    out /= np.linalg.norm(out, axis=1, keepdims=True)
    angle = 2 * np.pi * grid[:, :1]
    return spine + np.interp(t, knots, radii)[:, None] * (np.cos(angle) * out + np.sin(angle) * [0, 1, 0]), triangles


def chair(vary: Vary) -> list[Piece]:
    wide, deep, seat, back, leg = map(vary, (0.45, 0.45, 0.45, 0.5, 0.05))
    legs = [_block([x, y, 0], [x + leg, y + leg, seat + 0.01]) for x in (0, wide - leg) for y in (0, deep - leg)]
    return [
        *legs,
        _block([-0.01, -0.01, seat], [wide + 0.01, deep + 0.01, seat + 0.05]),
        _block([0, deep - leg, seat + 0.04], [wide, deep, seat + back]),
    ]


def teapot(vary: Vary) -> list[Piece]:
    tall, fat, spout, handle = map(vary, (1, 0.65, 0.6, 0.45))
    body = _tube(
        [[0, 0, tall * z] for z in (0, 0.01, 0.35, 0.7, 0.95, 1, 1.15)],
        [0, 0.7 * fat, fat, 0.9 * fat, 0.5 * fat, 0.08, 0.1],
    )
    pour = _tube(
        [[0.8 * fat, 0, 0.3 * tall], [fat + spout / 2, 0, 0.5 * tall], [fat + spout, 0, tall]], [0.17, 0.11, 0.06]
    )
    grip = _tube(
        [[-0.75 * fat - handle * x, 0, tall * z] for x, z in [(0, 0.2), (1, 0.35), (1.2, 0.7), (0, 0.75)]], [0.06] * 4
    )
    return [body, pour, grip]


def aeroplane(vary: Vary) -> list[Piece]:
    long, span, chord, fin, at = map(vary, (1, 0.5, 0.16, 0.18, 0.5))
    body = _tube([[long * x, 0, 0] for x in (0, 0.3, 0.9, 1)], [0.01, 0.06, 0.06, 0])
    wing = _block([at * long, -span, -0.01], [at * long + chord, span, 0.01])
    return [
        body,
        wing,
        _block([0.02, -0.008, 0], [0.12, 0.008, fin]),
        _block([0.02, -0.35 * span, 0], [0.1, 0.35 * span, 0.012]),
    ]


def centaur(vary: Vary) -> list[Piece]:
    long, leg, trunk, arm = map(vary, (1, 0.9, 0.7, 0.6))
    pieces = [
        _tube([[x * long, 0, leg] for x in (-0.2, 0, 0.5, 1, 1.2)], [0, 0.24, 0.22, 0.24, 0]),
        _tube([[long, 0, leg + z * trunk] for z in (0, 0.5, 0.95, 1.05, 1.25, 1.5)], [0.18, 0.14, 0.18, 0.06, 0.12, 0]),
    ]
    for y in (-0.15, 0.15):
        for x in (0, long):
            pieces.append(
                _tube([[x, y, leg], [x + vary(0.5) - 0.5, y, leg / 2], [x + vary(0.9) - 0.9, y, 0]], [0.1, 0.055, 0.04])
            )
        top = leg + 0.9 * trunk
        pieces.append(
            _tube(
                [
                    [long, y, top],
                    [long + 0.1, 2.2 * y, top - arm / 2],
                    [long + vary(0.4), 2.6 * y, top - vary(0.7) * arm],
                ],
                [0.06, 0.045, 0.03],
            )
        )
    return pieces


def bent_cactus(vary: Vary) -> list[Piece]:
    """The two of a pair differ by a strong bend, so that no rigid motion lays one over the other."""
    tall, low, high = map(vary, (2, 0.5, 0.7))
    pieces = [
        _tube([[0, 0, tall * z] for z in (0, 0.3, 0.6, 0.93, 1)], [0.2, 0.18, 0.16, 0.13, 0]),
        _tube([[0, 0, 0.35 * tall], [low, 0, 0.4 * tall], [low, 0, 0.6 * tall]], [0.1, 0.09, 0.03]),
        _tube([[0, 0, 0.6 * tall], [-high / 2, 0.3, 0.65 * tall], [-high / 2, 0.35, 0.9 * tall]], [0.09, 0.08, 0.03]),
    ]
    bend = 4 * (vary(1) - 1)
    return [
        (Rotation.from_rotvec(np.outer(points[:, 2] / tall, [bend, 0, 0])).apply(points), faces)
        for points, faces in pieces
    ]


def writhing(piece: Piece, rng: np.random.Generator) -> Piece:
    """Bent and twisted all over, by tens of degrees."""
    points = piece[0] - piece[0].mean(axis=0)
    points /= np.abs(points).max()
    return Rotation.from_rotvec(points @ rng.normal(0, 0.45, (3, 3))).apply(points), piece[1]


THINGS = [chair, teapot, aeroplane, centaur, bent_cactus]


def thing(make: Callable[[Vary], list[Piece]], rng: np.random.Generator) -> Piece:
    pieces = make(lambda size: size * rng.uniform(0.8, 1.25))
    return igl.combine([points for points, _ in pieces], [np.asarray(faces, np.int64) for _, faces in pieces])[:2]
