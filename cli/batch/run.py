"""Run a batch: skip what is done, hand out the rest, and keep the report true as results come in."""

import os
import signal
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ...core.errors import MeshkinError
from ...core.io.files import InUseError, write_whole
from ...core.runtime.waiting import as_completed
from ..console import one_line
from ..supervisor import Host
from ..tasks import Task
from . import executors, pool
from .ledger import Ledger, Record
from .page import POLICY, write_page
from .plan import Batch, plan_tasks
from .report import FORMAT, Report, TargetReport

_REPORTING = 0.02  # the most of a batch's time that goes on rewriting its report
_REPORT_HEAD = 1000  # bytes, within which each report says what it is
_STOP_REQUESTS = {signal.SIGTERM, getattr(signal, "SIGBREAK", signal.SIGTERM)}  # Windows' is Ctrl-Break

Say = Callable[..., None]  # a line, and whether it is an error


@dataclass(frozen=True)
class RunOptions:
    """How a batch is run, which does not change its results."""

    jobs: int
    scheduler: str
    timeout: float
    blender: str


def run_batch(batch: Batch, options: RunOptions, force: bool, say: Say) -> Report:
    ledger = Ledger(batch.folder)
    plan_tasks(batch, ledger.claims())  # a job that is refused leaves no folder behind
    with ledger.held(), _terminable():
        tasks = plan_tasks(batch, ledger.claims())
        report = Report(
            str(tasks[0].source), [_start_entry(task, None if force else ledger.current(task)) for task in tasks]
        )
        waiting = [row for row, entry in enumerate(report.entries) if entry.status == "pending"]
        if skipped := len(tasks) - len(waiting):
            say(f"Skipping {skipped} of {len(tasks)}: done and unchanged")
        bookkeeper = _Bookkeeper(tasks, ledger, report, say)
        bookkeeper.keep_other_reports()
        if waiting:
            _run_tasks(bookkeeper, waiting, options)
        bookkeeper.publish(is_last=True)
    say(f"{report.summary()}. See {batch.folder / 'report.html'}")
    return report


