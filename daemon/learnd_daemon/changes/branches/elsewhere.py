"""Tells a finding about another branch's code from one whose code has changed here.

Both are stale. But the first describes work that has not arrived in this checkout, so nobody here
should confirm or correct it. That takes two things: the recorded code is nowhere in this
checkout's history, and something says that it comes from outside. Where git cannot tell, as in a
shallow clone, the finding counts as ours. Nothing that is delivered depends on the answer.
"""

import asyncio
from collections.abc import Iterable

from learnd_daemon.changes.branches.places import Case, Places
from learnd_daemon.model.events import Evidence
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.states import State
from learnd_daemon.workspaces.checkout import Checkout


class _Latest:
    """The answers for a checkout's refs as they last were."""

    places: Places | None = None


async def among(
    checkout: Checkout, findings: Iterable[Finding], in_a_hurry: bool = False
) -> dict[Finding, str]:
    """Those of `findings` that are stale because they describe another branch's code.

    Each comes with that branch or checkout, or with "" if this machine does not know it. A caller
    may give up waiting: the work goes on, and is kept for the next call. One `in_a_hurry` gets a
    TimeoutError rather than a place in a queue: after a branch switch, every query would join it.
    """
    stale = [finding for finding in findings if checkout.index.state(finding) is State.STALE]
    if not (stale and checkout.entry.object_format):
        return {}
    others = checkout.siblings()
    cases = {f: [_case(checkout, others, e) for e in checkout.judge.surviving(f)] for f in stale}
    latest = checkout.part(_Latest)
    places = latest.places
    if places is None or not await places.is_current():
        places = latest.places = Places(checkout.entry.root, checkout.parser)
    if new := [case for some in cases.values() for case in some if case.key not in places.by_case]:
        if in_a_hurry and places.is_busy():
            raise TimeoutError
        await asyncio.shield(places.decide(new))
    answers = {f: [places.by_case[case.key] for case in some] for f, some in cases.items()}
    return {f: next(filter(None, some), "") for f, some in answers.items() if None not in some}


def _case(checkout: Checkout, others: list[Checkout], evidence: Evidence) -> Case:
    judge = checkout.judge
    files = (source for source in judge.changed(evidence) if not source.search)
    changed = [judge.reading(source.path).renewed(source) for source in files]
    matching = (other.entry.root for other in others if other.judge.matches(evidence))
    by_teammate = evidence.author not in checkout.ledger.own_names
    return Case(evidence, changed, by_teammate, next(matching, ""))
