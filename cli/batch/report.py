"""`report.json`: what became of each target."""

import json
from collections import Counter
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from ...core.io.files import replacing
from .pool import release

FORMAT, VERSION = "meshkin report", 1
Status = Literal["failed", "pending", "doubtful", "good"]
STATUSES: tuple[Status, ...] = ("failed", "pending", "doubtful", "good")  # worst first


@dataclass(frozen=True)
class TargetReport:
    """`target` is an absolute path, and the other files are relative to the report's folder."""

    name: str
    target: str
    status: Status = "pending"
    confidence: float | None = None
    seconds: float | None = None
    error: str | None = None
    output: str | None = None
    carried: str | None = None
    skipped: bool = False  # done by an earlier run, whose figures these are
    stale: str | None = None  # an earlier run's output, which this run could not replace
    edited: str | None = None  # where the output was copied to before it was replaced, as it had been changed
    log: str | None = None
    machine: str | None = None
    cause: str | None = None  # of a doubtful verdict


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@dataclass
class Report:
    source: str
    entries: list[TargetReport]
    started: str = field(default_factory=_now)

    def counts(self) -> dict[str, int]:
        counted = Counter(entry.status for entry in self.entries)
        return {status: counted[status] for status in reversed(STATUSES)}

    def summary(self) -> str:
        return ", ".join(f"{count} {status}" for status, count in self.counts().items() if count)

    def worst_first(self) -> list[TargetReport]:
        return sorted(self.entries, key=lambda entry: (STATUSES.index(entry.status), entry.confidence or 0))

    def write(self, path: Path) -> None:
        content = {
            "format": FORMAT,
            "version": VERSION,
            "release": release(),
            "source": self.source,
            "started": self.started,
            "updated": _now(),
            "complete": not self.counts()["pending"],
            "counts": self.counts(),
            "targets": list(map(asdict, self.entries)),
        }
        # A name that is not Unicode has lone surrogates, which this writes as JSON's own escapes.
        data = json.dumps(content, indent=1, ensure_ascii=False).encode(errors="backslashreplace") + b"\n"
        with replacing(path, is_watched=True) as scratch:
            scratch.write_bytes(data)
