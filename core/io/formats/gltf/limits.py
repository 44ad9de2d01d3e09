"""Refuse a glTF by its JSON. One array can serve any number of nodes, so the file's size says little."""

from collections import Counter
from pathlib import Path

from ..common import check_size
from .document import TRIANGLES, Json, extension, instance_attributes, mesh_nodes, primitives

MOST_PARTS = 100_000  # nodes, and placed primitives. A character has hundreds
MOST_MORPHED = 200_000_000  # vertices times morph targets. A film face has 50,000 times 1,000
MOST_KEYS = 20_000_000  # of all animation channels. A library of 100 clips has 2 million
MOST_VIEW_BYTES = 4 * 10**9  # about what a GLB can hold
DRACO = "KHR_draco_mesh_compression"
_FEW_ZEROS = 100_000  # rows that cost nothing


def check_limits(path: Path, document: Json) -> None:
    counts = [accessor["count"] for accessor in document.get("accessors", [])]
    lengths = [view["byteLength"] for view in document.get("bufferViews", [])]
    if not all(type(number) is int and number >= 0 for number in counts + lengths):
        raise ValueError("one of its counts is not a whole number.")
    totals = Counter(parts=len(document.get("nodes", [])))
    for _, node in mesh_nodes(document):
        copies = max((counts[index] for index in instance_attributes(node).values()), default=1)
        for primitive in primitives(document, node):
            vertices = counts[primitive["attributes"]["POSITION"]]
            corners = counts[primitive["indices"]] if "indices" in primitive else vertices
            totals["parts"] += max(copies, 1)
            totals["vertices"] += copies * vertices
            totals["triangles"] += copies * (corners // 3 if primitive.get("mode", TRIANGLES) <= TRIANGLES else corners)
            totals["morphed"] += copies * min(vertices, corners) * len(primitive.get("targets", []))
        _check(totals["parts"], MOST_PARTS, "nodes and instances of primitives")
    check_size(path, totals["vertices"], totals["triangles"])
    _check(totals["morphed"], MOST_MORPHED, "vertices in its morph targets")
    _check(sum(lengths), MOST_VIEW_BYTES, "bytes in its buffer views")
    samplers = [
        one["samplers"][channel["sampler"]] for one in document.get("animations", []) for channel in one["channels"]
    ]
    _check(sum(max(counts[one["input"]], counts[one["output"]]) for one in samplers), MOST_KEYS, "animation keys")
    _check_zeros(document, counts)


def _check(count: int, most: int, what: str) -> None:
    if count > most:
        raise ValueError(f"it has {count:,} {what}, and the limit is {most:,}.")


def _check_zeros(document: Json, counts: list[int]) -> None:
    """An accessor with no buffer view is all zeros, at any length. A true one goes with another that is stored."""
    stored = [one["count"] for one in document.get("accessors", []) if "bufferView" in one]
    for _, node in mesh_nodes(document):
        for primitive in (one for one in primitives(document, node) if extension(one, DRACO)):
            position = primitive["attributes"]["POSITION"]
            stored += [counts[position], counts[primitive.get("indices", position)]]
    if (longest := max(counts, default=0)) > max([_FEW_ZEROS, *stored]):
        raise ValueError(f"accessor {counts.index(longest)} claims {longest:,} elements, which the file does not hold.")
