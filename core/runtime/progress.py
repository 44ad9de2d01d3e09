"""The one callback through which long work reports, and can be cancelled."""

from collections.abc import Callable

# Called with the share done, 0 to 1, and what is starting now. An exception that it raises cancels the work.
Progress = Callable[[float, str], None]


def silent(done: float, doing: str) -> None:
    """Report to nobody."""


def within(progress: Progress, start: float, end: float) -> Progress:
    """A callback for one stretch of a longer job."""
    return lambda done, doing: progress(start + done * (end - start), doing)
