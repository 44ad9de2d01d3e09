"""What a fitted rig was like when it was written, by which the artist's edits to it are known."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...core.transfer.rig.skeleton import Bones
from ..scene.armature import read_bones
from ..scene.records import digest, read_record, read_settings, record

_MOVED = 1e-4  # against the rig's size, or of an axis: more than going in and out of Edit Mode does


def record_rig(rig: Any, original: Any, body: Any, edited: dict[str, np.ndarray], earlier: Any) -> None:
    """What is `edited` has no place on record, and so counts as edited from now on."""
    places = {name: np.where(edited.get(name, False), np.nan, now.T).T for name, now in _places(rig).items()}
    bones = {name: places[name].tolist() for name in original.data.bones.keys()}  # noqa: SIM118
    structure = read_record(earlier.data, "rig")["structure"] if earlier else _structure(rig)
    record(rig.data, "rig", {"source": _structure(original), "body": body.name, "structure": structure, "bones": bones})


def fitted_body_name(rig: Any) -> str:
    """The name of the body that Meshkin fitted it for. Nothing for a rig of the artist's own."""
    return read_record(rig.data, "rig").get("body", "")


def is_copy_of(rig: Any, original: Any) -> bool:
    """Whether it was fitted from this armature as that is now, and still has all its bones."""
    has_bones = set(original.data.bones.keys()) <= set(rig.data.bones.keys())
    return has_bones and read_record(rig.data, "rig").get("source") == _structure(original)


def is_as_written(rig: Any) -> bool:
    moved = any(np.any(one) for one in find_edits(rig).values())
    return not moved and read_record(rig.data, "rig").get("structure") == _structure(rig)


def find_edits(rig: Any) -> dict[str, np.ndarray]:
    """For each bone, whether the artist has changed its head, its tail and its roll."""
    known, places = read_record(rig.data, "rig")["bones"], _places(rig)
    size = np.ptp([place[:2] for place in places.values()], axis=(0, 1)).max()
    limits = _MOVED * np.array([size, size, 10])
    return {name: ~(np.abs(now - known.get(name, np.nan)).max(axis=1) <= limits) for name, now in places.items()}


def with_edits(fitted: Bones, names: list[str], earlier: Any, edited: dict[str, np.ndarray]) -> Bones:
    """The fitted bones, but with the earlier rig's heads, tails and rolls where those are `edited`."""
    old, rows = read_bones(earlier), [earlier.data.bones.find(name) for name in names]
    table = np.array([edited.get(name, np.zeros(3, bool)) for name in names])
    fields = enumerate(("heads", "tails", "z_axes"))
    kept: dict[str, Any] = {
        name: np.where(table[:, [k]], getattr(old, name)[rows], getattr(fitted, name)) for k, name in fields
    }
    return replace(fitted, **kept)


def _places(rig: Any) -> dict[str, np.ndarray]:
    return {one.name: np.array([one.head_local, one.tail_local, one.matrix_local.col[2].xyz]) for one in rig.data.bones}


def _structure(rig: Any) -> str:
    """All but where the bones are, and their pose."""
    bones = [(one.name, one.parent and one.parent.name, one.use_deform, one.use_connect) for one in rig.data.bones]
    # Fitting sets the lengths and the inverses afresh.
    fitted = ("rest_length", "distance", "inverse_matrix", "set_inverse_pending", "influence")
    constraints = [[read_settings(one, 1, fitted) for one in owner.constraints] for owner in (rig, *rig.pose.bones)]
    drivers = [curve.data_path for curve in rig.animation_data.drivers] if rig.animation_data else []
    return digest(bones, constraints, drivers)
