"""From a glTF's buffers to its buffer views, and from those to its accessors' arrays."""

import base64
from functools import cache
from pathlib import Path

import numpy as np

from .document import Container, Json, extension, linked_file

MESHOPT = ("EXT_meshopt_compression", "KHR_meshopt_compression")
FLOAT = 5126
_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", FLOAT: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT2": 4, "MAT3": 9, "MAT4": 16}
_MESHOPT_RATIO = 1024  # the most that it packs into a byte


def read_views(path: Path, container: Container) -> list[memoryview]:
    """The bytes of each buffer view, unpacked."""

    @cache
    def buffer(index: int) -> memoryview:
        entry = container.document["buffers"][index]
        if file := linked_file(path, entry):
            return memoryview(file.read_bytes())
        if "uri" in entry:
            return memoryview(base64.b64decode(entry["uri"].partition(",")[2]))
        return memoryview(path.read_bytes())[container.binary]

    views: list[memoryview] = []
    for view in container.document.get("bufferViews", []):
        packing = extension(view, *MESHOPT)
        stored = packing or view
        content = buffer(stored["buffer"])[stored.get("byteOffset", 0) :][: stored["byteLength"]]
        if len(content) != stored["byteLength"]:
            raise ValueError(f"it is cut off: buffer view {len(views)} ends past its buffer.")
        views.append(_unpack_meshopt(content, packing, view["byteLength"]) if packing else content)
    return views


def _unpack_meshopt(content: memoryview, packing: Json, length: int) -> memoryview:
    try:
        from meshopt import decode_gltf_buffer
    except ImportError as error:  # an installed Blender borrows the command's libraries
        raise ValueError("it needs meshopt. Run this command on the version of Python that Blender has.") from error

    count, stride = packing["count"], packing["byteStride"]
    if not 0 <= count * stride <= min(length, _MESHOPT_RATIO * len(content)):
        raise ValueError(f"a meshopt view claims {count:,} elements, which it does not hold.")
    return memoryview(
        decode_gltf_buffer(bytes(content), count, stride, packing["mode"], packing.get("filter")).tobytes()
    )


class Accessors:
    """Making one checks that each accessor lies within its view."""

    def __init__(self, document: Json, views: list[memoryview]) -> None:
        self.document, self.views = document, views
        for index, accessor in enumerate(document.get("accessors", [])):
            try:
                if "bufferView" in accessor:
                    self._read_dense(accessor)
                if "sparse" in accessor:
                    self._read_sparse(accessor)
            except (TypeError, ValueError, OverflowError) as error:
                raise ValueError(f"accessor {index} claims more than its buffer view holds.") from error

    def __getitem__(self, index: int) -> np.ndarray:
        """(count, components). Normalised whole numbers become fractions."""
        accessor = self.document["accessors"][index]
        dtype, shape = _layout(accessor)
        values = self._read_dense(accessor) if "bufferView" in accessor else np.zeros(shape, dtype)
        if "sparse" in accessor:
            rows, replacements = self._read_sparse(accessor)
            values = values.copy()
            values[rows[:, 0]] = replacements
        if accessor.get("normalized") and dtype.kind != "f":
            return np.maximum(values / np.iinfo(dtype).max, -1)
        return values

    def _read_dense(self, accessor: Json) -> np.ndarray:
        view, (dtype, shape) = accessor["bufferView"], _layout(accessor)
        stride = self.document["bufferViews"][view].get("byteStride") or shape[1] * dtype.itemsize
        return np.ndarray(shape, dtype, self.views[view], accessor.get("byteOffset", 0), (stride, dtype.itemsize))

    def _read_sparse(self, accessor: Json) -> tuple[np.ndarray, np.ndarray]:
        """The rows that are replaced, and their values."""
        sparse = accessor["sparse"]
        like = {"count": sparse["count"], "type": accessor["type"], "componentType": accessor["componentType"]}
        return self._read_dense(like | {"type": "SCALAR"} | sparse["indices"]), self._read_dense(
            like | sparse["values"]
        )


def _layout(accessor: Json) -> tuple[np.dtype, tuple[int, int]]:
    return np.dtype(_COMPONENTS[accessor["componentType"]]), (accessor["count"], _WIDTHS[accessor["type"]])
