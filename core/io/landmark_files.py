"""Landmark files: Meshkin's own, Faceform Wrap's and MeshLab's."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from ..errors import MeshkinError
from ..geometry.closest_points import Finder
from ..geometry.landmarks import MOST_LANDMARKS, check_landmarks
from ..geometry.mesh import Mesh
from ..geometry.polygons import Polygons
from ..geometry.surface_points import SurfacePoint, SurfacePoints
from .files import replacing

FORMAT, VERSION = "meshkin landmarks", 1
_LARGEST = 10_000_000  # bytes
_ON_THE_SURFACE = 0.01  # at unit area
_OFF_THE_MESH = 0.05  # likewise. A coarse quad that is split the other way is nearer than this
_FROM_Y_UP = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])

Named = dict[str, np.ndarray]  # points on one mesh
Paired = tuple[tuple[SurfacePoint, SurfacePoint], ...]


def read_pairs(path: Path, source: Mesh, target: Mesh) -> tuple[Named, Named]:
    """Meshkin's own file. A landmark may be on one mesh alone."""
    content = _json(path)
    if not (isinstance(content, dict) and content.get("format") == FORMAT):
        raise MeshkinError(f"{path} is not a {FORMAT} file. A Wrap or MeshLab file is for one mesh: say which.")
    if not isinstance(content.get("version"), int):
        raise MeshkinError(f"{path} needs a whole number for its version.")
    if content["version"] > VERSION:
        raise MeshkinError(f"{path} has format version {content['version']}, which is newer. Update Meshkin.")
    sides: tuple[Named, Named] = {}, {}
    try:
        for role, mesh, points in zip(("source", "target"), (source, target), sides, strict=True):
            if (count := content.get(f"{role}_vertex_count", len(mesh.vertices))) != len(mesh.vertices):
                raise MeshkinError(
                    f"{path} is for a {role} of {count} vertices, and {mesh.name} has {len(mesh.vertices)}."
                )
            for name, entry in _named(path, ((one.get("name"), one) for one in content["landmarks"])).items():
                if (place := entry.get(role)) is not None:
                    blend = place if isinstance(place, dict) else {"vertices": [place], "weights": [1]}
                    points[name] = _blended(mesh, blend["vertices"], blend["weights"], f"{name} of {path}")
            _check_on(mesh, points, path)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise MeshkinError(f"{path} is damaged: a landmark needs a vertex, or vertices and weights.") from error
    return sides


def read_landmarks(path: Path, source: Mesh, target: Mesh) -> Paired:
    """The landmarks of Meshkin's own file that are on both meshes."""
    return paired(path, source, target, *read_pairs(path, source, target))


def paired(path: Path, source: Mesh, target: Mesh, on_source: Named, on_target: Named) -> Paired:
    """The points of a file that have a namesake on the other mesh."""
    if not (names := [name for name in on_source if name in on_target]) and (on_source or on_target):
        raise MeshkinError(f'No landmark of {path} is on both meshes. Each needs a "source" and a "target".')
    sides = (
        surface_points(mesh, map(side.__getitem__, names)) for mesh, side in ((source, on_source), (target, on_target))
    )
    pairs = tuple(zip(*sides, strict=True))
    try:
        check_landmarks(pairs, source, target)
    except MeshkinError as error:
        raise MeshkinError(f"{path}: {error}") from error
    return pairs


def write_pairs(
    path: Path,
    source: Mesh,
    target: Mesh,
    on_source: Mapping[str, SurfacePoints],
    on_target: Mapping[str, SurfacePoints],
) -> None:
    entries = [
        {"name": name}
        | {
            role: {"vertices": side[name].corners[0].tolist(), "weights": side[name].barycentric[0].tolist()}
            for role, side in (("source", on_source), ("target", on_target))
            if name in side
        }
        for name in {**on_source, **on_target}
    ]
    counts = {"source_vertex_count": len(source.vertices), "target_vertex_count": len(target.vertices)}
    _write(path, json.dumps({"format": FORMAT, "version": VERSION, **counts, "landmarks": entries}, indent=1))


def surface_points(mesh: Mesh, points: Iterable[np.ndarray]) -> list[SurfacePoint]:
    return list(Finder(mesh.vertices, mesh.triangles).locate(np.reshape(list(points), (-1, 3))))


def read_wrap(path: Path, polygons: Polygons) -> Named:
    content, fans, points = _json(path), _fans(polygons), {}
    try:
        entries = content.items() if isinstance(content, dict) else ((None, entry) for entry in content)
        for name, (triangle, u, v) in _named(path, entries).items():
            if not (isinstance(triangle, int) and 0 <= triangle < len(fans)):
                raise MeshkinError(
                    f"Point {name} of {path} is on triangle {triangle}, which {polygons.mesh.name} lacks."
                )
            points[name] = _blended(polygons.mesh, fans[triangle].tolist(), [u, v, 1 - u - v], f"{name} of {path}")
    except (TypeError, ValueError) as error:
        raise MeshkinError(f"{path} is not a Wrap point file: each point must be [triangle, U, V].") from error
    return points


