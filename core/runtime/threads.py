"""Share the cores out among pieces of work that do not depend on each other."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cache
from queue import SimpleQueue
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from .waiting import LONGEST_WAIT, next_item

Given = TypeVar("Given")
Made = TypeVar("Made")

_own = threading.local()
_lock, _limit = threading.Lock(), ExitStack()
_users, _cores = 0, 1


@dataclass
class _Caller:
    """The thread that first shared out the work. While it waits, it runs what its helpers hand back to it."""

    requests: SimpleQueue[tuple[Callable, Future] | None] = field(default_factory=SimpleQueue)  # None only wakes it
    has_left: bool = False

    def serve(self, futures: list[Future]) -> None:
        for future in futures:
            future.add_done_callback(lambda _: self.requests.put(None))
        while not all(future.done() for future in futures):
            if request := next_item(self.requests):
                work, answer = request
                try:
                    answer.set_result(on_calling_thread(work))
                except Exception as error:
                    answer.set_exception(error)

    def ask(self, work: Callable[[], Made]) -> Made:
        answer = Future[Made]()
        self.requests.put((work, answer))
        while not wait([answer], LONGEST_WAIT).done:
            if self.has_left:  # it was interrupted
                raise CancelledError
        return answer.result()


def cores() -> int:
    """This thread's share."""
    return getattr(_own, "cores", 1)


@contextmanager
def all_cores() -> Iterator[None]:
    """Take over the threads that BLAS would use, as its matrices here are too small to keep them busy.

    So `OMP_NUM_THREADS` limits Meshkin too. BLAS has them back when the last of any concurrent blocks ends.
    """
    global _users, _cores
    with _lock:
        if not _users:
            _cores = max((one.num_threads for one in _blas().lib_controllers), default=_cores_without_blas())
            _limit.enter_context(_blas().limit(limits=1))
        _users += 1
    before, _own.cores = cores(), _cores
    try:
        yield
    finally:
        _own.cores = before
        with _lock:
            _users -= 1
            if not _users:
                _limit.close()


def each(work: Callable[[Given], Made], items: Iterable[Given]) -> list[Made]:
    """As `map`, on as many threads as this one has cores."""
    items = list(items)
    if (count := min(cores(), len(items))) < 2:
        return [work(item) for item in items]
    is_helper = hasattr(_own, "caller")
    caller = _own.caller if is_helper else _Caller()
    pool = ThreadPoolExecutor(count, initializer=_become_helper, initargs=(caller, cores() // count))
    try:
        futures = [pool.submit(work, item) for item in items]
        if not is_helper:
            caller.serve(futures)
        return [future.result() for future in futures]
    finally:
        if not is_helper:
            caller.has_left = True
        pool.shutdown(cancel_futures=True)


def together(*works: Callable[[], Made]) -> list[Made]:
    return each(lambda work: work(), works)


def on_calling_thread(work: Callable[[], Made]) -> Made:
    """Do all of the work on the thread that called Meshkin, even if this is one of its helpers."""
    if hasattr(_own, "caller"):
        return _own.caller.ask(work)
    before, _own.cores = cores(), 1
    try:
        return work()
    finally:
        _own.cores = before


def _become_helper(caller: _Caller, share: int) -> None:
    _own.caller, _own.cores = caller, share


def _cores_without_blas() -> int:
    """Apple's Accelerate cannot be asked how many threads it has."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return int(limit) if limit.isdecimal() and int(limit) else os.cpu_count() or 1


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
