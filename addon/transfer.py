"""Carry what the source has onto the target. The operator and the command both come here.

A transfer is read into arrays, computed by the core, and then written. Only the writing changes the file.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from ..core.correspondence import Correspondence
from ..core.errors import MeshkinError
from ..core.progress import Progress, silent, within
from ..core.transfer.choices import Choices, PartMode
from ..core.transfer.job import Carried, Job, RigJob, carry
from ..core.transfer.rig import skinned
from ..core.transfer.weights import chosen
from .actions import copy_actions
from .attributes import read_attributes, read_normals, write_attributes, write_normals
from .character import Character, Part, armature_of, read_character
from .cutting import cut_along_seams
from .marks import PART_MODE, marks
from .materials import assign, own_materials, read_materials, with_layers
from .rig import bind, named_armature, new_armature, read_bones
from .shape_keys import read_keys, relative_keys, write_keys
from .shapes import reshape, write_retopology, write_wrap
from .subjects import Subjects, own_vertices
from .textures import has_own_look, plan_baking, write_textures
from .transaction import all_or_nothing
from .uv_maps import RENDERED, read_uv_maps, render_with, write_uv_maps
from .vertex_groups import own_influences, read_groups, shares, write_groups


def transfer(
    found: Correspondence,
    subjects: Subjects,
    choices: Choices,
    back: Correspondence | None = None,
    progress: Progress = silent,
) -> str:
    """Returns what was written, in words. `back` is the match the other way, which a retopology needs."""
    with all_or_nothing(subjects.target):
        plan = Plan(found, subjects, choices)
        carried = carry(plan.job, within(progress, 0.1, 0.7))
        return plan.write(carried, back, within(progress, 0.7, 1))


class Plan:
    """All that is read for a transfer: the core's job, and what its result is to be written with."""

    def __init__(self, found: Correspondence, subjects: Subjects, choices: Choices) -> None:
        self.subjects, self.choices = subjects, choices
        self.source, self.target = source, target = subjects.source, subjects.target
        own, uv_maps = found.of_vertices(own_vertices(target, subjects.seen)), read_uv_maps(source)
        if choices.uvs and choices.cut_seams and uv_maps:
            own = cut_along_seams(own, source, target, uv_maps[RENDERED])
            self.target = target = read_character(part.object for part in target)

        self.keys = read_keys(source) if choices.shape_keys else []
        for part in target if self.keys or choices.shape == "WRAP" else []:
            relative_keys(part.object)
        self.masks = {key.original.vertex_group for key in self.keys} - {""}
        groups = read_groups(source, source.armature()) if choices.vertex_groups or self.masks else None
        self.armature = (
            named_armature(choices.armature, groups) if groups and choices.rig and choices.armature else None
        )
        if groups and self.armature and not source.armature():
            groups = replace(groups, deforming=np.isin(groups.names, self.armature.pose.bones.keys()))
        rig = None
        if choices.rig and choices.vertex_groups and not (self.armature or choices.edits_weights()):
            if groups and (original := source.armature()) and groups.most_influences():
                rig = RigJob(read_bones(original), original.data.bones.keys(), found, subjects.seen.mesh)

        self.materials = read_materials(source)
        has_uvs = any(part.data.uv_layers for part in target)
        bakes = choices.textures == "ALWAYS" or (choices.textures == "AUTO" and has_uvs and not has_own_look(target))
        self.baking = plan_baking(self.materials, target) if self.materials and bakes else None
        dresses = choices.uvs or (choices.attributes and not uv_maps)
        self.job = Job(
            own,
            source.polygons,
            target.polygons,
            np.concatenate([marks(part.data, PART_MODE) for part in target]).clip(0, max(PartMode)),
            groups=groups if groups and groups.names else None,
            influences=choices.influences
            or (own_influences(source) if groups and any(p.modified for p in source) else 0),
            rig=rig,
            keys=[key.offsets for key in self.keys],
            uv_maps=uv_maps,
            carries_uvs=choices.uvs,
            materials=self.materials.of_triangles if self.materials and (dresses or self.baking) else None,
            bakes=self.baking.bakes if self.baking else [],
            atlases=[canvas.atlas for canvas in self.baking.canvases] if self.baking else [],
            texture_size=choices.texture_size,
            attributes=read_attributes(source, is_copy=found.quality == 1) if choices.attributes else [],
            normals=read_normals(source) if choices.attributes else None,
            wraps=choices.shape == "WRAP",
        )

    def write(self, carried: Carried, back: Correspondence | None, progress: Progress) -> str:
        choices, source, target = self.choices, self.source, self.target
        share, written = shares(target, choices, carried.modes), []
        progress(0, "Writing vertex groups")
        if groups := carried.groups:
            picked = chosen(groups.names, choices.groups) & choices.vertex_groups
            written.append(_counted(int(picked.sum()), "vertex group"))
            for part in target:
                missing = np.isin(groups.names, list(self.masks - set(part.object.vertex_groups.keys())))
                write_groups(part, groups, picked | missing, share * choices.mix, choices.influences)
        progress(0.3, "Writing UVs and materials")
        written += self._write_look(carried)

        progress(0.6, "Writing the rig")
        rig, fitted = self.armature, carried.rig
        if fitted:
            rested = fitted.straightened() if choices.rest_pose else fitted
            rig = new_armature(source.armature(), rested, target)
            written.append("a rig")
            if choices.actions:
                written.append(
                    _counted(copy_actions(source.armature(), rig, rested, target.largest().object.name), "action")
                )
        progress(0.8, "Writing shape keys")
        for part in target if self.keys else []:
            write_keys(part, self.keys, carried.keys, share, _stand_ins(source, part, rig or armature_of(part.object)))
        written.append(_counted(len(self.keys), "shape key"))
        if fitted and groups and self.job.rig and choices.rest_pose:
            points, frames = skinned(target.mesh.vertices, groups.columns(self.job.rig.names), fitted.straight)
            for part in target:
                reshape(part.object, part, points, frames)
        written += self._write_shape(carried, back)
        if not any(written):
            raise MeshkinError(f"{source.mesh.name} has none of what was asked for.")

        progress(1, "Written")
        for part in target:
            if rig and share[part.vertices].any():  # last, as modifiers and parents are not put back
                bind(part, rig)
            part.data.update()
        return ", ".join(filter(None, written))

    def _write_look(self, carried: Carried) -> list[str]:
        source, target = self.source, self.target
        maps = write_uv_maps(source, target, carried.uv_maps) if carried.uv_maps else {}
        layers = {part: write_attributes(part, carried.attributes, source) | maps.get(part, {}) for part in target}
        written = [_counted(len(carried.uv_maps), "UV map"), _counted(len(carried.attributes), "attribute")]
        plain = [part for part in target if part.data.polygons and not part.data.has_custom_normals]
        if carried.normals is not None and plain:
            for part in plain:
                write_normals(part, carried.normals)
            written.append("custom normals")
        if self.materials and carried.materials is not None:
            if self.baking:
                write_textures(self.baking, carried.images, self.materials.materials, carried.materials)
                return [*written, _counted(len(self.baking.bakes), "texture")]
            for part in (part for part in target if part.data.polygons and not any(own_materials(part))):
                own = zip(self.materials.materials, self.materials.owners, strict=True)
                assign(part, [with_layers(one, _names(owner, layers[part])) for one, owner in own], carried.materials)
                if part in maps:
                    render_with(part, maps[part][RENDERED])
                written.append("materials")
        return list(dict.fromkeys(written))

    def _write_shape(self, carried: Carried, back: Correspondence | None) -> list[str]:
        as_key = self.choices.shape_as == "KEY"
        if carried.shape:
            write_wrap(self.source, self.target, *carried.shape, as_key)
            return ["a wrapped shape"]
        if back is None:
            return []
        source, seen = read_character(part.object for part in self.source), self.subjects.seen
        modes = np.concatenate([marks(part.data, PART_MODE) for part in source]).clip(0, max(PartMode))
        job = Job(
            back.of_vertices(own_vertices(source, self.source)), seen.polygons, source.polygons, modes, wraps=True
        )
        if shape := carry(job).shape:
            write_retopology(source, self.target, *shape, as_key)
        return ["a retopology"]


def _names(owner: Part, written: dict[str, str]) -> dict[str, str]:
    """For each layer's name on one of the source's objects, its name on the target."""
    rendered = {
        layer.name: written[RENDERED] for layer in owner.data.uv_layers if layer.active_render and RENDERED in written
    }
    return {name: new for name, new in written.items() if name} | rendered


def _stand_ins(source: Character, part: Part, rig: Any) -> dict[Any, Any]:
    """What stands, for the part's drivers, where each block of the source did. None is the part's own shape keys."""
    pairs: dict[Any, Any] = {}
    for item in (own.object for own in source):
        pairs |= {item: part.object, item.data: part.data} | (
            {item.data.shape_keys: None} if item.data.shape_keys else {}
        )
    if rig and (original := source.armature()):
        pairs |= {original: rig, original.data: rig.data}
    return pairs


def _counted(count: int, thing: str) -> str:
    return f"{count} {thing}{'s' * (count > 1)}" if count else ""
