"""`report.html`: one file with every target's thumbnail, worst first. It has no scripts and loads nothing."""

import base64
from collections.abc import Callable, Iterator
from contextlib import suppress
from html import escape
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote

from ...core.checks.preview import CAPTIONS
from ...core.io.files import replacing
from .report import STATUSES, Report, TargetReport

POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def write_page(report: Report, path: Path, thumbnail: Callable[[str], Path]) -> None:
    """A card at a time, so that the thumbnails are never all in memory."""
    with (
        replacing(path, is_watched=True) as scratch,
        scratch.open("w", encoding="utf-8", errors="backslashreplace") as file,
    ):
        file.writelines(_page(report, thumbnail))


def _page(report: Report, thumbnail: Callable[[str], Path]) -> Iterator[str]:
    counts, name = report.counts(), escape(Path(report.source).name)
    chips = "".join(f'<span class="chip {one}">{counts[one]} {one}</span>' for one in STATUSES if counts[one])
    unfinished = "<p>This batch has not finished. If it has stopped, run it again to go on.</p>" * bool(
        counts["pending"]
    )
    yield f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<title>{name}: {report.summary()}</title>
<style>{files(__package__).joinpath("page.css").read_text("utf-8")}</style>
<header>
<h1>{name} onto {len(report.entries):,} target{"s" * (len(report.entries) > 1)}</h1>
<p>{chips}</p>{unfinished}
<p class="note">Started {report.started}. Worst first. Each picture has the source, the target in the colours of the
places that it was matched with, and the confidence, from blue for sure to red for unsure.</p>
</header>
<main>
"""
    for entry in report.worst_first():
        yield _card(entry, thumbnail)
    yield "</main>\n</html>\n"


def _card(entry: TargetReport, thumbnail: Callable[[str], Path]) -> str:
    top = f'<p class="blank">{escape(entry.error or "Not done yet")}</p>'
    if entry.output:
        top = '<p class="blank">No picture</p>'
        with suppress(OSError):
            data = base64.b64encode(thumbnail(entry.output).read_bytes()).decode()
            top = f'<img src="data:image/jpeg;base64,{data}" alt="{escape(entry.name)}: {"; ".join(CAPTIONS)}">'
    verdict = entry.status if entry.confidence is None else f"{entry.status} {entry.confidence:.0%}"
    facts = [
        entry.output and _link(entry.output),
        entry.seconds is not None and f"{entry.seconds:.1f} s{', in an earlier run' * entry.skipped}",
        entry.log and _link(entry.log),
        entry.stale and f"{_link(entry.stale)} is an earlier run's",
        entry.edited and f"edits kept in {_link(entry.edited)}",
    ]
    return f"""<article class="{entry.status}">{top}
<h2><span>{escape(entry.name)}</span><span class="chip {entry.status}">{verdict}</span></h2>
<p>{" · ".join(fact for fact in facts if fact)}</p>
<p>{escape(entry.cause or "")}</p>
<p class="note">{escape(entry.carried or "")}</p>
<p class="note">{escape(entry.target)}</p>
</article>
"""


def _link(name: str) -> str:
    return f'<a href="./{quote(name, errors="surrogateescape")}">{escape(name)}</a>'