def _run_tasks(bookkeeper: "_Bookkeeper", waiting: list[int], options: RunOptions) -> None:
    first = bookkeeper.tasks[waiting[0]]
    run = uuid.uuid4().hex
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    jobs = min(options.jobs or cores, len(waiting))
    threads = 1 if options.scheduler else max(cores // jobs, 1) * (jobs > 1)
    context = pool.RunContext(
        run, pool.release(), Host(options.blender if first.needs_blender else None, threads), options.timeout
    )
    place = (
        executors.on_cluster(options.scheduler, run, bookkeeper.say) if options.scheduler else executors.here(jobs, run)
    )
    with place as executor:
        [checked] = as_completed([executor.submit(pool.check_source, first, context)])
        if error := _collect(checked, first.source).error:
            raise MeshkinError(error)
        try:
            for row in waiting:
                bookkeeper.keep_edits(row)
            bookkeeper.publish()
            rows = {executor.submit(pool.attempt, bookkeeper.tasks[row], context): row for row in waiting}
            for number, future in enumerate(as_completed(rows), 1):
                row = rows.pop(future)  # with its thumbnail, which would otherwise stay in memory
                bookkeeper.enter(row, _collect(future, bookkeeper.tasks[row].target), f"[{number}/{len(waiting)}]")
        except BaseException:
            with suppress(MeshkinError):
                bookkeeper.publish()
            raise


def _collect(future: Future, subject: Path) -> pool.Done:
    try:
        return future.result()
    except Exception as error:
        if future.cancelled():
            raise MeshkinError("The cluster has dropped the batch. Run it again to go on.") from error
        return pool.Done(0, error=f"The worker for {subject} failed: {error!r}.")


def _start_entry(task: Task, record: Record | None) -> TargetReport:
    """As it stands before this run has done anything."""
    entry = TargetReport(task.output.stem, str(task.target))
    if record:
        return replace(_fill_entry(entry, task, record), skipped=True)
    return replace(entry, stale=task.output.name if task.output.exists() else None)


def _fill_entry(entry: TargetReport, task: Task, record: Record) -> TargetReport:
    return replace(
        entry,
        status="doubtful" if record.doubtful else "good",
        confidence=round(record.confidence, 4),
        seconds=round(record.seconds, 2),
        output=task.output.name,
        carried=record.carried or None,
        cause=record.cause or None,
        stale=None,
    )


@dataclass
class _Bookkeeper:
    """Puts each result in the ledger, in the report and on the screen."""

    tasks: list[Task]
    ledger: Ledger
    report: Report
    say: Say
    due: float = 0  # when the report is next worth writing

    def keep_edits(self, row: int) -> None:
        for path, copy in self.ledger.keep_others_work(self.tasks[row]).items():
            self.say(f"{path} is not as a batch wrote it. It is kept as {copy}")
            if path == self.tasks[row].output:
                self.report.entries[row] = replace(self.report.entries[row], edited=self._relative(copy))

    def keep_other_reports(self) -> None:
        for name, mark in (("report.json", f'"format": "{FORMAT}"'), ("report.html", POLICY)):
            with suppress(OSError), (path := self.ledger.folder / name).open("rb") as file:
                if mark.encode() not in file.read(_REPORT_HEAD):
                    self.say(f"{path} is not a batch's report. It is kept as {self.ledger.keep(path)}")

    def enter(self, row: int, done: pool.Done, count: str) -> None:
        task = self.tasks[row]
        entry = replace(self.report.entries[row], machine=done.machine or None)
        log = self.ledger.folder / "logs" / f"{task.output.name}.log"
        with suppress(OSError, MeshkinError):  # on a full disk, the error matters more than its log
            log.unlink(missing_ok=True)
            if done.log.strip():
                log.parent.mkdir(exist_ok=True)
                write_whole(log, done.log.encode())
                entry = replace(entry, log=self._relative(log))
        for text in done.warnings:
            self.say(f"{count} {entry.name}: {text}", True)
        try:
            if not done.result:
                raise MeshkinError(done.error)
            entry = _fill_entry(entry, task, self.ledger.enter(task, done))
            self.say(f"{count} {entry.output}: {done.result.verdict}, {done.seconds:.1f} s")
        except MeshkinError as error:
            entry = replace(entry, status="failed", seconds=round(done.seconds, 2), error=one_line(error))
            self.say(f"{count} {entry.name} failed: {entry.error}", True)
        self.report.entries[row] = entry
        if time.monotonic() >= self.due:
            self.publish()

    def publish(self, is_last: bool = False) -> None:
        """A report that another program has locked stops no work. It is an error only if it stays out of date."""
        start = time.monotonic()
        folder = self.ledger.folder
        locked = None
        for write in (
            lambda: self.report.write(folder / "report.json"),
            lambda: write_page(self.report, folder / "report.html", self.ledger.thumbnail),
        ):
            try:
                write()
            except InUseError as error:
                locked = error
        if locked and is_last:
            raise MeshkinError(f"{self.report.summary()}, but the report is out of date. {locked}") from locked
        self.due = start + (time.monotonic() - start) / _REPORTING

    def _relative(self, path: Path) -> str:
        return path.relative_to(self.ledger.folder).as_posix()


@contextmanager
def _terminable() -> Iterator[None]:
    """A farm's request to stop is taken as Ctrl-C is, so that the report is brought up to date first."""
    before = {request: signal.signal(request, signal.default_int_handler) for request in _STOP_REQUESTS}
    try:
        yield
    except KeyboardInterrupt as error:
        raise MeshkinError("The batch was stopped. Run it again to go on.") from error
    finally:
        for request, handler in before.items():
            signal.signal(request, handler)
