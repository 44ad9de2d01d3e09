"""Cut the target's faces along the source's UV seams."""

from dataclasses import replace
from typing import Any

import bmesh
import numpy as np

from ...core.matching.correspondence import Correspondence
from ...core.transfer.pair import MatchedPair
from ...core.transfer.uv.corners import UvMap
from ...core.transfer.uv.seams import Crossings, find_crossings
from ..scene.arrays import rest_positions, write
from ..scene.character import Character, Part
from ..scene.shape_keys import keys_still_unedited
from ..scene.vertex_groups import groups_still_unedited
from .outdated import appearance_still_unedited


def cut_along_seams(match: Correspondence, source: Character, target: Character, uvs: np.ndarray) -> Correspondence:
    """The match with the new vertices in it. Each object's come after its old ones."""
    cuts = find_crossings(MatchedPair(match, source.polygons, target.polygons), UvMap(source.polygons, uvs))
    rows, count = [], len(match.faces)
    for part in target:
        edges = part.spans["EDGE"]
        own = np.flatnonzero((cuts.edges >= edges.start) & (cuts.edges < edges.stop))
        with appearance_still_unedited(part), keys_still_unedited(part.object), groups_still_unedited(part):
            rows += [np.arange(count)[part.vertices], count + _cut(part, cuts, own)]
    faces = np.append(match.faces, cuts.on_source.faces)
    return replace(
        match,
        faces=faces,
        barycentric=np.vstack([match.barycentric, cuts.on_source.barycentric]),
        confidence=np.append(match.confidence, match.confidence[target.polygons.edges[cuts.edges]].mean(axis=1)),
        corners=source.mesh.triangles[faces],
    ).of_vertices(np.concatenate(rows))


def _cut(part: Part, cuts: Crossings, own: np.ndarray) -> np.ndarray:
    """Returns which crossing each new vertex is."""
    write(part.data.vertices, "co", rest_positions(part.data))  # or BMesh would shift every shape key
    mesh: Any = bmesh.new()
    mesh.from_mesh(part.data)
    edges, vertices, first = list(mesh.edges), list(mesh.verts), part.vertices.start
    on_seam = [vertices[index - first] for index in cuts.vertices if first <= index < part.vertices.stop]
    new = []
    for edge, along in zip(cuts.edges[own] - part.spans["EDGE"].start, cuts.along[own], strict=True):
        new.append(bmesh.utils.edge_split(edges[edge], edges[edge].verts[0], along)[1])
    bmesh.ops.connect_verts(mesh, verts=on_seam + new)
    mesh.verts.index_update()
    order = np.argsort([vertex.index for vertex in new])
    mesh.to_mesh(part.data)
    mesh.free()
    return own[order]
