"""Progress bars, error messages and exit statuses."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer

from ..core.errors import MeshkinError
from ..core.progress import Progress

if TYPE_CHECKING:
    from ..core.correspondence import Correspondence

FAILED, DOUBTFUL = 1, 3


@contextmanager
def reporting() -> Iterator[Progress]:
    """A progress bar where standard error is a terminal. A user's error ends the command with its message."""
    from rich import progress as bars
    from rich.console import Console

    console = Console(stderr=True)
    columns = bars.TextColumn("{task.description:<22}"), bars.BarColumn(), bars.TimeElapsedColumn()
    try:
        with bars.Progress(
            *columns, console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal
        ) as bar:
            task = bar.add_task("Starting", total=1)
            yield lambda done, doing: bar.update(task, completed=done, description=doing, refresh=True)
    except MeshkinError as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(FAILED) from error


def finish(outcome: str, found: "Correspondence") -> None:
    typer.echo(f"{outcome}. {found.verdict()}")
    raise typer.Exit(DOUBTFUL if found.doubtful else 0)
