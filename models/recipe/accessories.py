"""Hats, hair, ears, packs, capes, skirts, tails, armour and props, each labelled as the skin that it hangs from."""

from collections.abc import Callable
from dataclasses import replace

import igl
import numpy as np
from scipy.spatial import cKDTree

from ...core.geometry.primitives import unit, vertex_normals
from ...core.geometry.rotations import rotation_between
from .figure import Figure, smoothed
from .skeleton import MIRROR, ROLES, TORSO, Plan, bones

Piece = tuple[np.ndarray, np.ndarray]  # vertices and triangles
_Z = np.array([0, 0, 1.0])


def accessorised(body: Figure, rng: np.random.Generator, plenty: float) -> Figure:
    """The resting body with each of its kind's accessories, by chance. `plenty` scales the chances."""
    figure = body
    for chance, make in _BIPED if body.skeleton.plan == Plan.BIPED else _BEAST:
        if rng.random() < chance * plenty:
            for part in make(body, rng):
                figure += part
    return figure


def _lathe(heights: np.ndarray, radii: np.ndarray, arc: float = 2 * np.pi) -> Piece:
    """A surface of revolution about Z, open if `arc` is less than a turn, and then centred on the back."""
    grid, triangles = igl.triangulated_grid(13, len(heights))
    row, angle = np.rint(grid[:, 1] * (len(heights) - 1)).astype(int), np.pi / 2 + (grid[:, 0] - 0.5) * arc
    return np.column_stack([radii[row] * np.cos(angle), radii[row] * np.sin(angle), heights[row]]), triangles


def _blob(centre: np.ndarray, radii: np.ndarray | float, boxiness: float = 2, lowest: float = -90) -> Piece:
    """An ellipsoid or a rounded box, from a latitude upwards."""
    latitude = np.radians(np.linspace(lowest, 90, 9))
    points, triangles = _lathe(np.sin(latitude), np.cos(latitude))
    return centre + radii * points / np.linalg.norm(points, boxiness, axis=1, keepdims=True), triangles


def _rod(start: np.ndarray, end: np.ndarray, radius: float, taper: float, flat: float = 1) -> Piece:
    t = np.array([0, *np.linspace(0, 1, 5), 1])
    radii = radius * (1 + (taper - 1) * t) * [0, 1, 1, 1, 1, 1, 0]
    points, triangles = _lathe(t * np.linalg.norm(end - start), radii)
    return start + points * [1, flat, 1] @ rotation_between(_Z, end - start).T, triangles


