"""Small meshes with known answers."""

import igl
import numpy as np
from meshkin import Correspondence, Mesh
from meshkin.core.geometry.closest_points import closest_points
from meshkin.core.geometry.primitives import unit
from meshkin.core.geometry.welding import weld


def sphere(levels=3, radius=1.0, centre=(0, 0, 0)):
    vertices, triangles = igl.upsample(*igl.icosahedron(), levels)
    return Mesh(radius * unit(vertices) + centre, triangles)


def sheet(columns=11, rows=11):
    """The unit square in the XY plane."""
    grid, triangles = igl.triangulated_grid(columns, rows)
    return Mesh(np.column_stack([grid, np.zeros(len(grid))]), triangles)


def tube(around, along, phase=0.0):
    """An open cylinder of radius 1 and height 4, and the UVs (triangles, 3, 2) that unroll it."""
    grid, triangles = igl.triangulated_grid(around + 1, along)
    angle = 2 * np.pi * (grid[:, 0] + phase)
    points = np.column_stack([np.cos(angle), np.sin(angle), 4 * grid[:, 1]])
    vertices, index = np.unique(points.round(9) + 0.0, axis=0, return_inverse=True)
    return Mesh(vertices, index.ravel()[triangles]), grid[triangles]


def box(low, high, levels=0):
    corners = np.array([[x, y, z] for x in (0, 1) for y in (0, 1) for z in (0, 1)], float)
    quads = np.array([[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]])
    vertices, triangles = low + corners * np.subtract(high, low), np.vstack([quads[:, :3], quads[:, [0, 2, 3]]])
    return Mesh(*igl.upsample(vertices, triangles, levels)) if levels else Mesh(vertices, triangles)


def chair(seat=0.45, back=0.5, levels=0):
    """With one arm, so that it has no symmetry."""
    legs = [box([x, y, 0], [x + 0.05, y + 0.05, seat + 0.01], levels) for x in (0, 0.4) for y in (0, 0.4)]
    top = [
        ([-0.01, -0.01, 0], [0.46, 0.46, 0.05]),
        ([0, 0.4, 0.04], [0.45, 0.45, back]),
        ([0.01, 0, 0.2], [0.08, 0.41, 0.25]),
    ]
    return joined(*legs, *(box(*np.add(ends, [0, 0, seat]), levels) for ends in top))


def joined(*meshes):
    starts = np.cumsum([0] + [len(mesh.vertices) for mesh in meshes])
    triangles = [mesh.triangles + start for mesh, start in zip(meshes, starts, strict=False)]
    return Mesh(np.vstack([mesh.vertices for mesh in meshes]), np.vstack(triangles))


def soup(mesh):
    """Every triangle with vertices of its own."""
    return Mesh(mesh.vertices[mesh.triangles].reshape(-1, 3), np.arange(mesh.triangles.size).reshape(-1, 3))


def only(mesh, faces):
    """Some faces, and the old index of each vertex."""
    used, corners = np.unique(mesh.triangles[faces], return_inverse=True)
    return Mesh(mesh.vertices[used], corners.reshape(-1, 3)), used


def slit(count, opening):
    """A sheet with a slit across its middle, and where each vertex is on one with an opening of 0.1."""
    grid = sheet(count, count)
    x, y = grid.vertices[grid.triangles].mean(axis=1)[:, :2].T - 0.5
    mesh = only(grid, (np.abs(x) > 0.3) | (np.abs(y) > 0.05))[0]
    points = mesh.vertices.copy()
    points[:, 1] = np.interp(points[:, 1], [0, 0.45, 0.55, 1], [0, 0.5 - opening / 2, 0.5 + opening / 2, 1])
    return Mesh(points, mesh.triangles), mesh.vertices


def shuffled(mesh, rng):
    """Vertices, triangles and corners in another order, and the old index of each vertex."""
    old = rng.permutation(len(mesh.vertices))
    triangles = old.argsort()[mesh.triangles][rng.permutation(len(mesh.triangles))]
    turns = (rng.integers(3, size=(len(triangles), 1)) + np.arange(3)) % 3
    return Mesh(mesh.vertices[old], np.take_along_axis(triangles, turns, axis=1)), old


def welded(mesh):
    return only(Mesh(mesh.vertices, weld(mesh.vertices, mesh.triangles)[mesh.triangles]), slice(None))[0]


def coarser(mesh, faces=6000):
    return Mesh(*igl.qslim(np.asfortranarray(mesh.vertices), np.asfortranarray(mesh.triangles, np.int32), faces)[:2])


def true_match(source, points, confidence=1):
    """The correspondence that sends the target's vertices to these points of the source."""
    closest = closest_points(points, source.vertices, source.triangles)
    return Correspondence.at(closest, source, np.ones(len(points)) * confidence, quality=0.99)


def misses(found, source, truth):
    """In hundredths of the source's size."""
    return 100 * np.linalg.norm(found.carry(source.vertices) - truth, axis=1) / source.size()
