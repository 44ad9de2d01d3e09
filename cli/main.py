"""The commands. Each imports what it needs when it runs, so that `--help` answers at once."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from .console import finish, reporting
from .paths import check_formats, check_output
from .shutdown import run_and_leave

app = typer.Typer(
    help="Find which point is which on two meshes, and carry data between them.",
    epilog="Exit status: 0 good, 1 failed, 2 wrong usage, 3 written but doubtful.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

Source = Annotated[Path, typer.Argument(help="The mesh that has the data.", exists=True, dir_okay=False)]
Target = Annotated[Path, typer.Argument(help="The mesh that receives it.", exists=True, dir_okay=False)]
Device = Annotated[Literal["auto", "cpu", "cuda"], typer.Option(help="Where the dense stages run.")]


@app.command()
def match(
    source: Source,
    target: Target,
    output: Annotated[Path, typer.Option("--output", "-o", help="The map to write (.npz).", dir_okay=False)],
    device: Device = "auto",
) -> None:
    """Find where each target vertex lies on the source. Reads OBJ, PLY, STL, OFF and glTF, without Blender."""
    from ..core import pipeline
    from .meshes import READABLE, read_mesh

    check_formats(READABLE, source, target)
    check_output(output, (".npz",), source, target)
    with reporting() as progress:
        found = pipeline.match(read_mesh(source), read_mesh(target), device=device, progress=progress)
        found.save(output)
    finish(f"Wrote {output}", found)


@app.command()
def transfer(
    source: Source,
    target: Target,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The file to write: .blend, .glb or .fbx.", dir_okay=False)
    ],
    vertex_groups: Annotated[bool, typer.Option(help="Carry weights and masks.")] = True,
    rig: Annotated[bool, typer.Option(help="Fit a copy of the armature, and bind it. Needs the vertex groups.")] = True,
    uvs: Annotated[bool, typer.Option(help="Carry UV maps, and materials if the target has none.")] = True,
    shape_keys: Annotated[bool, typer.Option(help="Carry shape keys.")] = True,
    device: Device = "auto",
) -> None:
    """Write the target with all that the source has. Reads .blend, glTF, FBX, OBJ, PLY and STL, through Blender."""
    from .blender import quiet_blender

    with reporting() as progress, quiet_blender():
        from ..addon import files
        from ..addon.character import read_character
        from ..addon.transfer import Choices, transfer
        from ..core import pipeline
        from ..core.progress import within

        check_formats(files.READABLE, source, target)
        check_output(output, files.WRITABLE, source, target)
        progress(0, "Opening the files")
        with files.open_pair(source, target) as objects:
            giver, receiver = map(read_character, objects)
            found = pipeline.match(giver.mesh, receiver.mesh, device=device, progress=within(progress, 0.15, 0.7))
            choices = Choices(vertex_groups, rig, uvs, shape_keys)
            written = transfer(found, giver, receiver, choices, within(progress, 0.7, 0.9))
        progress(0.9, "Saving")
        files.save_scene(output)
    finish(f"Wrote {output} with {written}", found)


def main() -> None:
    run_and_leave(app)
