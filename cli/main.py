"""The commands. Each imports what it needs when it runs, so that `--help` answers at once."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ..core.options.command import MatchSettings, TransferSettings
from ..core.runtime.progress import Progress
from ..core.runtime.shutdown import run_and_leave
from . import learning
from .console import DOUBTFUL, FAILED, failing, finish, one_line, reporting, use_unicode, warn
from .options import with_settings
from .paths import MAP, MESHES, SCENES, WRITABLE, check_formats, check_output

app = typer.Typer(
    help="Find which point is which on two meshes, and carry data between them.",
    epilog="Exit status: 0 good, 1 failed, 2 wrong usage, 3 written but doubtful.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

_PREVIEW_SIZE = 800


def _output(text: str) -> Any:
    return typer.Option("--output", "-o", help=text, dir_okay=False)


Source = Annotated[Path, typer.Argument(help="The mesh that has the data.", exists=True, dir_okay=False)]
Target = Annotated[Path, typer.Argument(help="The mesh that receives it.", exists=True, dir_okay=False)]
Preview = Annotated[Path | None, typer.Option(help="Draw the match in this picture (.png).", dir_okay=False)]
Blender = Annotated[
    str, typer.Option(help="Work in this installed Blender, not in bpy.", envvar="MESHKIN_BLENDER", metavar="PROGRAM")
]


@app.command()
@with_settings(MatchSettings)
def match(
    source: Source,
    target: Target,
    output: Annotated[Path, _output("The map to write (.npz).")],
    preview: Preview = None,
    *,
    given: dict[str, Any],
) -> None:
    """Find where each target vertex lies on the source. Reads OBJ, PLY, STL, OFF, glTF and VRM, without Blender."""
    from .tasks import Task, match_files

    settings = MatchSettings(**given)
    check_formats(MESHES, source, target)
    check_output(output, (MAP,), source, target, *settings.files())
    check_output(preview, (".png",))
    with reporting() as progress:
        task = Task(source, target, output, settings, **_preview_fields(preview))
        if settings.may_start_gpu():  # whose driver may take the process down
            result = _run_supervised(task, None, progress)
        else:
            found, result = match_files(task, progress)
            found.save(output)
        _draw(preview, result)
    finish(f"Wrote {output}. {result.verdict}", result.doubtful)


@app.command()
@with_settings(TransferSettings)
def transfer(
    source: Source,
    target: Target,
    output: Annotated[Path, _output("The file to write: .blend, .glb, .gltf, .fbx, .obj or USD.")],
    preview: Preview = None,
    save_map: Annotated[Path | None, typer.Option(help="Keep the match too (.npz).", dir_okay=False)] = None,
    blender: Blender = "",
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Show what Blender printed.")] = False,
    *,
    given: dict[str, Any],
) -> None:
    """Write the target with all that the source has. Reads .blend, FBX, USD and what match reads, through Blender."""
    from .tasks import Task

    with failing():
        settings = TransferSettings(**given)
    check_formats(SCENES, source, target)
    check_output(output, WRITABLE, source, target)
    check_output(save_map, (MAP,), *settings.files())
    check_output(preview, (".png",))
    task = Task(source, target, output, settings, save_map, **_preview_fields(preview))
    with reporting() as progress:
        result = _run_supervised(task, blender, progress, verbose)
        _draw(preview, result)
    finish(f"Wrote {output} with {result.carried}. {result.verdict}", result.doubtful)


@app.command()
@with_settings(TransferSettings)
def batch(
    source: Annotated[
        Path, typer.Argument(help="The mesh that has the data, or a job file (.toml).", exists=True, dir_okay=False)
    ],
    targets: Annotated[list[Path] | None, typer.Argument(help="Files, or folders of them.", readable=False)] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="The folder to fill.", file_okay=False)] = None,
    kind: Annotated[
        str,
        typer.Option(
            "--format", help="blend, glb, gltf, fbx, obj, usd, usda, usdc or usdz; npz for maps.", show_default="glb"
        ),
    ] = "",
    jobs: Annotated[int, typer.Option("--jobs", "-j", help="Targets at a time; 0 for one a core.", min=0)] = 1,
    scheduler: Annotated[str, typer.Option(help="Run on this Dask cluster.", metavar="ADDRESS")] = "",
    timeout: Annotated[float, typer.Option(help="Seconds before a target is given up; 0 for never.", min=0)] = 3600,
    force: Annotated[bool, typer.Option("--force", help="Redo the targets that are done and unchanged.")] = False,
    blender: Blender = "",
    *,
    given: dict[str, Any],
) -> None:
    """Transfer one source onto many targets, and report on each. Run again, it does only what is left."""
    from .batch.plan import FORMATS, Batch, TargetSpec, suffix_of
    from .batch.run import RunOptions, run_batch

    is_job_file = source.suffix.lower() == ".toml"
    if is_job_file == bool(targets) or not (is_job_file or output):
        raise typer.BadParameter("Give SOURCE TARGET... -o DIR, or a job file with no targets after it.")
    if kind and suffix_of(kind) not in FORMATS:
        raise typer.BadParameter(f"--format must be one of {', '.join(one[1:] for one in FORMATS)}.")
    with failing():
        if is_job_file:
            from .batch.job_file import read_job

            job = read_job(source)
        else:
            job = Batch(source, [TargetSpec(path) for path in targets or []])
        report = run_batch(
            job.override(output, kind, given), RunOptions(jobs, scheduler, timeout, blender), force, _say
        )
    counts = report.counts()
    raise typer.Exit(FAILED if counts["failed"] or counts["pending"] else DOUBTFUL if counts["doubtful"] else 0)


@app.command()
def export(
    map_file: Annotated[Path, typer.Argument(metavar="MAP", help="A map (.npz).", exists=True, dir_okay=False)],
    output: Annotated[Path, _output("The list to write (.txt or .map).")],
    first: Annotated[
        int, typer.Option(help="The first vertex's number: 0 for Python, 1 for MATLAB.", min=0, max=1)
    ] = 0,
) -> None:
    """Write a map as a plain list: for each target vertex, a line with the nearest source vertex."""
    from ..core.io.index_lists import write_indices
    from ..core.matching.correspondence import Correspondence

    check_output(output, (".txt", ".map"), map_file)
    with failing():
        write_indices(output, Correspondence.load(map_file).nearest_vertices(), first)
    finish(f"Wrote {output}", doubtful=False)


@app.command()
def evaluate(
    maps: Annotated[list[Path], typer.Argument(help="Maps (.npz), or index lists.", exists=True, dir_okay=False)],
    meshes: Annotated[
        Path | None, typer.Option(help="A folder in which to find each map's meshes.", exists=True, file_okay=False)
    ] = None,
    source: Annotated[Path | None, typer.Option(help="Or the source itself.", exists=True, dir_okay=False)] = None,
    target: Annotated[Path | None, typer.Option(help="And the target.", exists=True, dir_okay=False)] = None,
    truth: Annotated[
        Path | None,
        typer.Option(help="The folder of .vts files.", exists=True, file_okay=False, show_default="beside each mesh"),
    ] = None,
    first: Annotated[int, typer.Option(help="The first vertex's number in index lists.", min=0, max=1)] = 0,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Score maps against .vts truth: the mean geodesic miss, in hundredths of the root of the source's area."""
    from .scores import Benchmark, format_scores

    if not (meshes or (source and target)):
        raise typer.BadParameter("Give --meshes, or --source and --target.")
    check_formats(MESHES, *filter(None, (source, target)))
    with failing():
        benchmark = Benchmark(meshes, source, target, truth, first)
        typer.echo(format_scores([benchmark.score(path) for path in maps], as_json))


app.command("train")(learning.train_model)
app.command("filter")(learning.filter_map)


def _preview_fields(path: Path | None) -> dict[str, Any]:
    return {"preview": path, "picture_size": _PREVIEW_SIZE, "backs": True} if path else {}


def _run_supervised(task: Any, blender: str | None, progress: Progress, verbose: bool = False) -> Any:
    """Do the task in a worker: in a Blender, or with None in plain Python."""
    from ..core.runtime.worker.client import Call
    from .supervisor import Host, Supervisor
    from .work import prepare, task_call

    with Supervisor(Host(blender)) as supervisor:
        try:
            supervisor.run(Call(prepare, (task,)), task.source)
            result = supervisor.run(task_call(task), task.target, progress=progress)
        finally:
            typer.echo(supervisor.log() if verbose else "", nl=False, err=True)
        for text in supervisor.worker.warnings:
            warn(text)
    return result


def _draw(path: Path | None, result: Any) -> None:
    if path:
        from ..core.io.files import write_whole
        from .pictures import preview

        write_whole(path, preview(result))


def _say(line: str, is_error: bool = False) -> None:
    typer.echo(one_line(line), err=is_error)


def main() -> None:
    use_unicode()
    run_and_leave(app)
