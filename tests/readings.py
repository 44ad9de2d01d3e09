"""Compare what Meshkin and Blender read from a file with what it is known to hold."""

import numpy as np
from meshkin.cli.meshes import read_mesh
from scipy.spatial import cKDTree


def in_blender(path):
    from meshkin.addon.scene.character import read_character
    from meshkin.cli.opening import open_checked

    return read_character(open_checked(path, ())[0]).mesh


def assert_same_surface(mesh, expected, within=1e-4):
    """The same triangles, facing the same way, in any order. Those with no area do not count."""

    def signatures(one):
        corners = one.vertices[one.triangles]
        normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        return np.hstack([corners.mean(axis=1), normals])[np.abs(normals).max(axis=1) > 1e-9]

    found, wanted = signatures(mesh), signatures(expected)
    assert len(found) == len(wanted)
    assert max(cKDTree(found).query(wanted)[0].max(), cKDTree(wanted).query(found)[0].max()) < within


def assert_both_read(path, expected, within=1e-4):
    for read in (read_mesh, in_blender):
        assert_same_surface(read(path), expected, within)
