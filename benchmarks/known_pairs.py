"""An Anny body in a T-pose with all kinds of data, and the same body in an A-pose and other topologies."""

from dataclasses import dataclass
from typing import Any

import bpy
import igl
import numpy as np
import torch
from meshkin.addon.scene.arrays import read_floats, read_indices, write
from meshkin.addon.scene.shape_keys import add_key
from meshkin.core.geometry.closest_points import closest_points
from meshkin.core.geometry.primitives import components, half_edges, vertex_normals
from meshkin.core.geometry.rotations import rotation_between
from meshkin.core.geometry.surface_points import SurfacePoints
from meshkin.models.recipe.bodies import Bodies
from staging import add_mesh

KEYS: dict[str, dict] = {
    "belly": {"local_changes_kwargs": {"stomach-pregnant-incr": 0.7}},
    "jaw": {"facial_actions": {"jawOpen": 1.0}},
    "smile": {"facial_actions": {"mouthSmileLeft": 1.0, "mouthSmileRight": 1.0}},
    "blink": {"facial_actions": {"eyeBlinkLeft": 1.0, "eyeBlinkRight": 1.0}},
}
HEIGHT = 1.8
blender: Any = bpy


@dataclass(frozen=True)
class Body:
    vertices: np.ndarray
    keys: dict[str, np.ndarray]  # offsets
    joints: np.ndarray


class Anny:
    def __init__(self, bodies: Bodies) -> None:
        self.bodies, model = bodies, bodies.model
        self.used, triangles = np.unique(model.faces.numpy(), return_inverse=True)
        self.triangles, self.bones = triangles.reshape(-1, 3), list(model.bone_labels)
        self.weights = model.dense_vertex_bone_weights.numpy()[self.used]
        self.uvs = model.texture_coordinates[model.face_texture_coordinate_indices].numpy()

    def body(self, t_pose: bool, **phenotype: float) -> Body:
        model, pose = self.bodies.model, np.tile(np.eye(4, dtype=np.float32), (1, len(self.bones), 1, 1))

        def made(**settings: Any) -> tuple[np.ndarray, np.ndarray]:
            with torch.no_grad():
                result = model(pose_parameters=torch.from_numpy(pose), phenotype_kwargs=phenotype, **settings)
            return result["vertices"][0].numpy()[self.used].astype(float), result["bone_poses"][0].numpy()

        for side, sign in (("L", 1), ("R", -1)) if t_pose else []:
            for names in (("upperarm01", "lowerarm01"), ("lowerarm01", "wrist")):
                bone, end = (self.bones.index(f"{name}.{side}") for name in names)
                poses = made()[1]
                rotation = rotation_between(poses[end, :3, 3] - poses[bone, :3, 3], np.array([sign, 0.0, 0]))
                pose[0, bone, :3, :3] = poses[bone, :3, :3].T @ rotation @ poses[bone, :3, :3]
        vertices, poses = made()
        scale = HEIGHT / np.ptp(vertices[:, 2])
        keys = {name: scale * (made(**settings)[0] - vertices) for name, settings in KEYS.items()}
        keys = {name: one - np.median(one, axis=0) for name, one in keys.items()}  # a new belly shifts Anny's origin
        keys = {name: one * (np.abs(one).max(axis=1, keepdims=True) > 1e-6) for name, one in keys.items()}
        bulge = self.weights[:, [self.bones.index(f"{name}02.L") for name in ("upperarm", "lowerarm")]].sum(axis=1)
        keys["bulge"] = 0.011 * bulge[:, None] ** 2 * vertex_normals(vertices, self.triangles)
        return Body(scale * vertices, keys, scale * poses[:, :3, 3])

    def source(self, body: Body) -> Any:
        """With weights, UVs, keys, and a texture that holds each point's own position."""
        item = add_mesh("Source", body.vertices, self.triangles)
        write(item.data.uv_layers.new().uv, "vector", self.uvs)
        for name, column in zip(self.bones, self.weights.T, strict=True):
            group = item.vertex_groups.new(name=name)
            for vertex in np.flatnonzero(column).tolist():
                group.add([vertex], column[vertex], "REPLACE")
        for name, offsets in body.keys.items():
            add_key(item, name, body.vertices + offsets)
        return item

    def target(self, body: Body, remeshed: bool) -> tuple[Any, SurfacePoints]:
        """A voxel remesh, which closes the eyes and the mouth; or a retopology. Also each vertex's true place."""
        part = components(half_edges(self.triangles), len(body.vertices))
        if remeshed:
            item = add_mesh("Target", body.vertices, self.triangles)
            item.modifiers.new("Remesh", "REMESH").voxel_size = 0.004
            item.modifiers.new("Decimate", "DECIMATE").ratio = 0.12
            data = item.evaluated_get(blender.context.evaluated_depsgraph_get()).data
            vertices, triangles = read_floats(data.vertices, "co", 3), read_indices(data.loop_triangles, "vertices", 3)
            blender.data.objects.remove(item)
            truth = closest_points(vertices, body.vertices, self.triangles)
        else:
            # The eyes touch their sockets, so the parts are drawn apart while each vertex's place is found.
            apart = body.vertices + part[:, None]
            fine, fine_triangles = igl.upsample(apart, self.triangles)
            smooth = np.asfortranarray((fine + igl.loop(apart, self.triangles)[0]) / 2)
            vertices, triangles = igl.qslim(smooth, np.asfortranarray(fine_triangles, np.int32), 36_000)[:2]
            truth = closest_points(vertices, apart, self.triangles)
            vertices = vertices - part[truth.corners[:, :1]]
        return add_mesh("Target", vertices, triangles), truth
