"""Says why an answer is as it is: what became of each good match, and of any other asked about."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from msgspec import Struct

from learnd_daemon.delivery import queries
from learnd_daemon.delivery.choosing import floors
from learnd_daemon.delivery.frame import Selection
from learnd_daemon.delivery.queries import Query
from learnd_daemon.index.ranked import Ranked
from learnd_daemon.model import reasons
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.states import State
from learnd_daemon.semantic.meanings import Meanings
from learnd_daemon.workspaces.checkout import Checkout

_BEST = 15

Outcome = Literal[
    "full", "topic", "held", "out_of_scope", "below_floor", "no_room", "agrees", "gone"
]


class Candidate(Struct):
    """One finding, and what became of it."""

    id: str
    topic: str
    score: float
    outcome: Outcome
    reason: str
    words: list[str]


class Explanation(Struct):
    """The floors are 0 where there is no intent, and so nothing to score."""

    characters: int
    full_floor: float
    topic_floor: float
    candidates: list[Candidate]


async def explain(
    meanings: Meanings | None,
    checkout: Checkout,
    query: Query,
    chosen: Selection,
    ids: Sequence[str],
) -> Explanation:
    """`chosen` is the answer to `query`. `ids` are explained even if they did not match."""
    asked_about, refusals = queries.find(checkout, ids)
    if refusals:
        raise refusals[0]
    ranked = await queries.rank(meanings, checkout, query._replace(scope="/"))
    explainer = _Explainer(checkout, query, ranked, chosen)
    best = [checkout.ledger.findings[slot] for slot, _ in ranked.best(_BEST)]
    shown = [checkout.ledger.by_id[entry.id] for entry in chosen.findings + chosen.more]
    findings = dict.fromkeys([*best, *shown, *asked_about])
    states = await checkout.gated(lambda gate: list(map(gate.state, findings)))
    each = list(map(explainer.candidate, findings, states))
    return Explanation(len(chosen.text()), explainer.full_floor, explainer.topic_floor, each)


class _Explainer:
    """For one answer. `ranked` is the query's ranking over every scope."""

    def __init__(self, checkout: Checkout, query: Query, ranked: Ranked, chosen: Selection) -> None:
        self._checkout = checkout
        self._query = query
        self._ranked = ranked
        self._full = {entry.id for entry in chosen.findings}
        self._named = {entry.id: entry for entry in chosen.more}
        self.full_floor, self.topic_floor = floors(ranked, chosen.best)

    def candidate(self, finding: Finding, state: State) -> Candidate:
        intent = self._query.intent
        scores = self._ranked.scores[self._ranked.slots == finding.slot]
        score = float(scores[0]) if len(scores) else None
        outcome, reason = self._shown(finding, score) or self._left_out(finding, state, score)
        words = self._checkout.workspace.ranking.matched_words(intent, finding)
        shown_score = score if score and intent else 0.0
        return Candidate(finding.id, finding.claim.topic, shown_score, outcome, reason, words)

    def _shown(self, finding: Finding, score: float | None) -> tuple[Outcome, str] | None:
        if finding.id in self._full:
            why = "It is a clear match." if self._query.intent else "It is among the first."
            return "full", why
        if finding.id not in self._named:
            return None
        if score is not None and score < self.full_floor:
            return "topic", f"A clear match needs {self.full_floor:.2f}."
        if self._named[finding.id].given:
            return "topic", "This conversation was given it earlier."
        return "topic", "There was no room to give it in full."

    def _left_out(self, finding: Finding, state: State, score: float | None) -> tuple[Outcome, str]:
        checkout, scope = self._checkout, self._query.scope
        if state is not State.CURRENT:
            why = reasons.short(checkout.judge, finding, state)
            return ("held", f"It is held: {why}.") if state.held else ("gone", f"It was {why}.")
        if not checkout.workspace.ranking.in_scope(np.array([finding.slot]), scope)[0]:
            return "out_of_scope", f"Its scope, {finding.claim.scope}, is outside {scope}."
        for other in checkout.ledger.relations.agreeing(finding):
            if other.id in self._full or other.id in self._named:
                return "agrees", f"It says the same as {other.id[:8]}, which stands for both."
        if score is None:
            lack = "has no telling word of the task" if self._query.intent else "cites no such file"
            return "below_floor", f"It {lack}."
        if score < self.topic_floor:
            return "below_floor", f"It scores less than the {self.topic_floor:.2f} needed."
        return "no_room", "Others took every place, or the whole budget."
