"""Refuse unusable paths before any work is done."""

from pathlib import Path

import typer


def check_formats(suffixes: tuple[str, ...], *paths: Path) -> None:
    for path in paths:
        if path.suffix.lower() not in suffixes:
            raise typer.BadParameter(f"{path} must end in {', '.join(suffixes)}.")


def check_output(output: Path, suffixes: tuple[str, ...], *inputs: Path) -> None:
    check_formats(suffixes, output)
    if not output.parent.is_dir():
        raise typer.BadParameter(f"There is no folder {output.parent} to write {output.name} in.")
    if output.exists() and any(output.samefile(path) for path in inputs):
        raise typer.BadParameter(f"{output} is one of the inputs, which are never overwritten. Choose another name.")
