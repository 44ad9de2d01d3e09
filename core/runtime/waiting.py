"""Waits that Ctrl-C can interrupt. On Windows, Python handles a signal only once a wait for a lock has ended."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import TypeVar

Item = TypeVar("Item")

LONGEST_WAIT = 0.1  # seconds, which is how late Ctrl-C may be


def next_item(queue: SimpleQueue[Item]) -> Item:
    while True:
        with suppress(Empty):
            return queue.get(timeout=LONGEST_WAIT)


def as_completed(futures: Iterable[Future]) -> Iterator[Future]:
    """As the standard library's. It keeps no hold on a future that it has yielded."""
    completed, count = SimpleQueue[Future](), 0
    for future in futures:
        future.add_done_callback(completed.put)
        count += 1
    return (next_item(completed) for _ in range(count))
