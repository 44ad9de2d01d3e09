"""Where a batch's attempts run: in threads of this process, or on a Dask cluster."""

import importlib.util
import logging
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager, suppress

from ...core.errors import MeshkinError
from . import pool


@contextmanager
def here(jobs: int, run: str) -> Iterator[Executor]:
    threads = ThreadPoolExecutor(jobs)
    try:
        yield threads
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        pool.close(run)
        threads.shutdown()


@contextmanager
def on_cluster(address: str, run: str, say: Callable[[str], None]) -> Iterator[Executor]:
    """Dask gives the task of a worker that dies to another, and fails one that keeps killing its workers."""
    if importlib.util.find_spec("distributed") is None:
        raise MeshkinError("--scheduler needs Dask. Install Meshkin with its dask extra.")
    from distributed import Client
    from distributed.comm import get_address_host_port

    for name in ("distributed", "distributed.client"):  # what they log comes with tracebacks, and is raised too
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        get_address_host_port(address)  # a client with a malformed one hangs as it closes
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise MeshkinError(f"Cannot reach a Dask scheduler at {address}: {error}.") from error
    try:
        if not client.nthreads():
            say(f"Waiting for workers to join {address}")
        yield client.get_executor(pure=False)
    finally:
        with suppress(Exception):  # the scheduler may be what has gone
            client.run(pool.close, run, on_error="ignore", callback_timeout=10)
        with suppress(Exception):
            client.close(timeout=10)