def _box(body: Figure, held: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """The centre and the half-widths of the skin on some bones."""
    points = body.vertices[_skin(body, held)]
    low, high = np.percentile(points, [1, 99], axis=0)
    return (low + high) / 2, (high - low) / 2 + 1e-3 * body.skeleton.lengths()[0]


def _skin(body: Figure, held: list[int]) -> np.ndarray:
    share = body.on(held)
    return np.flatnonzero(share >= 0.5 * share.max())


def _hung(body: Figure, piece: Piece, held: list[int], stiffness: float = 1) -> Figure:
    """The piece on the nearest skin of the bones `held`; `stiffness` is how far it follows the first of them alone."""
    vertices, triangles = piece
    skin = _skin(body, held)[::3]
    under = skin[cKDTree(body.vertices[skin]).query(vertices, eps=0.1)[1]]
    weights = stiffness * np.eye(len(ROLES))[held[0]] + (1 - stiffness) * smoothed(body.weights[under], triangles, 3)
    return Figure(vertices, triangles, weights, body.labels[under], body.skeleton)


def _pair(body: Figure, piece: Piece, role: str) -> list[Figure]:
    mirrored = piece[0] * MIRROR, piece[1][:, ::-1]
    return [_hung(body, piece, bones(role, side=1)), _hung(body, mirrored, bones(role, side=-1))]


def _hat(body: Figure, rng: np.random.Generator) -> list[Figure]:
    centre, half = _box(body, bones("head"))
    brim, crown = rng.uniform(1.1, 2.6), rng.uniform(0.6, 3.2)
    top = rng.uniform(0, 0.9) if crown < 1.8 else 0.1
    heights = np.array([0.1, 0, 0.1, 0.2, crown / 2, crown, crown]) + rng.uniform(0.2, 0.6)
    points, triangles = _lathe(heights, np.array([0, brim, brim, 1.05, (1.05 + top) / 2, top, 0]))
    points[:, 1] += rng.uniform(0, 0.3) * points[:, 2]
    return [_hung(body, (centre + half * points, triangles), bones("head"))]


def _helmet(body: Figure, rng: np.random.Generator) -> list[Figure]:
    centre, half = _box(body, bones("head"))
    centre = centre + half * [0, rng.uniform(0, 0.3), rng.uniform(0, 0.3)]
    piece = _blob(centre, half * rng.uniform(1.05, 1.5, 3), rng.uniform(2, 4), rng.choice([-90, -40, 0]))
    return [_hung(body, piece, bones("head"))]


def _hair(body: Figure, rng: np.random.Generator) -> list[Figure]:
    """Long hair, a bun, a crest or a beard."""
    centre, half = _box(body, bones("head"))
    places = [
        ([0, 0.7, -0.6], [1.1, 0.6, 1.5]),
        ([0, 1.1, 0.7], [0.5, 0.5, 0.5]),
        ([0, 0.1, 1], [0.2, 1.1, 0.7]),
        ([0, -0.8, -0.8], [0.7, 0.4, 0.8]),
    ]
    place, radii = places[rng.integers(len(places))]
    return [_hung(body, _blob(centre + half * place, half * radii * rng.uniform(0.7, 1.3, 3)), bones("head"))]


def _horns(body: Figure, rng: np.random.Generator) -> list[Figure]:
    """Horns, long ears or branching antlers."""
    centre, half = _box(body, bones("head"))
    reach = half.mean()
    root = centre + half * [0.4, 0.4 if body.skeleton.plan == Plan.BEAST else 0, 0.5]
    tip = root + reach * rng.uniform(1, 3) * unit(rng.uniform([0.1, -0.5, -0.1], [1, 0.6, 1.2]))
    branches = rng.integers(1, 4) if rng.random() < 0.3 else 0
    radius = reach * (0.12 if branches else rng.uniform(0.15, 0.45))
    pieces = [_rod(root, tip, radius, rng.uniform(0.1, 0.9), rng.uniform(0.4, 1))]
    for fork in root + rng.uniform(0.3, 0.9, (branches, 1)) * (tip - root):
        pieces.append(_rod(fork, fork + reach * rng.uniform([-0.3, -1, 0.3], [0.6, 0.6, 1.2]), radius, 0.3))
    return [part for piece in pieces for part in _pair(body, piece, "head")]


def _pack(body: Figure, rng: np.random.Generator) -> list[Figure]:
    """A backpack, a saddle or a hump."""
    centre, half = _box(body, bones("chest", "spine"))
    back = np.eye(3)[1 if body.skeleton.plan == Plan.BIPED else 2]
    piece = _blob(centre + half * back * rng.uniform(0.8, 1.4), half * rng.uniform(0.5, 1.05, 3), rng.uniform(2, 6))
    return [_hung(body, piece, bones("spine", "chest"), 0.3)]


def _mane(body: Figure, rng: np.random.Generator) -> list[Figure]:
    neck = bones("neck")
    start, end = body.skeleton.heads[neck[0]], body.skeleton.tails[neck[0]]
    radius = _box(body, neck)[1][0]
    ruff = rng.random() < 0.5
    lift = 0 if ruff else radius * body.skeleton.rotations()[neck[0]] @ _Z
    points, triangles = _rod(start + lift, end + lift, radius * rng.uniform(0.9, 1.5), rng.uniform(0.6, 1.1))
    return [_hung(body, (points * [1 if ruff else 0.25, 1, 1], triangles), neck, 0)]


def _cape(body: Figure, rng: np.random.Generator) -> list[Figure]:
    centre, half = _box(body, bones(*TORSO))
    t = np.linspace(0, 1, 8)
    points, triangles = _lathe(1 - t * rng.uniform(1.5, 3.5), 0.7 + t**0.5 * rng.uniform(0.6, 1.4), rng.uniform(1.4, 3))
    points[:, 1] += 0.3
    return [_hung(body, (centre + half * points, triangles), bones(*TORSO)[::-1], 0.6)]


def _skirt(body: Figure, rng: np.random.Generator) -> list[Figure]:
    centre, half = _box(body, bones("hips"))
    t = np.linspace(0, 1, 8)
    drop = half[2] + body.skeleton.lengths()[bones("thigh", "shin", side=1)].sum() * rng.uniform(0.2, 0.95)
    points, triangles = _lathe(half[2] - t * drop, 0.9 + t**0.6 * rng.uniform(0.4, 1.3))
    piece = centre + points * [half[0], (half[0] + 2 * half[1]) / 3, 1], triangles
    return [_hung(body, piece, bones("hips", "thigh", "shin"), 0.25)]


def _tail(body: Figure, rng: np.random.Generator) -> list[Figure]:
    centre, half = _box(body, bones("hips"))
    tip = centre + half[1] * np.array([0, 1, 0]) + body.size() * rng.uniform([-0.05, 0.03, -0.25], [0.05, 0.35, 0.15])
    return [_hung(body, _rod(centre, tip, half[0] * rng.uniform(0.15, 0.5), rng.uniform(0.1, 1)), bones("hips"))]


def _wings(body: Figure, rng: np.random.Generator) -> list[Figure]:
    centre, half = _box(body, bones("chest"))
    root = centre + half * ([0.3, 0.7, 0.3] if body.skeleton.plan == Plan.BIPED else [0.4, 0, 0.7])
    tip = root + body.size() * rng.uniform([0.15, 0.05, 0], [0.4, 0.2, 0.25])
    return _pair(body, _rod(root, tip, 0.03 * body.size(), rng.uniform(1, 3), 0.15), "chest")


def _padding(body: Figure, rng: np.random.Generator) -> list[Figure]:
    """Mittens, boots, cuffs or shoulder plates."""
    role = rng.choice(["hand", "hand", "foot", "foot", "shin", "forearm", "upperarm"])
    centre, half = _box(body, bones(role, side=1))
    if role == "upperarm":
        centre, half = body.skeleton.heads[bones(role, side=1)[0]], np.full(3, 1.2 * half.min())
    return _pair(body, _blob(centre, half * rng.uniform(1, 1.35, 3), rng.uniform(2, 5)), role)


def _prop(body: Figure, rng: np.random.Generator) -> list[Figure]:
    """A staff, a blade or a shield."""
    hand = bones("hand", side=rng.choice([1, -1]))
    centre, size = _box(body, hand)[0], body.size()
    if rng.random() < 0.3:
        return [
            _hung(body, _blob(centre + 0.02 * size * _Z, size * rng.uniform(0.06, 0.13) * np.array([1, 1, 0.15])), hand)
        ]
    along = size * rng.uniform(0.15, 0.5) * unit(rng.normal([0, -1, 0], 0.25))
    piece = _rod(
        centre - rng.uniform(0.1, 0.8) * along, centre + along, size * rng.uniform(0.008, 0.02), rng.uniform(0.4, 2)
    )
    return [_hung(body, piece, hand)]


def _layer(body: Figure, rng: np.random.Generator) -> list[Figure]:
    """A second skin over some of the body: a coat, trousers, a belt or armour."""
    covers = [
        (*TORSO, "clavicle"),
        (*TORSO, "clavicle", "upperarm"),
        ("hips", "thigh"),
        ("shin", "foot"),
        ("hips",),
        ("forearm",),
    ]
    covered = body.on(bones(*covers[rng.integers(len(covers))]))[body.triangles].min(axis=1) > 0.5
    if not covered.any():
        return []
    layer = body.only(covered)
    normals = smoothed(vertex_normals(layer.vertices, layer.triangles), layer.triangles, 6)
    return [replace(layer, vertices=layer.vertices + body.size() * rng.uniform(0.004, 0.022) * normals)]


_Chances = list[tuple[float, Callable[[Figure, np.random.Generator], list[Figure]]]]
_BIPED: _Chances = [
    (0.22, _hat),
    (0.3, _helmet),
    (0.3, _hair),
    (0.15, _horns),
    (0.17, _pack),
    (0.15, _cape),
    (0.2, _skirt),
    (0.08, _tail),
    (0.04, _wings),
    (0.4, _padding),
    (0.25, _padding),
    (0.12, _prop),
    (0.35, _layer),
    (0.2, _layer),
]
_BEAST: _Chances = [(0.35, _horns), (0.12, _pack), (0.2, _mane), (0.05, _wings), (0.05, _layer)]
