"""Finds a new finding's likely duplicates and rivals.

Words cannot tell agreement from contradiction, but the agent that has just read the code can. It
stops reading a list that is mostly noise, so findings that are merely nearby are left out.
"""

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


async def related(checkout: Checkout, finding: Finding) -> dict[Finding, State]:
    """Its conflicts' partners, then the findings most like it that it has no verdict with."""
    alike = _alike(checkout, finding)

    def choose(gate: Gate) -> dict[Finding, State]:
        gate.state(finding)
        chosen = checkout.judge.held_with(finding)
        for other in alike:
            wanted = len(chosen) < _MOST and other not in chosen
            if wanted and ((state := gate.state(other)) is State.CURRENT or state.held):
                chosen.append(other)
        return {other: gate.state(other) for other in chosen}

    return await checkout.gated(choose)


def may_show(checkout: Checkout, finding: Finding, other: Finding, state: State) -> bool:
    """A held finding's words are shown only to settle its conflict with this very finding."""
    return state is State.CURRENT or (
        state is State.CONFLICT and checkout.ledger.are_rivals(finding, other)
    )


def _alike(checkout: Checkout, finding: Finding) -> list[Finding]:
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
