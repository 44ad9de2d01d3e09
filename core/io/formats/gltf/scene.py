"""The default scene of a glTF as one mesh, at rest."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count, takewhile

import numpy as np
from trimesh.transformations import fix_rigid
from trimesh.util import unique_name

from ....errors import MeshkinError
from ....geometry.primitives import blend_matrix, matvec
from ..common import MeshFile, check_names, from_y_up
from ..triangles import triangulate_fans, triangulate_strips
from .asset import Asset
from .buffers import Accessors
from .document import FAN, STRIP, TRIANGLES, Json, instance_attributes, mesh_nodes, primitives
from .limits import DRACO
from .nodes import Tree, bind_pose, inverse_binds, local_matrix

_ROUNDING = 1e-4  # of the mesh's extent: what single precision leaves of a bind pose that moves nothing


@dataclass(frozen=True)
class PrimitiveInstance:
    """One primitive, where one node or instance puts it."""

    rank: tuple[int, int, str]  # its mesh, its number there, and its node's name: the order of the vertex numbers
    triangles: np.ndarray
    vertices: np.ndarray


def read_scene(asset: Asset, names: Sequence[str] = ()) -> MeshFile:
    """With `names`, only those nodes."""
    if asset.needs_draco:
        raise MeshkinError(f"{asset.path} uses {DRACO}, which only Blender reads. Save it without compression.")
    tree = Tree(asset.document)
    shown = _shown_meshes(asset.document, tree)
    check_names(asset.path, names, {name for known in shown.values() for name in known})
    chosen = {index: known[0] for index, known in shown.items() if not names or set(known) & set(names)}
    unskinned, triangles, runs = _join(_pieces(asset, tree, chosen, skins=[]))
    skins = asset.document.get("skins")
    if not (runs and skins):
        return MeshFile(from_y_up(asset.path, unskinned, triangles), asset.for_blender, runs)
    vertices, triangles, _ = _join(_pieces(asset, tree, chosen, skins))
    if np.abs(vertices - unskinned).max() <= _ROUNDING * np.ptp(vertices, axis=0).max():
        return MeshFile(from_y_up(asset.path, unskinned, triangles), asset.for_blender, runs)
    file = MeshFile(from_y_up(asset.path, vertices, triangles), asset.for_blender, runs)
    with suppress(MeshkinError):  # a skinned node may have any matrix, even one that leaves no area
        return replace(file, unskinned=from_y_up(asset.path, unskinned, triangles))
    return file


def _join(pieces: Iterable[PrimitiveInstance]) -> tuple[np.ndarray, np.ndarray, list[slice]]:
    """Vertices, triangles, and each piece's run of the vertices."""
    pieces = sorted(pieces, key=lambda piece: piece.rank)
    starts = np.cumsum([0] + [len(piece.vertices) for piece in pieces]).tolist()
    runs, nothing = list(map(slice, starts, starts[1:])), np.zeros((0, 3), int)
    triangles = np.vstack([nothing, *(piece.triangles + run.start for piece, run in zip(pieces, runs, strict=True))])
    return np.vstack([nothing, *(piece.vertices for piece in pieces)]), triangles, runs


def _shown_meshes(document: Json, tree: Tree) -> dict[int, list[str]]:
    """The names of each node with a mesh: one that no other node has, and Blender's if the file gives it none."""
    taken: dict[str, int] = {}
    numbered: dict[str | None, int] = {}
    for index, node in enumerate(tree.nodes):
        taken[unique_name(node.get("name", str(index)), taken, counts=numbered)] = index
    unique = list(taken)
    shown = set(tree.descendants(document["scenes"][document["scene"]].get("nodes", [])))
    return {
        index: [unique[index]] + ([] if node.get("name") else [_mesh_name(document, node["mesh"])])
        for index, node in mesh_nodes(document)
        if index in shown
    }


def _mesh_name(document: Json, index: int) -> str:
    return document["meshes"][index].get("name") or f"Mesh_{index}"


