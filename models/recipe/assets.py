"""Artists' characters and creatures, read through Blender and checked against `assets.toml`."""

import hashlib
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import igl
import numpy as np

from ...core.analysis.surface import prepare_surface
from ...core.errors import MeshkinError
from ...core.geometry.mesh import Mesh
from ...core.geometry.primitives import blend_matrix
from ...core.geometry.welding import orient_sheets, sound_faces, weld
from .figure import Figure, unlabelled
from .rigs import biped_skeleton, nearest_bone_weights, role_weights
from .skeleton import Plan, Skeleton, make_skeleton

CATALOGUE: dict[str, dict[str, Any]] = tomllib.loads(Path(__file__).with_name("assets.toml").read_text("utf-8"))


@dataclass(frozen=True)
class RiggedAsset:
    vertices: np.ndarray
    triangles: np.ndarray
    weights: np.ndarray  # (v, bones), in the order of `joints`
    joints: dict[str, np.ndarray]


def verify(folder: Path) -> None:
    for name, entry in CATALOGUE.items():
        if not (folder / name).is_file():
            raise MeshkinError(f"{folder / name} is missing. It comes from {entry['source']}.")
        if hashlib.sha256((folder / name).read_bytes()).hexdigest() != entry["sha256"]:
            raise MeshkinError(f"{folder / name} is not the file that the recipe was made for, from {entry['source']}.")


def read_figures(folder: Path, name: str) -> list[Figure]:
    """An asset as it was modelled, and again rounded by subdivision."""
    entry, rigged = CATALOGUE[name], _read_rigged(folder / name)
    if "joints" in entry:
        skeleton = biped_skeleton(np.array([_joint(rigged, joint) for joint in entry["joints"]]))
        weights = role_weights(list(rigged.joints), rigged.weights, rigged.vertices, skeleton)
        return [_evened(unlabelled(rigged.vertices, rigged.triangles, weights, skeleton))]
    rigged = _on_the_grid(rigged, entry.get("faces_x", False))
    skeleton = _beast_skeleton(rigged, entry)
    faceted = unlabelled(
        rigged.vertices, rigged.triangles, np.ones((len(rigged.vertices), len(skeleton.heads))), skeleton
    )
    figures = [_evened(faceted), _evened(_rounded(faceted))]
    return [
        unlabelled(f.vertices, f.triangles, nearest_bone_weights(f.vertices, f.triangles, skeleton), skeleton)
        for f in figures
    ]


def _read_rigged(path: Path) -> RiggedAsset:
    import bpy

    if path.suffix == ".blend":
        bpy.ops.wm.open_mainfile(filepath=str(path), load_ui=False, use_scripts=False)
    else:
        bpy.ops.wm.read_homefile(use_empty=True)
        bpy.ops.import_scene.gltf(filepath=str(path), loglevel=40)
    objects: Any = bpy.data.objects
    rig = next(item for item in objects if item.type == "ARMATURE")
    joints = {bone.name: np.array(rig.matrix_world @ bone.head_local) for bone in rig.data.bones}
    vertices: list[Any] = []
    triangles, weights = [], []
    for item in objects:
        if item.type == "MESH" and item.find_armature():
            triangles += [np.add(triangle.vertices, len(vertices)) for triangle in item.data.loop_triangles]
            vertices += [item.matrix_world @ vertex.co for vertex in item.data.vertices]
            for vertex in item.data.vertices:
                held = {item.vertex_groups[group.group].name: group.weight for group in vertex.groups}
                weights.append([held.get(name, 0.0) for name in joints])
    return RiggedAsset(np.array(vertices), np.array(triangles), np.array(weights, np.float32), joints)


def _joint(rigged: RiggedAsset, names: str) -> np.ndarray:
    """A bone's head, or the mean of several joined by `+`."""
    return np.mean([rigged.joints[name] for name in names.split("+")], axis=0)


def _on_the_grid(rigged: RiggedAsset, faces_x: bool) -> RiggedAsset:
    """Facing -Y, standing on z = 0 and running from y = 0 to y = 100: the units of the catalogue's points."""
    rotation = np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]]) if faces_x else np.eye(3)
    low, high = (rigged.vertices @ rotation).min(axis=0), (rigged.vertices @ rotation).max(axis=0)

    def placed(points: np.ndarray) -> np.ndarray:
        return (points @ rotation - [(low[0] + high[0]) / 2, low[1], low[2]]) * 100 / (high - low)[1]

    joints = {name: placed(joint) for name, joint in rigged.joints.items()}
    return RiggedAsset(placed(rigged.vertices), rigged.triangles, rigged.weights, joints)


def _beast_skeleton(rigged: RiggedAsset, entry: dict[str, Any]) -> Skeleton:
    def chain(name: str, x: float = 0) -> list[np.ndarray]:
        return [_joint(rigged, point) if isinstance(point, str) else np.array([x, *point]) for point in entry[name]]

    def limb(name: str) -> list[np.ndarray]:
        """The catalogue gives the side view. How far out the limb stands is read from the mesh near its tip."""
        near = np.linalg.norm(rigged.vertices[:, 1:] - chain(name)[-1][1:], axis=1).argsort()[:24]
        return chain(name, np.abs(rigged.vertices[near, 0]).mean())

    tail = chain("tail") if "tail" in entry else None
    return make_skeleton(Plan.BEAST, chain("trunk"), limb("arm"), limb("leg"), tail)


def _rounded(figure: Figure) -> Figure:
    welded = weld(figure.vertices / figure.size(), figure.triangles)[figure.triangles]
    triangles, origin = igl.split_nonmanifold(orient_sheets(welded[sound_faces(figure.vertices, welded)])[0])
    figure = figure.blended(blend_matrix(origin[:, None], np.ones((len(origin), 1)), len(figure.vertices)), triangles)
    for _ in range(2 if len(triangles) < 1500 else 1):
        figure = figure.blended(*igl.loop_matrix(figure.triangles, len(figure.vertices)))
    return figure


def _evened(figure: Figure) -> Figure:
    """Welded, wound outwards, and with vertices enough on its large faces to hold labels and to bend."""
    return figure.on_surface(prepare_surface(Mesh(figure.vertices, figure.triangles)))
