"""The formats, and refusing unusable paths before any work is done."""

from pathlib import Path

import typer

from ..core.io.files import is_read_only

GLTF = (".glb", ".gltf", ".vrm")
MESHES = (".obj", ".ply", ".stl", ".off", *GLTF)  # read without Blender
_NEEDING_BLENDER = (".blend", ".fbx", ".usd", ".usda", ".usdc", ".usdz")
SCENES = (*_NEEDING_BLENDER, *MESHES)
WRITABLE = (".glb", ".gltf", ".obj", *_NEEDING_BLENDER)
MAP = ".npz"


def wrong_format(path: Path, suffixes: tuple[str, ...]) -> str | None:
    return None if path.suffix.lower() in suffixes else f"{path} must end in {', '.join(suffixes)}."


def check_formats(suffixes: tuple[str, ...], *paths: Path) -> None:
    for path in paths:
        if problem := wrong_format(path, suffixes):
            raise typer.BadParameter(problem)


def check_output(output: Path | None, suffixes: tuple[str, ...], *inputs: Path) -> None:
    if output is None:
        return
    check_formats(suffixes, output)
    if not output.parent.is_dir():
        raise typer.BadParameter(f"There is no folder {output.parent} to write {output.name} in.")
    if output.exists() and any(output.samefile(path) for path in inputs):
        raise typer.BadParameter(f"{output} is one of the inputs, which are never overwritten. Choose another name.")
    if is_read_only(output):
        raise typer.BadParameter(f"{output} is read-only. Choose another name, or make it writable.")
