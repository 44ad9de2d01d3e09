"""Heads, faces and hands on their own: what the close-up network learns from."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from scipy.spatial.transform import Rotation

from ...core.analysis.surface import prepare_surface
from ...core.geometry.mesh import Mesh
from ...core.geometry.primitives import components, half_edges, vertex_normals
from . import damage
from .anchors import closeup_atlas
from .atlas import TemplateAtlas
from .bodies import HAIR, Bodies
from .figure import Figure, smoothed
from .posing import posed, restyled
from .skeleton import bones

_FEATURES = "cheek|chin|ear|eye|forehead|head|mouth|neck|nose|hand|wrist"
_EXPRESSIONS = ["jawOpen", "eyeBlink", "eyeWide", "mouthSmile", "mouthFunnel", "mouthPucker", "browInnerUp"]


class CloseUps:
    """The templates are a bust and a pair of hands, with the mouth, the eyes and the fingers apart."""

    kinds = ("head", "face", "hand")
    steps = 16_000
    file = "closeup.npz"

    def __init__(self, assets: Path | None) -> None:
        self.bodies = bodies = Bodies(assets and assets / "clothes")
        rest = bodies.shaped()
        spread = self._hands(np.zeros((5, 3)), np.array([0, 0.2, 0.05, -0.1, -0.25]))
        gaping = bodies.shaped(
            pose_parameters=spread, facial_actions={"jawOpen": 0.35, "eyeWideLeft": 1, "eyeWideRight": 1}
        )
        neck, wrist = rest.skeleton.heads[bones("neck", "hand", side=1)]
        x, _, z = np.abs(rest.vertices[:, 0]), *rest.vertices[:, 1:].T
        self.bust = (z > neck[2] - 0.12) & (x < 0.2)
        self.hands = np.linalg.norm(np.column_stack([x, rest.vertices[:, 1:]]) - wrist, axis=1) < 0.14
        self.hands |= rest.on(bones("hand")) > 0.5
        normals = vertex_normals(gaping.vertices, gaping.triangles)
        self.sizes = [damage.where(gaping, part).size() for part in (self.bust, self.hands)]
        self.labels = [np.hstack([gaping.vertices / size, normals]) for size in self.sizes]
        self.templates = [
            damage.where(replace(gaping, labels=labels), part)
            for labels, part in zip(self.labels, (self.bust, self.hands), strict=True)
        ]
        part = components(half_edges(rest.triangles), len(rest.vertices))
        self.loose = (part != part[rest.triangles[0, 0]]) & (np.bincount(part)[part] > 1)  # the eyes and the tongue
        self.eyes = self.loose & (z > z[self.loose].mean())
        surface = prepare_surface(Mesh(rest.vertices, rest.triangles[self.bust[rest.triangles].all(axis=1)]))
        self.lining = ~surface.visible[surface.fine_of_mesh] & self.bust  # of the sockets and the mouth
        eye = gaping.vertices[self.eyes & (gaping.vertices[:, 0] > 0)].mean(axis=0)
        self.face = (eye * [0, 1, 1] + [0, -0.01, -0.03]) / self.sizes[0]

    def atlas(self) -> TemplateAtlas:
        return closeup_atlas(self.templates, self.face, 0.095 / self.sizes[0])

    def shares(self, shard: int) -> list[float]:
        return [0.36, 0.32, 0.32]

    def shards_in_use(self, step: int) -> int:
        return min(80, 10 + step // 110)

    def template_of(self, kind: str, figure: Figure) -> int:
        return int(kind == "hand")

    def make(self, kind: str, rng: np.random.Generator, held_out: bool = False) -> Figure:
        """A finished shape, turned as it would be on somebody in a T-pose."""
        figure = self._hand(rng) if kind == "hand" else self._head(rng, kind == "face")
        if rng.random() < 0.25:
            rounds = int(rng.integers(1, 7))
            figure = replace(figure, vertices=smoothed(figure.vertices, figure.triangles, rounds))
        if rng.random() < 0.08:
            figure = damage.holed(figure, rng)
        match rng.choice(4, p=[0.3, 0.4, 0.15, 0.15]):
            case 1:
                figure = damage.simplified(figure, rng.uniform(0.12, 0.7))
            case 2:
                figure = damage.decimated(figure, rng.uniform(0.008, 0.03), fuse=rng.random() < 0.5)
            case 3:
                figure = figure.subdivided()
        return figure

    def _head(self, rng: np.random.Generator, face_only: bool) -> Figure:
        style = rng.choice([0.3, 0.7, 1.2])
        body = self._body(rng, style, self.labels[0], facial_actions=self._expression(rng))
        if rng.random() < 0.3:
            body = _wide_eyed(body, self.eyes, rng.uniform(0, 0.9))
        missing = np.zeros_like(self.bust)
        if rng.random() < 0.5:
            missing |= self.loose
            if rng.random() < 0.6:
                missing |= smoothed(self.lining * 1.0, body.triangles, 2) > rng.uniform(0.3, 0.95)
        figure = damage.where(body, self.bust & ~missing)
        if rng.random() < 0.2 and self.bodies.garments:
            figure += self.bodies.garments[rng.choice(HAIR)].on(body, rng.uniform(1, 1.7))
        figure, rotations = posed(restyled(figure, rng, rng.uniform(0, 0.6) * style), rng, shrug=True)
        figure = replace(figure, vertices=figure.vertices @ rotations[bones("head")[0]])
        figure = damage.lumpy(figure, rng, rng.uniform(0, 1.6))
        places = figure.labels[:, :3] * self.sizes[0] - self.face * self.sizes[0]
        ragged = 0.006 * np.sin(places @ rng.normal(0, 50, (3, 3))).sum(axis=1) * rng.random()
        if face_only:
            return damage.where(
                figure, np.linalg.norm(places - rng.normal(0, 0.006, 3), axis=1) + ragged < rng.uniform(0.08, 0.12)
            )
        above = places[:, 2] - rng.uniform(0, 0.6) * (places[:, 1] - 0.08) + ragged > -rng.uniform(0.08, 0.22)
        narrow = np.abs(places[:, 0]) + ragged < rng.uniform(0.08, 0.2)
        return damage.where(figure, (above & narrow) | (figure.on(bones("head")) > 0.7))

    def _hand(self, rng: np.random.Generator) -> Figure:
        grip = rng.uniform(-0.3, 0.3) if rng.random() < 0.65 else rng.uniform(0.3, 1.25)
        curls = grip + rng.normal(0, rng.choice([0.05, 0.15, 0.45]), (5, 1)) + rng.normal(0, 0.1, (5, 3))
        curls = np.clip(curls, -0.35, 1.4) * np.array([0.45, 1, 1, 1, 1])[:, None]
        spreads = rng.uniform(-0.9, 1) * np.array([0.5, 0.2, 0.05, -0.1, -0.25]) + rng.normal(0, 0.05, 5)
        spreads[0] += rng.normal(0, 0.25)
        body = self._body(rng, rng.choice([0.4, 0.8, 1.5]), self.labels[1], pose_parameters=self._hands(curls, spreads))
        plump = rng.uniform(-0.001, 0.004) * (rng.random() < 0.4) * body.size()
        body = replace(body, vertices=body.vertices + plump * vertex_normals(body.vertices, body.triangles))
        figure, rotations = posed(restyled(damage.where(body, self.hands), rng, rng.uniform(0, 1)), rng)
        figure = replace(figure, vertices=figure.vertices @ rotations[bones("hand", side=1)[0]])
        wrist = self.templates[1].skeleton.heads[bones("hand", side=1)[0]]
        near = np.linalg.norm(figure.labels[:, :3] * self.sizes[1] - wrist, axis=1) < rng.uniform(0.02, 0.13)
        figure = damage.where(figure, near | (figure.on(bones("hand", side=1)) > 0.5))
        return damage.lumpy(damage.largest_part(figure), rng, rng.uniform(0, 1.2))

    def _body(self, rng: np.random.Generator, style: float, labels: np.ndarray, **settings: object) -> Figure:
        model = self.bodies.model
        phenotype = {name: rng.uniform() for name in model.phenotype_labels}
        phenotype["age"] = rng.uniform(0.1, 1) if rng.random() < 0.25 else rng.uniform(0.5, 1)
        names = {name: re.sub(r"^[lr]-", "", name) for name in model.local_change_labels if re.search(_FEATURES, name)}
        draws = {name: rng.normal(0, 0.55 * style) for name in dict.fromkeys(names.values())}
        # A move of a middle feature to one side is a lopsided face, which is rare.
        changes = {
            name: draws[shared] * (0.2 if name == shared and "trans-out" in name else 1) + rng.normal(0, 0.04)
            for name, shared in names.items()
        }
        body = self.bodies.shaped(phenotype_kwargs=phenotype, local_changes_kwargs=changes, **settings)
        return replace(body, labels=labels)

    def _expression(self, rng: np.random.Generator) -> dict[str, float]:
        names = self.bodies.model.facial_action_labels
        chance = rng.choice([0, 0.1, 0.25], p=[0.3, 0.4, 0.3])
        kinds = {name: re.sub("Left|Right", "", name) if rng.random() < 0.8 else name for name in names}
        draws = {
            kind: rng.random() * (rng.random() < chance * (2 if kind in _EXPRESSIONS else 1))
            for kind in dict.fromkeys(kinds.values())
        }
        return {name: draws[kind] * (0.2 if name in ("tongueOut", "mouthClose") else 1) for name, kind in kinds.items()}

    def _hands(self, curls: np.ndarray, spreads: np.ndarray) -> torch.Tensor:
        """Anny's pose, from each finger's (5, 3) curls and (5,) spread, thumb first."""
        pose = np.tile(np.eye(4, dtype=np.float32), (1, self.bodies.model.bone_count, 1, 1))
        for bone, name in enumerate(self.bodies.model.bone_labels):
            if found := re.fullmatch(r"finger(\d)-(\d)\.([LR])", name):
                finger, joint = int(found[1]) - 1, int(found[2]) - 1
                spread = spreads[finger] * (joint == 0) * (1 if found[3] == "L" else -1)
                pose[0, bone, :3, :3] = Rotation.from_rotvec([curls[finger, joint], 0, spread]).as_matrix()
        return torch.from_numpy(pose)


def _wide_eyed(body: Figure, eyes: np.ndarray, growth: float) -> Figure:
    """A cartoon's eyes: the face swells about each, across and upwards."""
    vertices = body.vertices
    for side in (1, -1):
        ball = body.vertices[eyes & (side * (body.vertices[:, 0] - body.vertices[eyes, 0].mean()) > 0)]
        offsets = body.vertices - ball.mean(axis=0)
        near = np.exp(-((np.linalg.norm(offsets, axis=1, keepdims=True) / np.ptp(ball[:, 0])) ** 2))
        vertices = vertices + growth * near * offsets * [0.7, 0.2, 1]
    return replace(body, vertices=vertices)
