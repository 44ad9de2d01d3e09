"""Progress bars, error messages and exit statuses."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from ..core.errors import MeshkinError, device_warnings
from ..core.runtime.progress import Progress, silent

FAILED, DOUBTFUL = 1, 3


def use_unicode() -> None:
    """Files and pipes get UTF-8. On Windows they would get the code page, which cannot hold every file's name."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")


def one_line(text: object) -> str:
    """File names and parsers' messages can hold line breaks and terminal codes."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(text).strip())


def warn(text: str) -> None:
    typer.echo(f"Warning: {one_line(text)}", err=True)


@contextmanager
def failing() -> Iterator[None]:
    """A user's error ends the command with its message."""
    try:
        yield
    except (MeshkinError, OSError) as error:
        typer.echo(f"Error: {one_line(error)}", err=True)
        raise typer.Exit(FAILED) from error


@contextmanager
def reporting() -> Iterator[Progress]:
    """As `failing`, with a progress bar where standard error is a terminal."""
    from rich import progress as bars
    from rich.console import Console

    with failing(), device_warnings(warn):
        if not (console := Console(stderr=True)).is_terminal:
            yield silent
            return
        columns = bars.TextColumn("{task.description:<22}"), bars.BarColumn(), bars.TimeElapsedColumn()
        with bars.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
            task = bar.add_task("Starting", total=1)
            yield lambda done, doing: bar.update(task, completed=done, description=doing, refresh=True)


def finish(outcome: str, doubtful: bool) -> None:
    typer.echo(one_line(outcome))
    raise typer.Exit(DOUBTFUL if doubtful else 0)
