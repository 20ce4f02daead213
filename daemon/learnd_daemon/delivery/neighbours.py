"""Finds a new finding's likely duplicates and rivals.

Words cannot tell agreement from contradiction, but the agent that has just read the code can. It
stops reading a list that is mostly noise, so findings that are merely nearby are left out.
"""

from typing import NamedTuple

from learnd_daemon.freshness.gate import Gate
from learnd_daemon.index.ranking import Ranking
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.states import State
from learnd_daemon.workspaces.checkout import Checkout

_MOST = 3
_CONSIDERED = 8
# How alike two findings must be. It takes more if they cite no file in common, or if both are
# long: long findings on neighbouring code share many words without saying the same thing.
_ALIKE, _VERY_ALIKE = 0.35, 0.45
_LONG_CHARS = 400


class Neighbour(NamedTuple):
    """A finding that the author of another is asked to compare it with."""

    finding: Finding
    state: State
    needs_verdict: bool
    may_show: bool
    """A held finding's words are shown only to settle its conflict with this very finding."""


async def around(
    checkout: Checkout, finding: Finding, is_new: bool
) -> tuple[State, list[Neighbour]]:
    """Its state. If it is new or in conflict, also its partners, and then those most like it."""

    def choose(gate: Gate) -> tuple[State, list[Neighbour]]:
        own = gate.state(finding)
        if not is_new and own is not State.CONFLICT:
            return own, []
        partners, found = checkout.judge.held_with(finding), list[Neighbour]()
        for other in dict.fromkeys([*partners, *_alike(checkout, finding)]):
            if other in partners or len(found) < _MOST:
                state = gate.state(other)
                is_rival = state is State.CONFLICT and checkout.ledger.are_rivals(finding, other)
                may_show = state is State.CURRENT or is_rival
                if other in partners or state is State.CURRENT or state.held:
                    found.append(Neighbour(other, state, other in partners, may_show))
        return own, found

    return await checkout.gated(choose)


def _alike(checkout: Checkout, finding: Finding) -> list[Finding]:
    """Without those that it has a verdict with."""
    ledger, ranking = checkout.ledger, checkout.workspace.ranking
    found = []
    for slot, likeness in _likeness(ranking, finding).items():
        other = ledger.findings[slot]
        if ledger.relations.settled(finding, other):
            continue
        shares_a_file = not set(finding.paths).isdisjoint(other.paths)
        # A short finding may be the rival of one sentence in a long one.
        if shares_a_file and 2 * len(other.claim.statement) < len(finding.claim.statement):
            likeness = max(likeness, _likeness(ranking, other).get(finding.slot, 0))
        one_is_short = min(len(finding.claim.statement), len(other.claim.statement)) < _LONG_CHARS
        if likeness >= (_ALIKE if shares_a_file and one_is_short else _VERY_ALIKE):
            found.append(other)
    return found


def _likeness(ranking: Ranking, finding: Finding) -> dict[int, float]:
    """By slot: what the best matches for its text score, as a share of what the best of all does.

    The best of all is the finding itself, or one that has all its words and more.
    """
    best = ranking.like(finding).best(_CONSIDERED)
    return {slot: score / best[0][1] for slot, score in best}
