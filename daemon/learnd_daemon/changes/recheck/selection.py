"""Chooses the held findings that a recheck shows, and their order."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from learnd_daemon.changes.branches import elsewhere
from learnd_daemon.model import reasons
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.states import HELD
from learnd_daemon.workspaces.checkout import Checkout


class Worklist(NamedTuple):
    """The findings of one recheck."""

    findings: list[Finding]
    elsewhere: int
    """How many stale findings were left out as another branch's."""


async def to_recheck(checkout: Checkout, among: Iterable[Finding] | None = None) -> Worklist:
    """Those that can be judged in this checkout, in the order of `among`."""
    await checkout.sweep()
    if among is None:
        among = checkout.index.findings_in(HELD)
    held = [
        finding
        for finding in dict.fromkeys(among)
        if checkout.index.state(finding).held
        and not reasons.is_outside_sparse(checkout.judge, finding)
    ]
    foreign = await elsewhere.among(checkout, held)
    return Worklist([finding for finding in held if finding not in foreign], len(foreign))


def in_reading_order(checkout: Checkout, findings: list[Finding]) -> list[Finding]:
    """Those whose deciding lines changed come first, since nearly all false ones are among them.

    Then findings keep together by the file that holds them, and the most used files lead. One that
    cites a whole file waits for the others, which then each come straight after their own changes.
    """
    judge, usage = checkout.judge, checkout.workspace.usage
    changed = {finding: judge.changed(judge.evidence(finding)) for finding in findings}
    uses, held = Counter[str](), Counter[str]()
    for finding, sources in changed.items():
        use = usage.of(finding)
        for path in {source.path for source in sources}:
            uses[path] += use.given + use.missed
            held[path] += 1

    def rank(finding: Finding) -> tuple[object, ...]:
        places = ((-uses[s.path], -held[s.path], s.path, s.lines or ()) for s in changed[finding])
        cites_whole_file = any(not (s.symbol or s.search) for s in changed[finding])
        place = min(places, default=(0, 0, "", ()))
        return not reasons.deciding_changed(judge, finding), cites_whole_file, place

    return sorted(findings, key=rank)
