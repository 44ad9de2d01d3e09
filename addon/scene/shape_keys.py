"""Read and write shape keys."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.errors import MeshkinError
from ...core.geometry.primitives import matvec
from .arrays import read, rest_positions, write
from .character import Character, Part
from .drivers import copy_drivers
from .records import digest, read_record, record

# Each end of the range is clamped by the other, so the first is set twice.
_SETTINGS = ("slider_min", "slider_max", "slider_min", "mute", "interpolation", "lock_shape")
_PROJECTIONS = 3  # random ones, by which an edit to a key is noticed. Stored records have this many


@dataclass(frozen=True)
class Key:
    original: Any  # the first of the source's keys that has this name
    offsets: np.ndarray  # (vertices, 3) from the basis, in world space


def read_keys(source: Character) -> list[Key]:
    """Keys of one name on several objects are one key."""
    keys: dict[str, Key] = {}
    for part in source:
        if not (own := relative_keys(part.object)):
            continue
        basis = read(own[0].points, "co", 3, np.float32)
        linear = part.linear().T.astype(np.float32)
        for block in own[1:]:
            offsets = read(block.points, "co", 3, np.float32) - basis
            key = keys.setdefault(block.name, Key(block, np.zeros(source.mesh.vertices.shape, np.float32)))
            key.offsets[part.vertices] = (part.modified.offsets(offsets) if part.modified else offsets) @ linear
    return list(keys.values())


def relative_keys(item: Any) -> list[Any]:
    """The object's keys, basis first."""
    keys = item.data.shape_keys
    if keys and not keys.use_relative:
        raise MeshkinError(f"{item.name} has absolute shape keys. Make them relative, or leave shape keys out.")
    return list(keys.key_blocks) if keys else []


def write_keys(
    part: Part,
    keys: list[Key],
    carried: list[np.ndarray],
    share: np.ndarray,
    stand_ins: Mapping[Any, Any],
    group_names: Mapping[str, str],
    remarks: list[str],
) -> None:
    """Add the keys at rest. `stand_ins` gives, for an object of the source, what drivers should look at instead.

    `group_names` has what the source's masks are called on the part.
    """
    inverse = np.linalg.pinv(part.linear()).T.astype(np.float32)
    scale = share[part.vertices, None].astype(np.float32)
    writer, copies = KeyWriter(part.object), {}
    for key, offsets in zip(keys, carried, strict=True):
        copies[key.original.name] = writer.put(key.original.name, offsets[part.vertices] @ inverse, scale)
    for original in (key.original for key in keys):  # afterwards, as a key may be relative to a later one
        copy = copies[original.name]
        if writer.may_set(copy):
            for setting in _SETTINGS:
                setattr(copy, setting, getattr(original, setting))
            copy.vertex_group = group_names.get(original.vertex_group, original.vertex_group)
            copy.relative_key = copies.get(original.relative_key.name) or copy.id_data.reference_key
    # An edited key goes on being driven, so the new one beside it must not be.
    copy_drivers([key.original for key in keys if key.original.name not in writer.edited], copies, stand_ins)
    remarks += [f"kept your edits to the key {name}" for name in writer.edited if name in copies]
    writer.finish()


class KeyWriter:
    """Writes over the keys of an earlier transfer, which keep their place, value and animation, unless edited."""

    def __init__(self, item: Any) -> None:
        self.item, self.rest = item, rest_positions(item.data).astype(np.float32)
        keys = {key.name: key for key in relative_keys(item)}
        self.records = {name: entry for name, entry in read_record(item.data, "keys").items() if name in keys}
        self.unedited: dict[str, Any] = {}  # by the source's name for it
        self.edited: list[str] = []
        self.written: dict[str, dict[str, Any]] = {}
        # Sculpting the basis moves the keys along, and rounds them. So they are compared by a few random projections.
        self.directions = np.random.default_rng(0).standard_normal((_PROJECTIONS, self.rest.size), np.float32)
        rounding = 4 * np.spacing(np.abs(self.rest).max()) * np.sqrt(self.rest.size)
        for name, entry in self.records.items():
            if np.allclose(self._sketch(self._offsets(keys[name])), entry["sketch"], 0, rounding):
                self.unedited[entry["from"]] = keys[name]
            else:
                self.edited.append(entry["from"])

    def put(self, name: str, offsets: np.ndarray, share: np.ndarray | float = 1) -> Any:
        """`offsets` (vertices, 3) from the basis, laid over those that are there by each vertex's `share`."""
        if key := self.unedited.get(name):
            offsets = share * offsets + (1 - share) * self._offsets(key)
            write(key.points, "co", self.rest + offsets)
        else:
            offsets = share * offsets
            key = add_key(self.item, name, self.rest + offsets)
            self.records[key.name] = {"settings": _settings_digest(key)}
        is_settable = self.records[key.name]["settings"] == _settings_digest(key)
        self.written[key.name] = {"from": name, "sketch": self._sketch(offsets), "is_settable": is_settable}
        return key

    def may_set(self, key: Any) -> bool:
        """Whether its range, mask and the like are as they were written."""
        return self.written[key.name]["is_settable"]

    def accept(self, names: list[str]) -> None:
        """Take these keys, as they are now, for unedited."""
        for name in names:
            self.records[name]["sketch"] = self._sketch(self._offsets(self.item.data.shape_keys.key_blocks[name]))
        self.finish()

    def finish(self) -> None:
        for name, entry in self.written.items():
            if entry.pop("is_settable"):
                entry["settings"] = _settings_digest(self.item.data.shape_keys.key_blocks[name])
            self.records[name] |= entry
        record(self.item.data, "keys", self.records)

    def _offsets(self, key: Any) -> np.ndarray:
        return read(key.points, "co", 3, np.float32) - self.rest

    def _sketch(self, offsets: np.ndarray) -> list[float]:
        return (self.directions @ offsets.astype(np.float32).ravel()).tolist()


@contextmanager
def keys_still_unedited(item: Any) -> Iterator[None]:
    """What was unedited before the block, which cuts the mesh, is so after it."""
    names = [key.name for key in KeyWriter(item).unedited.values()] if read_record(item.data, "keys") else []
    yield
    if names:
        KeyWriter(item).accept(names)


def _settings_digest(key: Any) -> str:
    return digest([getattr(key, setting) for setting in _SETTINGS], key.vertex_group, key.relative_key.name)


def add_key(item: Any, name: str, points: np.ndarray) -> Any:
    if not relative_keys(item):
        item.shape_key_add(name="Basis", from_mix=False)
    key = item.shape_key_add(name=name, from_mix=False)
    write(key.points, "co", points)
    key.value = 0
    return key


def move_vertices(data: Any, points: np.ndarray, linear: np.ndarray) -> None:
    """Give a mesh a new rest shape. Its keys' offsets go through each vertex's linear map (vertices, 3, 3)."""
    rest = rest_positions(data)
    for block in data.shape_keys.key_blocks if data.shape_keys else []:
        write(block.points, "co", points + matvec(linear, read(block.points, "co", 3, np.float32) - rest))
    write(data.vertices, "co", points)
    data.update()
