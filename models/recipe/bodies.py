"""Anny bodies of any age and build, with curled fingers, expressions and MakeHuman's garments."""

import gzip
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from scipy.spatial.transform import Rotation

from ...core.geometry.primitives import blend_matrix
from ...core.io.formats.obj import parse_obj
from .figure import Figure, unlabelled
from .labels import as_template
from .rigs import biped_skeleton, role_weights

_JOINTS = ["upperleg01.L", "lowerleg01.L", "foot.L", "upperarm01.L", "lowerarm01.L", "wrist.L", "neck01", "head"]
HAIR = ["afro01", "bob01", "long01", "ponytail01", "fedora01"]
# One of each list may be worn at a time, with this chance.
_OUTFITS = [
    (0.75, ["female_casualsuit02", "female_elegantsuit01", "male_casualsuit01", "male_elegantsuit01"]),
    (0.65, HAIR),
    (0.6, ["shoes01"]),
]


@dataclass(frozen=True)
class Garment:
    """Each vertex is tied to three of the body's, with an offset that scales with three measures of the body."""

    triangles: np.ndarray
    anchors: np.ndarray  # (v, 3)
    shares: np.ndarray  # (v, 3)
    offsets: np.ndarray  # (v, 3) in MakeHuman's axes, Y up
    measures: np.ndarray  # (3, 3): for x, y and z, two body vertices and their distance on the body it was made for

    def on(self, body: Figure, looseness: float) -> Figure:
        worn = body.blended(blend_matrix(self.anchors, self.shares, len(body.vertices)), self.triangles)
        first, second = self.measures[:, :2].astype(int).T
        scale = np.linalg.norm(body.vertices[first] - body.vertices[second], axis=1) / self.measures[:, 2]
        x, y, z = (looseness * self.offsets * scale).T
        weights = np.maximum(worn.weights, 0)
        weights /= weights.sum(axis=1, keepdims=True)
        return Figure(worn.vertices + np.column_stack([x, -z, y]), worn.triangles, weights, worn.labels, body.skeleton)


def read_garment(folder: Path, name: str) -> Garment:
    ties, shape = (gzip.decompress((folder / f"{name}.{kind}.gz").read_bytes()).decode() for kind in ("mhclo", "obj"))
    rows = [line.split() for line in ties.split("delete_verts")[0].splitlines()]
    table = np.array([row for row in rows if len(row) == 9 and row[0].isdigit()], float)
    measures = np.array([next(row[1:] for row in rows if row[:1] == [f"{axis}_scale"]) for axis in "xyz"], float)
    return Garment(parse_obj(shape)[1], table[:, :3].astype(int), table[:, 3:6], table[:, 6:], measures)


class Bodies:
    def __init__(self, clothes: Path | None) -> None:
        import anny

        # The "full" topology keeps the helper vertices that garments are tied to.
        self.model = anny.Anny(
            topology="anny-full",
            local_changes="default",
            facial_actions="all",
            skinning_method="lbs",
            pose_parameterization="local-bone",
        ).to(dtype=torch.float32)
        self.garments = {name: read_garment(clothes, name) for _, names in _OUTFITS for name in names if clothes}
        self._labelled = as_template(self.shaped())
        self.template = _without_helpers(self._labelled)

    def draw(self, rng: np.random.Generator, dressed: bool = False, fat: float = 0) -> Figure:
        """`fat` adds that many times the flesh of Anny's heaviest build, which is itself only stout."""
        phenotype = {name: rng.uniform() for name in self.model.phenotype_labels}
        phenotype["age"] = rng.uniform(0, 1) if rng.random() < 0.2 else rng.uniform(0.55, 1)
        phenotype["height"] = rng.uniform(0.15, 0.75)
        strength, expression = rng.uniform(0.1, 0.5), rng.choice([0, 0.15, 0.3])
        # Left and right changes share a draw, which keeps the body symmetric.
        names = {name: re.sub(r"^[lr]-", "", name) for name in self.model.local_change_labels}
        draws = {name: float(np.clip(rng.normal(0, strength), -1, 1)) for name in dict.fromkeys(names.values())}
        draws["stomach-pregnant-incr"] = rng.uniform(0, 1) ** 4
        body = self.shaped(
            pose_parameters=self._curled_fingers(rng),
            phenotype_kwargs=phenotype,
            local_changes_kwargs={name: draws[shared] for name, shared in names.items()},
            facial_actions={
                name: rng.random() * (rng.random() < expression) for name in self.model.facial_action_labels
            },
        )
        if fat:
            lean, heavy = (
                self.shaped(phenotype_kwargs=phenotype | {"muscle": 0.3, "weight": weight}, local_changes_kwargs=belly)
                for weight, belly in ((0.5, {}), (1.0, {"stomach-pregnant-incr": rng.uniform(0, 0.35)}))
            )
            body = replace(body, vertices=body.vertices + fat * (heavy.vertices - lean.vertices))
        body = Figure(body.vertices, body.triangles, body.weights, self._labelled.labels, body.skeleton)
        figure = body
        for chance, choices in _OUTFITS if dressed and self.garments else []:
            if rng.random() < chance:
                figure += self.garments[rng.choice(choices)].on(body, rng.uniform(1, 1.7))
        return _without_helpers(figure)

    def _curled_fingers(self, rng: np.random.Generator) -> torch.Tensor:
        curls = {side: rng.uniform(-0.25, 0.3) if rng.random() < 0.7 else rng.uniform(0.3, 1.2) for side in "LR"}
        pose = np.tile(np.eye(4, dtype=np.float32), (1, self.model.bone_count, 1, 1))
        for bone, name in enumerate(self.model.bone_labels):
            if name.startswith("finger"):
                curl = (curls[name[-1]] + rng.normal(0, 0.1)) * (0.4 if name.startswith("finger1") else 1)
                spread = rng.normal(0, 0.1) * name[:-2].endswith("-1")
                pose[0, bone, :3, :3] = Rotation.from_rotvec([curl, 0, spread]).as_matrix()
        return torch.from_numpy(pose)

    def shaped(self, **settings: object) -> Figure:
        """The unlabelled body for Anny's own settings, helper vertices and all."""
        with torch.no_grad():
            made = self.model(**settings)
        vertices, names = made["vertices"][0].numpy().astype(float), self.model.bone_labels
        heads = made["bone_poses"][0, :, :3, 3].numpy()
        skeleton = biped_skeleton(np.array([heads[names.index(name)] for name in _JOINTS], float))
        weights = role_weights(names, self.model.dense_vertex_bone_weights.numpy(), vertices, skeleton)
        return unlabelled(vertices, self.model.faces.numpy().astype(np.int64), weights, skeleton)


def _without_helpers(figure: Figure) -> Figure:
    return figure.only(np.ones(len(figure.triangles), bool))
