"""All that is read for a transfer: the core's job, and what its result is to be written with."""

import zlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ...core.matching.correspondence import Correspondence
from ...core.options.transfer import Choices, PartMode
from ...core.transfer.job import RigJob, TransferJob
from ..scene.armature import named_armature, read_bones
from ..scene.attributes import read_attributes, read_normals
from ..scene.character import Character, Part, hangs_from_bone, read_character
from ..scene.marks import PART_MODE, read_marks
from ..scene.materials import Materials, read_materials
from ..scene.records import read_record
from ..scene.shape_keys import Key, read_keys, relative_keys
from ..scene.subjects import Subjects, own_vertices
from ..scene.uv_maps import RENDERED, read_uv_maps
from ..scene.vertex_groups import own_influences, read_groups
from .cutting import cut_along_seams
from .outdated import Outdated, find_outdated, has_own_appearance
from .textures import BakePlan, plan_baking, plan_painting


class TransferPlan:
    job: TransferJob

    def __init__(self, match: Correspondence, subjects: Subjects, choices: Choices) -> None:
        self.match, self.subjects, self.choices = match, subjects, choices
        self.source, self.target = subjects.source, subjects.target
        self.keys: list[Key] = []
        self.masks: set[str] = set()  # the groups that those keys need
        self.armature: Any = None  # to bind to
        self.materials: Materials | None = None
        self.baking: BakePlan | None = None
        self.outdated: dict[Part, Outdated] = {}

    def read_in_steps(self) -> Iterator[None]:
        """Fill the plan in, with a pause after each kind of data. Only cutting seams changes anything."""
        for step in (
            self._read_meshes,
            self._read_keys,
            self._read_groups,
            self._read_attributes,
            self._read_appearance,
        ):
            step()
            yield

    def read(self) -> "TransferPlan":
        list(self.read_in_steps())
        return self

    def outline(self) -> tuple:
        """Equal for two plans if the result of one's job can be written with the other."""
        job, materials, baking = self.job, self.materials, self.baking
        return (
            [key.original.name for key in self.keys],
            job.groups and job.groups.names,
            job.rig and job.rig.names,
            list(job.uv_maps),
            len(job.target.corner_faces),
            materials and [material and material.name for material in materials.materials],
            baking
            and (baking.wiring, baking.painted, [zlib.crc32(canvas.atlas.uvs.data) for canvas in baking.canvases]),
        )

    def _read_meshes(self) -> None:
        choices, source = self.choices, self.source
        own = self.match.of_vertices(own_vertices(self.target, self.subjects.seen))
        uv_maps = read_uv_maps(source) if choices.uvs or choices.textures != "NEVER" else {}
        if choices.uvs and choices.cut_seams and uv_maps:
            own = cut_along_seams(own, source, self.target, uv_maps[RENDERED])
            self.target = read_character((part.object for part in self.target), built=True)
        self.job = TransferJob(
            own,
            source.polygons,
            self.target.polygons,
            part_modes(self.target),
            uv_maps=uv_maps,
            carries_uvs=choices.uvs,
            wraps=choices.shape == "WRAP",
        )

    def _read_keys(self) -> None:
        self.keys = read_keys(self.source) if self.choices.shape_keys else []
        for part in self.target if self.keys else []:
            relative_keys(part.object)
        self.masks = {key.original.vertex_group for key in self.keys} - {""}
        self.job = replace(self.job, keys=[key.offsets for key in self.keys])

    def _read_groups(self) -> None:
        choices, source, original = self.choices, self.source, self.source.armature()
        if not (choices.vertex_groups or self.masks):
            return
        groups = read_groups(source, original)
        if not groups.names:
            return
        rig = None
        wants_rig = choices.rig and choices.vertex_groups
        if wants_rig and choices.armature:
            self.armature = named_armature(choices.armature, groups)
            if not original:
                groups = replace(groups, deforming=np.isin(groups.names, self.armature.pose.bones.keys()))
        elif wants_rig and self.match.garment:  # it is worn, so it moves with the body's own bones
            self.armature = original
        elif wants_rig and original and groups.most_influences() and not choices.edits_weights():
            rig = RigJob(read_bones(original), original.data.bones.keys(), self.match, self.subjects.seen.mesh)
        influences = choices.influences or (own_influences(source) if any(part.modified for part in source) else 0)
        props = _number_props(self.target) * (self.job.modes == PartMode.AUTO)
        self.job = replace(self.job, groups=groups, influences=influences, props=props, rig=rig)

    def _read_attributes(self) -> None:
        if self.choices.attributes:
            attributes = read_attributes(self.source, is_copy=self.match.exact)
            self.job = replace(self.job, attributes=attributes, normals=read_normals(self.source))

    def _read_appearance(self) -> None:
        """As if an earlier transfer's UV maps and materials were not there."""
        choices, target, job = self.choices, self.target, self.job
        self.materials = materials = read_materials(self.source)
        coming = [one.name for one in job.attributes] + ["custom_normal", "sharp_edge"] * (job.normals is not None)
        has_maps = choices.uvs and bool(job.uv_maps)
        self.outdated = {part: find_outdated(part, has_maps, coming, materials.materials) for part in target}
        always = choices.textures == "ALWAYS"
        if always or (choices.bakes_if_unwrapped() and self._wants_a_bake(has_maps)):
            self.baking = plan_baking(materials, target) or plan_painting(materials, self.source, target, always)
        if self.baking:
            atlases = [canvas.atlas for canvas in self.baking.canvases]
            self.job = replace(self.job, bakes=self.baking.bakes, atlases=atlases, texture_size=choices.texture_size)
        # Materials go with the UVs. Those that need none go with the attributes too.
        plain = not any(part.data.uv_layers for part in self.source)
        if self.baking or (any(materials.materials) and (choices.uvs or (choices.attributes and plain))):
            self.job = replace(self.job, materials=materials.of_triangles)

    def _wants_a_bake(self, has_maps: bool) -> bool:
        """If it has UVs and no appearance of its own. An earlier transfer's yields only to new maps or a new bake."""
        if all(one.is_baked for part, one in self.outdated.items() if part.data.polygons):
            return True
        if not has_maps and any(one.slots for one in self.outdated.values()):
            return False
        maps = (set(part.data.uv_layers.keys()) - set(one.layers) for part, one in self.outdated.items())
        return any(maps) and not has_own_appearance(self.outdated)


def part_modes(character: Character) -> np.ndarray:
    return np.concatenate([read_marks(part.data, PART_MODE) for part in character]).clip(0, max(PartMode))


def _number_props(target: Character) -> np.ndarray:
    """(vertices,) from 1 for each object that hangs or hung from a bone, unless that is most of the character."""
    numbers = np.zeros(target.count("POINT"), np.int64)
    for number, part in enumerate(target, 1):
        is_prop = hangs_from_bone(part.object) or read_record(part.data, "prop")
        if is_prop and target.polygons.parts.vertex_shares[part.vertices].sum() < 0.5:
            numbers[part.vertices] = number
    return numbers
