"""How every finding stands in one checkout, which is what the map and the search both count."""

from collections.abc import Mapping
from operator import attrgetter
from typing import NamedTuple

from learnd_daemon.changes.branches import elsewhere
from learnd_daemon.model import reasons
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.states import HELD, SHOWN, State
from learnd_daemon.workspaces.checkout import Checkout

ELSEWHERE = "elsewhere"
"""Stands in for the state of a stale finding about another branch's code: it needs no work here."""
HELD_HERE = tuple(state.word for state in HELD)
STANDINGS = (*(state.word for state in SHOWN), ELSEWHERE)


class Picture(NamedTuple):
    """A checkout whose findings have all just been judged."""

    checkout: Checkout
    places: Mapping[Finding, str]
    """The findings that are `ELSEWHERE`, each with its branch or checkout if that is known."""

    def standing(self, finding: Finding) -> str:
        """One of `STANDINGS`."""
        return ELSEWHERE if finding in self.places else self.checkout.index.state(finding).word

    def reason(self, finding: Finding) -> str:
        """Why it is not current, in one line for a person."""
        if finding in self.places:
            return reasons.elsewhere(self.places[finding])
        judge, state = self.checkout.judge, self.checkout.index.state(finding)
        return reasons.short(judge, finding, state, name=lambda other: f"“{other.claim.topic}”")

    def urgency(self, finding: Finding) -> tuple[bool, int]:
        """Of a held finding: whether its deciding lines changed, and how often agents missed it."""
        is_suspect = bool(reasons.deciding_changed(self.checkout.judge, finding))
        return is_suspect, self.checkout.workspace.usage.of(finding).missed

    def cited_in(self, folder: str) -> list[str]:
        """The cited paths at or under `folder`, which may be a file, or "" for the root."""
        inside = f"{folder}/" if folder else ""
        return [p for p in self.checkout.ledger.by_path if p == folder or p.startswith(inside)]

    def findings_in(self, folder: str) -> list[Finding]:
        """Those that cite something there, newest first."""
        ledger = self.checkout.ledger
        findings = ledger.citing(self.cited_in(folder)) if folder else ledger.findings
        return sorted(
            (each for each in findings if each.listed), key=attrgetter("slot"), reverse=True
        )


async def take(checkout: Checkout) -> Picture:
    await checkout.sweep()
    stale = checkout.index.findings_in([State.STALE])
    return Picture(checkout, await elsewhere.among(checkout, stale))