def write_wrap(path: Path, polygons: Polygons, points: Named) -> None:
    found = surface_points(Mesh(polygons.mesh.vertices, _fans(polygons)), points.values())
    entries = {name: [one.triangle, *one.barycentric[:2]] for name, one in zip(points, found, strict=True)}
    _write(path, json.dumps(entries, indent=1))


def read_picked(path: Path, mesh: Mesh, to_world: np.ndarray) -> Named:
    """MeshLab's points are in the mesh file's own axes. Those are the object's, unless its importer turned it Z up."""
    try:
        root = ElementTree.fromstring(_bytes(path))
        entries = _named(path, ((one.get("name"), one) for one in root.iter("point")))
        points = {
            name: [float(one.attrib[axis]) for axis in "xyz"]
            for name, one in entries.items()
            if one.get("active") != "0"
        }
    except (ElementTree.ParseError, KeyError, ValueError) as error:
        raise MeshkinError(f"{path} is not a MeshLab .pp file: {error}.") from error
    if root.tag != "PickedPoints" or not points or not np.isfinite(own := np.array(list(points.values()))).all():
        raise MeshkinError(f"{path} has no usable picked points.")
    choices = [turned @ to_world[:3, :3].T + to_world[:3, 3] for turned in (own, own @ _FROM_Y_UP)]
    finder = Finder(mesh.vertices, mesh.triangles)
    gaps = [np.linalg.norm(finder.project(one) - one, axis=1).max() / mesh.size() for one in choices]
    if min(gaps) > _ON_THE_SURFACE:
        raise MeshkinError(f"The points of {path} do not lie on {mesh.name}. Were they picked on the other mesh?")
    return dict(zip(points, choices[bool(gaps[0] > _ON_THE_SURFACE)], strict=True))


def write_picked(path: Path, points: Named, to_world: np.ndarray) -> None:
    root = ElementTree.Element("PickedPoints")
    for name, point in points.items():
        own = np.linalg.solve(to_world, [*point, 1])[:3].tolist()
        ElementTree.SubElement(root, "point", dict(zip("xyz", map(repr, own), strict=True)), name=name, active="1")
    ElementTree.indent(root)
    _write(path, "<!DOCTYPE PickedPoints>\n" + ElementTree.tostring(root, "unicode"))


def _named(path: Path, entries: Iterable[tuple[Any, Any]]) -> dict[str, Any]:
    """One with no name is called by its number, from 1."""
    named = {}
    for number, (name, entry) in enumerate(entries, 1):
        if number > MOST_LANDMARKS:
            raise MeshkinError(f"{path} has too many landmarks: the limit is {MOST_LANDMARKS:,}.")
        if (name := str(number if name in (None, "") else name)) in named:
            raise MeshkinError(f"{path} has two points called {name!r}. Rename one.")
        named[name] = entry
    return named


def _blended(mesh: Mesh, vertices: list[Any], weights: list[Any], whose: str) -> np.ndarray:
    shares = np.array(weights, float)
    if not all(type(vertex) is int and 0 <= vertex < len(mesh.vertices) for vertex in vertices):
        raise MeshkinError(f"Point {whose} names a vertex that {mesh.name} lacks.")
    if not (shares.min() > -1e-3 and abs(shares.sum() - 1) < 1e-3):
        raise MeshkinError(f"Point {whose} lies outside its triangle.")
    return shares @ mesh.vertices[vertices]


def _check_on(mesh: Mesh, points: Named, path: Path) -> None:
    """A vertex in no face, or a blend of vertices that share none, can be anywhere."""
    if points:
        places = np.array(list(points.values()))
        gaps = np.linalg.norm(Finder(mesh.vertices, mesh.triangles).project(places) - places, axis=1)
        if gaps.max() > _OFF_THE_MESH * mesh.size():
            raise MeshkinError(f"Point {list(points)[gaps.argmax()]} of {path} is off the surface of {mesh.name}.")


def _fans(polygons: Polygons) -> np.ndarray:
    """Wrap's triangles, which fan out from each polygon's first corner."""
    faces, corners = polygons.corner_faces, np.arange(len(polygons.corner_faces))
    first = np.searchsorted(faces, faces)
    last = corners[corners - first >= 2]
    return polygons.corner_vertices[np.column_stack([first[last], last - 1, last])]


def _json(path: Path) -> Any:
    try:
        # Some writers put a point after every number, indices too.
        return json.loads(_bytes(path), parse_float=lambda text: int(x) if (x := float(text)).is_integer() else x)
    except (ValueError, RecursionError) as error:
        raise MeshkinError(f"{path} is not valid JSON: {error}.") from error


def _bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > _LARGEST:
            raise MeshkinError(f"{path} is over {_LARGEST // 10**6} MB, which is too large for a landmark file.")
        return path.read_bytes()
    except OSError as error:
        raise MeshkinError(f"Cannot read {path}: {error.strerror}.") from error


def _write(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text + "\n", "utf-8")
