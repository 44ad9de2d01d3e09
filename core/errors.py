"""The one family of errors that users see, and the one warning."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


class MeshkinError(Exception):
    """Something the user can put right. The message names the thing and the cure."""


class DeviceWarning(RuntimeWarning):
    """A GPU has failed, and the CPU is doing its work."""


@contextmanager
def device_warnings(say: Callable[[str], object]) -> Iterator[None]:
    """Say each `DeviceWarning` as a sentence. Other warnings are shown as Python shows them."""
    with warnings.catch_warnings():
        show_as_usual = warnings.showwarning

        def show(message: Any, category: type[Warning], *place: Any, **more: Any) -> None:
            if issubclass(category, DeviceWarning):
                say(str(message))
            else:
                show_as_usual(message, category, *place, **more)

        warnings.simplefilter("always", DeviceWarning)
        warnings.showwarning = show
        yield
