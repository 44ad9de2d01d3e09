"""The commands. Each imports what it needs when it runs, so that `--help` answers at once."""

from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, Literal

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
LandmarkFile = Annotated[Path | None, typer.Option(help="A landmark file (.json).", exists=True, dir_okay=False)]
Mirrored = Annotated[bool, typer.Option("--mirrored", help="Match the target's left with the source's right.")]
Symmetry = Annotated[bool, typer.Option(help="Make left and right agree, where both meshes are symmetric.")]
Device = Annotated[Literal["auto", "cpu", "cuda"], typer.Option(help="Where the dense stages run.")]


@app.command()
def match(
    source: Source,
    target: Target,
    output: Annotated[Path, typer.Option("--output", "-o", help="The map to write (.npz).", dir_okay=False)],
    landmarks: LandmarkFile = None,
    mirrored: Mirrored = False,
    symmetry: Symmetry = True,
    device: Device = "auto",
) -> None:
    """Find where each target vertex lies on the source. Reads OBJ, PLY, STL, OFF and glTF, without Blender."""
    from ..core import pipeline
    from ..core.landmark_files import read_landmarks
    from .meshes import READABLE, read_mesh

    check_formats(READABLE, source, target)
    check_output(output, (".npz",), source, target)
    with reporting() as progress:
        meshes = read_mesh(source), read_mesh(target)
        pairs = read_landmarks(landmarks, *meshes) if landmarks else None
        found = pipeline.match(*meshes, pairs, device, progress, symmetry=symmetry, mirrored=mirrored or None)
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
    groups: Annotated[str, typer.Option(help="Only these groups: names with commas between, * for any letters.")] = "",
    mask: Annotated[str, typer.Option(help="Write weights and keys only within this group of the target.")] = "",
    selected_only: Annotated[bool, typer.Option("--selected-only", help="Only to the selected vertices.")] = False,
    mix: Annotated[float, typer.Option(help="The new weights' share against the old.", min=0, max=1)] = 1,
    influences: Annotated[int, typer.Option(help="The most bones on a vertex; 0 as in the source.", min=0)] = 0,
    rig: Annotated[bool, typer.Option(help="Fit a copy of the armature, and bind it. Needs the vertex groups.")] = True,
    armature: Annotated[str, typer.Option(help="Bind to this armature of the target's file, not to a copy.")] = "",
    actions: Annotated[bool, typer.Option(help="Give the rig retargeted copies of the actions.")] = True,
    rest_pose: Annotated[
        bool, typer.Option("--rest-pose", help="Bend the target into the source's rest pose.")
    ] = False,
    uvs: Annotated[bool, typer.Option(help="Carry UV maps, and materials if the target has none.")] = True,
    cut_seams: Annotated[bool, typer.Option("--cut-seams", help="Cut the target's faces along the UV seams.")] = False,
    textures: Annotated[
        Literal["auto", "always", "never"],
        typer.Option(help="Resample images into the target's UVs; auto: if it has UVs and no look of its own."),
    ] = "auto",
    texture_size: Annotated[int, typer.Option(help="Of new images; 0 to keep their detail.", min=0, max=16384)] = 0,
    shape_keys: Annotated[bool, typer.Option(help="Carry shape keys and their drivers.")] = True,
    attributes: Annotated[bool, typer.Option(help="Carry colours, creases, custom normals and the like.")] = True,
    shape: Annotated[
        Literal["none", "wrap", "retopology"],
        typer.Option(help="wrap: the target in the source's shape. retopology: the source in the target's."),
    ] = "none",
    shape_as: Annotated[Literal["key", "object"], typer.Option(help="How that shape is kept.")] = "key",
    garment: Annotated[
        bool | None, typer.Option(help="Whether the target is worn over the source.", show_default="recognised")
    ] = None,
    posed: Annotated[bool, typer.Option("--posed", help="Match the source as it is posed, not at rest.")] = False,
    landmarks: LandmarkFile = None,
    mirrored: Mirrored = False,
    symmetry: Symmetry = True,
    device: Device = "auto",
) -> None:
    """Write the target with all that the source has. Reads .blend, glTF, FBX, OBJ, PLY and STL, through Blender."""
    given: dict[str, Any] = locals() | {
        "textures": textures.upper(),
        "shape": shape.upper(),
        "shape_as": shape_as.upper(),
    }
    from .blender import quiet_blender

    with reporting() as progress, quiet_blender():
        from ..addon import files, registry
        from ..addon.landmarks import paired_landmarks
        from ..addon.subjects import read_subjects
        from ..addon.transfer import transfer
        from ..core.landmark_files import read_landmarks
        from ..core.progress import within
        from ..core.transfer.choices import Choices

        choices = Choices(**{field.name: given[field.name] for field in fields(Choices)})
        check_formats(files.READABLE, source, target)
        check_output(output, files.WRITABLE, source, target)
        progress(0, "Opening the files")
        registry.register()  # for the landmarks that .blend files hold
        with files.open_pair(source, target) as objects, read_subjects(*objects) as subjects:
            meshes = subjects.source.mesh, subjects.seen.mesh
            pairs = (
                read_landmarks(landmarks, *meshes) if landmarks else paired_landmarks(subjects.source, subjects.seen)
            )
            request = subjects.request(
                posed, landmarks=pairs, symmetry=symmetry, mirrored=mirrored or None, garment=garment
            )
            found = request.matched(device, within(progress, 0.1, 0.5))
            back = request.reversed().matched(device) if choices.shape == "RETOPOLOGY" else None
            written = transfer(found, subjects, choices, back, within(progress, 0.5, 0.9))
        progress(0.9, "Saving")
        files.save_scene(output)
    finish(f"Wrote {output} with {written}", found)


def main() -> None:
    run_and_leave(app)
