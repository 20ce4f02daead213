"""Says why an answer is as it is: what became of each good match, and of any other asked about."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from msgspec import Struct

from learnd_daemon.delivery import queries
from learnd_daemon.delivery.choosing import floors
from learnd_daemon.delivery.frame import Selection
from learnd_daemon.delivery.queries import Query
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
    ledger, ranking, scope = checkout.ledger, checkout.workspace.ranking, query.scope
    given = [entry.id for entry in chosen.findings]
    named = {entry.id: entry for entry in chosen.more}
    full_floor, topic_floor = floors(ranked, chosen.best)

    def outcome(finding: Finding, state: State, score: float | None) -> tuple[Outcome, str]:
        if finding.id in given:
            return "full", "It is a clear match." if query.intent else "It is among the first."
        if topic := named.get(finding.id):
            if score is not None and score < full_floor:
                return "topic", f"A clear match needs {full_floor:.2f}."
            if topic.given:
                return "topic", "This conversation was given it earlier."
            return "topic", "There was no room to give it in full."
        if state is not State.CURRENT:
            why = reasons.short(checkout.judge, finding, state)
            return ("held", f"It is held: {why}.") if state.held else ("gone", f"It was {why}.")
        if not ranking.in_scope(np.array([finding.slot]), scope)[0]:
            return "out_of_scope", f"Its scope, {finding.claim.scope}, is outside {scope}."
        for other in ledger.relations.agreeing(finding):
            if other.id in given or other.id in named:
                return "agrees", f"It says the same as {other.id[:8]}, which stands for both."
        if score is None:
            lack = "has no telling word of the task" if query.intent else "cites no such file"
            return "below_floor", f"It {lack}."
        if score < topic_floor:
            return "below_floor", f"It scores less than the {topic_floor:.2f} needed."
        return "no_room", "Others took every place, or the whole budget."

    best = [ledger.findings[slot] for slot, _ in ranked.best(_BEST)]
    findings = [*best, *(ledger.by_id[id_] for id_ in (*given, *named)), *asked_about]
    states = await checkout.gated(lambda gate: {each: gate.state(each) for each in findings})
    candidates = []
    for finding, state in states.items():
        score = next(iter(ranked.scores[ranked.slots == finding.slot].tolist()), None)
        shown = finding.id, finding.claim.topic, score if score and query.intent else 0.0
        words = ranking.matched_words(query.intent, finding)
        candidates.append(Candidate(*shown, *outcome(finding, state, score), words))
    return Explanation(len(chosen.text()), full_floor, topic_floor, candidates)
