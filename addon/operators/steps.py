"""The steps of a match and of a transfer, for operators to run. The match is kept on the target."""

import base64
from collections.abc import Generator
from typing import Any

from ...core.matching.correspondence import Correspondence
from ...core.options.transfer import Choices
from ...core.request import Request
from ...core.runtime.worker.client import Call
from ...core.transfer.job import carry
from ..scene.linking import is_linked
from ..scene.stored import largest, steering_digest, store_of, topology_digests, writable_store
from ..scene.subjects import read_subjects
from ..scene.transaction import all_or_nothing
from ..transfer.plan import TransferPlan
from ..transfer.write import transfer, write
from ..ui.pairing import Pairing
from .jobs import device_call

Match = tuple[Request, Correspondence]


def run_match(pairing: Pairing) -> Generator[Call | None, Any, Match]:
    (request, found), facts = yield from _find_match(pairing)
    _store_match(pairing, facts)
    return request, found


def run_transfer(
    pairing: Pairing, choices: Choices, is_here: bool
) -> Generator[Call | None, Any, tuple[str, Correspondence]]:
    """What was written, and the match. That is kept only afterwards, so that a failure leaves nothing behind."""
    (request, found), facts = yield from _find_match(pairing)
    written = yield from _write(pairing, request, found, choices, is_here)
    _store_match(pairing, facts)
    return written, found


def _find_match(pairing: Pairing) -> Generator[Call | None, Any, tuple[Match, dict[str, Any]]]:
    """The stored match if nothing that decides it has changed, and otherwise a new one; and what to store of it."""
    sources, targets = pairing.objects()
    with read_subjects(sources, targets) as subjects:
        yield None
        request = pairing.request(subjects)
    facts: dict[str, Any] = {
        "source": pairing.source,
        "request": request.digest(),
        "topologies": topology_digests(sources + targets),
    }
    facts["steering"] = steering_digest(sources + targets, pairing.choices)
    if (store := store_of(largest(targets))) and store.request == facts["request"]:
        data = base64.b64decode(store.match)
    else:
        data = yield device_call(Request.packed, request)
    found = Correspondence.load(data)
    return (request, found), facts | {
        "match": base64.b64encode(data).decode(),
        "verdict": found.verdict(),
        "doubtful": found.doubtful,
    }


def _store_match(pairing: Pairing, facts: dict[str, Any]) -> None:
    if not is_linked(item := largest(pairing.objects()[1])):
        store = writable_store(item)
        for name, value in facts.items():
            setattr(store, name, value)


def _write(
    pairing: Pairing, request: Request, found: Correspondence, choices: Choices, is_here: bool
) -> Generator[Call | None, Any, str]:
    back = (yield device_call(Request.matched, request.reversed())) if choices.shape == "RETOPOLOGY" else None
    if is_here or choices.cut_seams:  # cutting changes the mesh that the rest is computed on
        with pairing.unchanged(request) as subjects:
            return transfer(found, subjects, choices, back).words()
    yield None
    with pairing.unchanged(request) as subjects:
        plan = TransferPlan(found, subjects, choices)
        yield from plan.read_in_steps()
        job, outline = plan.job, plan.outline()
    carried = yield Call(carry, (job,))
    with pairing.unchanged(request) as subjects, all_or_nothing(subjects.target) as changes:
        # Read again: an undo while the worker ran would have freed all the Blender data that the first plan held.
        plan = TransferPlan(found, subjects, choices).read()
        if plan.outline() != outline:
            raise pairing.changed()
        return write(plan, carried, back, changes).words()
