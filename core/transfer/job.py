"""A whole transfer on arrays: what goes in, what comes out, and the order of the work."""

from dataclasses import dataclass, field

import numpy as np

from ..geometry.mesh import Mesh
from ..geometry.polygons import Polygons
from ..matching.correspondence import Correspondence
from ..runtime.progress import Progress, silent
from .attributes import Attribute, AttributeCarrier
from .loose_parts import classify_parts
from .pair import MatchedPair
from .rig.fitting import FittedRig, fit_rig
from .rig.skeleton import Bones
from .shape_keys.offsets import KeyCarrier
from .textures.baking import Bake, UvAtlas, bake_atlas
from .textures.sampling import Tiles
from .uv.corners import UvMap, carry_uvs
from .weights.skin_weights import carry_weights
from .weights.vertex_groups import Groups
from .wrap import wrap_target


@dataclass(frozen=True)
class RigJob:
    bones: Bones
    names: list[str]
    match: Correspondence  # of the target as it is seen, which has both halves if a modifier mirrors it
    target: Mesh


@dataclass(frozen=True)
class TransferJob:
    """What is left at its default is not carried."""

    match: Correspondence
    source: Polygons
    target: Polygons
    modes: np.ndarray  # (target vertices,) a PartMode
    groups: Groups | None = None
    influences: int = 0
    props: np.ndarray | None = None  # (target vertices,) 0, or the number of its object if that hung from a bone
    rig: RigJob | None = None
    keys: list[np.ndarray] = field(default_factory=list)  # (source vertices, 3) offsets
    uv_maps: dict[str, np.ndarray] = field(default_factory=dict)  # (source triangles, 3, 2)
    carries_uvs: bool = True
    materials: np.ndarray | None = None  # (source triangles,)
    bakes: list[Bake] = field(default_factory=list)
    atlases: list[UvAtlas] = field(default_factory=list)
    texture_size: int = 0
    attributes: list[Attribute] = field(default_factory=list)
    normals: np.ndarray | None = None  # (source corners, 3)
    wraps: bool = False


@dataclass
class TransferResult:
    modes: np.ndarray  # (target vertices,) a PartMode, never AUTO
    groups: Groups | None = None
    rig: FittedRig | None = None
    keys: list[np.ndarray] = field(default_factory=list)
    uv_maps: dict[str, np.ndarray] = field(default_factory=dict)  # (target corners, 2)
    materials: np.ndarray | None = None  # (target faces,)
    images: list[list[Tiles]] = field(default_factory=list)  # for each atlas, for each bake
    attributes: list[Attribute] = field(default_factory=list)
    normals: np.ndarray | None = None
    shape: tuple[np.ndarray, np.ndarray] | None = None  # (target vertices, 3) on the source, and their frames


def carry(job: TransferJob, progress: Progress = silent) -> TransferResult:
    """Solve for each kind of data that the job has."""
    pair = MatchedPair(job.match, job.source, job.target)
    parts = classify_parts(pair, job.modes)
    result = TransferResult(parts.mode)
    if job.groups:
        progress(0.05, "Carrying weights")
        result.groups = carry_weights(pair, parts, job.groups, job.influences, job.props)
        if rig := job.rig:
            progress(0.15, "Fitting the rig")
            result.rig = fit_rig(rig.match, job.source.mesh, rig.target, rig.bones, job.groups.columns(rig.names))
    if job.keys:
        carrier = KeyCarrier(pair, parts, job.modes, job.keys)
        for index, offsets in enumerate(job.keys):
            progress(0.25 + 0.25 * index / len(job.keys), "Carrying shape keys")
            result.keys.append(carrier(offsets))
    if job.carries_uvs:
        progress(0.5, "Carrying UVs")
        result.uv_maps = {name: carry_uvs(pair, UvMap(job.source, uvs)) for name, uvs in job.uv_maps.items()}
    if job.materials is not None:
        result.materials = job.materials[pair.face_triangles]
        for atlas in job.atlases:
            progress(0.6, "Resampling textures")
            result.images.append(bake_atlas(pair, atlas, job.bakes, job.uv_maps, job.materials, job.texture_size))
    progress(0.9, "Carrying attributes")
    attributes = AttributeCarrier(pair)
    result.attributes = [attributes(one) for one in job.attributes]
    result.normals = None if job.normals is None else attributes.normals(job.normals)
    result.shape = wrap_target(pair, parts) if job.wraps else None
    return result
