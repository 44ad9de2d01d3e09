"""The commands for the two methods themselves: train the network, and run the filter."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from ..core.options.command import Device
from .console import finish, reporting
from .paths import MAP, MESHES, check_formats, check_output


def _file(text: str) -> Any:
    return typer.Option(help=text, exists=True, dir_okay=False)


def train_model(
    folder: Annotated[Path, typer.Argument(help="The meshes, at any depth.", exists=True, file_okay=False)],
    output: Annotated[Path, typer.Option("--output", "-o", help="The model to write.", dir_okay=False)] = Path(
        "model.npz"
    ),
    steps: Annotated[int, typer.Option(help="Pairs to learn from.", min=1)] = 1000,
    loss: Annotated[
        Literal["auto", "supervised", "sinkhorn", "siamese", "unsupervised", "spectral"],
        typer.Option(help="auto: supervised on labelled pairs, and unsupervised on the rest."),
    ] = "auto",
    labels: Annotated[
        Literal["auto", "topology", "rigs", "none"], typer.Option(help="What meshes share that says how they match.")
    ] = "auto",
    network: Annotated[Literal["meshkin", "shot"], typer.Option(help="shot: FMNet's own, as a baseline.")] = "meshkin",
    start: Annotated[Path | None, _file("Begin from this model, not the shipped one.")] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    device: Device = "auto",
    force: Annotated[bool, typer.Option("--force", help="Replace the model, if there is one already.")] = False,
    blender: Annotated[
        str, typer.Option(help="Read rigs in this installed Blender.", envvar="MESHKIN_BLENDER", metavar="PROGRAM")
    ] = "",
) -> None:
    """Fine-tune the network on your own meshes. Run again after an interruption, it carries on."""
    from ..core.training.train import FEWEST_MESHES, MOST_MESHES, train
    from .library import Folder, mesh_files

    check_output(output, (MAP,), *filter(None, [start]))
    if output.exists() and not force:
        raise typer.BadParameter(f"{output} exists already. Choose another name, or pass --force.")
    paths = mesh_files(folder)
    if not FEWEST_MESHES <= len(paths) <= MOST_MESHES:
        limits = f"{FEWEST_MESHES} to {MOST_MESHES:,}"
        raise typer.BadParameter(f"{folder} holds {len(paths):,} mesh files, and training takes from {limits}.")
    options: dict[str, Any] = {"steps": steps, "loss": loss, "labels": labels, "network": network, "start": start}
    with reporting() as progress:
        meshes = Folder(paths, labels in ("auto", "rigs"), blender)
        done = train(meshes, output, **options, seed=seed, device=device, progress=progress)
    learned = f"{len(paths) - len(done.held_back)} meshes, {done.labelled} of them labelled"
    resumed = f", carrying on from step {done.resumed_at}" * bool(done.resumed_at)
    finish(f"Wrote {output} and {done.curve} from {learned}{resumed}. {done.verdict()}", not done.best_step)


def filter_map(
    source: Annotated[Path, typer.Argument(exists=True, dir_okay=False)],
    target: Annotated[Path, typer.Argument(exists=True, dir_okay=False)],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The bijection (.npz), or an index list (.txt).", dir_okay=False)
    ],
    landmarks: Annotated[Path | None, _file("Start from these points (.json).")] = None,
    point_map: Annotated[Path | None, _file("From a map (.npz), or an index list that counts from 0.")] = None,
    functional_map: Annotated[Path | None, _file("From an .npz with C, source_basis and target_basis.")] = None,
    soft_map: Annotated[Path | None, _file("From a dense (.npy) or sparse (.npz) matrix of chances.")] = None,
    samples: Annotated[int, typer.Option(help="Points on the target.")] = 1000,
    kernel: Literal["heat", "gaussian"] = "heat",
    time: Annotated[
        list[float] | None, typer.Option(help="A round's kernel. May be repeated.", show_default="ten that shrink")
    ] = None,
    descriptors: Annotated[Path | None, _file("An .npz with source and target, a row for each vertex.")] = None,
    descriptor_weight: float = 1,
    slack: Annotated[float, typer.Option(help="The share of the source that the target lacks.")] = 0,
    seed: Annotated[int, typer.Option(help="Of the random start, where no other is given.", min=0)] = 0,
    device: Device = "auto",
) -> None:
    """Turn a few points or a rough map into a true bijection between samples, by the product manifold filter."""
    from ..core.io.index_lists import write_indices
    from ..core.io.landmark_files import read_landmarks
    from ..core.matching.pmf import bijection
    from .meshes import read_mesh_file
    from .start_files import named_arrays, read_point_map, read_soft_map

    check_formats(MESHES, source, target)
    check_output(output, (MAP, ".txt"), *filter(None, (landmarks, point_map, functional_map, soft_map, descriptors)))
    with reporting() as progress:
        files = read_mesh_file(source), read_mesh_file(target)
        meshes = files[0].mesh, files[1].mesh
        found = bijection.filter_map(
            *meshes,
            read_landmarks(landmarks, *meshes) if landmarks else None,
            point_map=read_point_map(point_map, *files) if point_map else None,
            functional_map=named_arrays(functional_map, "C", "source_basis", "target_basis"),
            soft_map=read_soft_map(soft_map) if soft_map else None,
            samples=samples,
            kernel=kernel,
            times=time or bijection.TIMES,
            descriptors=named_arrays(descriptors, "source", "target"),
            descriptor_weight=descriptor_weight,
            slack=slack,
            seed=seed,
            device=device,
            progress=progress,
        )
        if output.suffix.lower() == MAP:
            found.save(output)
        else:
            write_indices(output, found.point_map, 0)
    finish(f"Wrote {output} from {samples:,} pairs", doubtful=False)