def _pieces(asset: Asset, tree: Tree, names: dict[int, str], skins: list[Json]) -> Iterator[PrimitiveInstance]:
    """Without `skins`, each stands where the file's nodes alone put it."""
    document, accessors = asset.document, asset.accessors
    rest = tree.world_matrices(bind_pose(tree, skins, accessors))
    for index, name in names.items():
        node = tree.nodes[index]
        instances, joints = _instance_matrices(node, accessors), None
        if skins and "skin" in node:  # then the node's own place does not count
            skin = skins[node["skin"]]
            joints = np.array([rest[joint] for joint in skin["joints"]]) @ inverse_binds(skin, accessors)
        # Stored maps have their vertices in this order, in which a node of several primitives sorts as `name_`.
        sort_name = name + "_" * (len(primitives(document, node)) > 1)
        for number, primitive in enumerate(primitives(document, node)):
            if primitive.get("mode", TRIANGLES) < TRIANGLES:
                continue
            points = accessors[primitive["attributes"]["POSITION"]].astype(float)
            triangles = _triangles(primitive, accessors, len(points), name)
            for instance in instances:
                if joints is not None and "JOINTS_0" in primitive["attributes"]:
                    matrix, vertices = joints[0], _blend_skin(primitive["attributes"], accessors, joints, points)
                else:
                    matrix = fix_rigid(rest[index]) @ instance
                    vertices = points @ matrix[:3, :3].T + matrix[:3, 3]
                facing = triangles[:, ::-1] if np.linalg.det(matrix) < 0 else triangles
                yield PrimitiveInstance((node["mesh"], number, sort_name), facing, vertices)


def _instance_matrices(node: Json, accessors: Accessors) -> list[np.ndarray]:
    arrays = {name: accessors[index] for name, index in instance_attributes(node).items()}
    if len(set(map(len, arrays.values()))) > 1:
        raise ValueError("the attributes of a node's instances differ in their counts.")
    rows = zip(*arrays.values(), strict=True)
    return [local_matrix(dict(zip(arrays, row, strict=True))) for row in rows] or [np.eye(4)]


def _triangles(primitive: Json, accessors: Accessors, vertex_count: int, name: str) -> np.ndarray:
    indices = accessors[primitive["indices"]][:, 0] if "indices" in primitive else np.arange(vertex_count)
    if indices.max(initial=0) >= max(vertex_count, 1):
        raise ValueError(f"{name} names vertex {indices.max()}, and has only {vertex_count}.")
    if primitive.get("mode") == STRIP:
        return triangulate_strips(indices)
    if primitive.get("mode") == FAN:
        return triangulate_fans([indices])
    if len(indices) % 3:
        raise ValueError(f"{name} has {len(indices):,} corners, which is no whole number of triangles.")
    return indices.reshape(-1, 3).astype(np.int64)


def _blend_skin(attributes: Json, accessors: Accessors, joints: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Linear blend skinning by the joints' matrices. A vertex with no weight follows its first joint."""
    sets = list(takewhile(lambda number: f"JOINTS_{number}" in attributes, count()))
    indices, weights = (
        np.hstack([accessors[attributes[f"{kind}_{n}"]] for n in sets]) for kind in ("JOINTS", "WEIGHTS")
    )
    if len(indices) != len(points) or indices.shape != weights.shape or indices.max(initial=0) >= len(joints):
        raise ValueError("the joints and weights of a mesh do not fit its vertices or its skin.")
    weights = weights.astype(float)
    weights[~weights.any(axis=1), 0] = 1
    weights /= weights.sum(axis=1, keepdims=True)
    table = blend_matrix(indices.astype(np.uint16), weights, len(joints))
    blended = (table @ joints[:, :3].reshape(-1, 12)).reshape(-1, 3, 4)
    return matvec(blended[:, :, :3], points) + blended[:, :, 3]
