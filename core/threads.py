"""Share the cores out among pieces of work that do not depend on each other."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Given = TypeVar("Given")
Made = TypeVar("Made")

_own = threading.local()
_lock, _limit = threading.Lock(), ExitStack()
_users, _cores = 0, 1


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
            _cores = max((one.num_threads for one in _blas().lib_controllers), default=os.cpu_count() or 1)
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
    with ThreadPoolExecutor(count, initializer=setattr, initargs=(_own, "cores", cores() // count)) as pool:
        return list(pool.map(work, items))


def together(*works: Callable[[], Made]) -> list[Made]:
    return each(lambda work: work(), works)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
