"""Chooses what an agent is given: clear matches in full, and the next best by topic.

A wrong finding in full costs a reader many times what a wrong topic does, so few are given and
more are named. Every finding in an answer has come through the gate.
"""

from collections import Counter
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from learnd_daemon.delivery import entries
from learnd_daemon.delivery.frame import Selection
from learnd_daemon.freshness.gate import Gate
from learnd_daemon.index.ranked import Ranked
from learnd_daemon.index.states import StateIndex
from learnd_daemon.model import reasons
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.states import HELD, State
from learnd_daemon.workspaces.checkout import Checkout

_MOST_AGREEING = 3
# How many of the best are sorted at first. Few answers look further.
_HEAD = 24


class Tiers(NamedTuple):
    """The most findings that an answer may give in full, name by topic, and name as held."""

    full: int = 3
    topics: int = 6
    held: int = 3


USUAL = Tiers()


async def choose(
    checkout: Checkout, ranked: Ranked, budget: int, given: Container[str], tiers: Tiers
) -> Selection:
    """The best of `ranked`, in `budget` characters with their frame.

    Those whose ids are in `given` keep their place, but are only named.
    """
    return await checkout.gated(
        lambda gate: _Chooser(checkout, gate, ranked, Selection(budget), given, tiers).run()
    )


@dataclass
class _Chooser:
    """One walk down a ranking, from the best finding until the tiers are full or a floor is met."""

    _checkout: Checkout
    _gate: Gate
    _ranked: Ranked
    _answer: Selection
    _given: Container[str]
    _tiers: Tiers

    def __post_init__(self) -> None:
        self._full_floor, self._topic_floor = self._ranked.full.least, self._ranked.topic.least
        self._full_places, self._topic_places = self._tiers.full, self._tiers.topics
        self._held: list[tuple[float, Finding, State]] = []
        self._second_looks: Counter[bool] = Counter()
        self._groups: set[str] = set()
        self._clear_seen = 0
        """The clear matches that are in the answer, or in its `omitted`, or agree with one."""

    def run(self) -> Selection:
        findings = self._checkout.ledger.findings
        for place, (slot, score) in enumerate(_best_first(self._ranked, self._checkout.index)):
            # A run that the gate will throw away only has to start the reads that the next needs.
            if score < self._topic_floor or (self._gate.waiting and place > _HEAD):
                break
            if not self._topic_places and not (self._full_places and score >= self._full_floor):
                self._count_the_rest(score)
                break
            if self._is_worth_a_look(findings[slot]):
                self._consider(findings[slot], score)
        self._name_held()
        return self._answer

    def _is_worth_a_look(self, finding: Finding) -> bool:
        """The best few of the others go through the gate too: to be named, or to match again."""
        known = self._checkout.index.states[finding.slot]
        if known <= State.CURRENT:
            return True
        # Counted apart, so that a long history of corrections hides no held finding.
        self._second_looks[known in HELD] += 1
        return self._second_looks[known in HELD] <= max(self._tiers.held, USUAL.held)

    def _consider(self, finding: Finding, score: float) -> None:
        group = self._checkout.ledger.relations.group(finding)
        if group in self._groups:  # One finding stands for all that agree.
            is_counted = self._checkout.index.states[finding.slot] <= State.CURRENT
            if is_counted and score >= self._full_floor:
                self._clear_seen += 1
            return
        state = self._gate.state(finding)
        if state is State.CURRENT:
            # The floors go by the best current finding, so held ones crowd out no clear match.
            if not self._groups:
                self._answer.best = score
                self._full_floor, self._topic_floor = floors(self._ranked, score)
            self._groups.add(group)
            self._place(finding, is_clear=score >= self._full_floor)
        elif state.held:
            self._held.append((score, finding, state))

    def _place(self, finding: Finding, is_clear: bool) -> None:
        """Give a current finding, or else name it."""
        if is_clear:
            self._clear_seen += 1
        was_given = bool(self._given) and self._was_given(finding)
        if is_clear and self._full_places:
            self._full_places -= 1
            if not was_given and self._answer.add(_full(self._checkout, self._gate, finding)):
                return
        if self._topic_places:
            self._topic_places -= 1
            if self._answer.add(entries.Topic(finding.id, finding.claim.topic, was_given)):
                return
        if is_clear and not was_given:
            self._answer.omitted += 1

    def _was_given(self, finding: Finding) -> bool:
        """Itself, or a current finding that agrees with it."""
        others = self._checkout.ledger.relations.agreeing(finding)
        return finding.id in self._given or any(
            other.id in self._given and self._gate.state(other) is State.CURRENT for other in others
        )

    def _count_the_rest(self, next_score: float) -> None:
        """The clear matches past the last place, going by the index: none of them is shown."""
        if next_score >= self._full_floor:
            ranked = self._ranked
            clear = ranked.slots[ranked.scores >= self._full_floor]
            count = int(np.count_nonzero(self._checkout.index.maybe_current(clear)))
            self._answer.omitted += max(0, count - self._clear_seen)

    def _name_held(self) -> None:
        """Only those that would have been given in full, were they current."""
        if self._held:
            floor = self._ranked.full.beside(max(self._held[0][0], self._answer.best))
            for score, finding, state in self._held[: self._tiers.held]:
                if score >= floor:
                    self._answer.add(entries.held(self._checkout.judge, finding, state))


def floors(ranked: Ranked, best: float) -> tuple[float, float]:
    """The scores that it takes to be given in full and to be named, beside the `best`."""
    full = ranked.full.beside(best)
    return full, min(full, ranked.topic.beside(best))


def _best_first(ranked: Ranked, index: StateIndex) -> Iterator[tuple[int, float]]:
    """Slots and scores. Past the head, it leaves out what is known not to be current."""
    seen, most = set(), _HEAD
    while True:
        for slot, score in ranked.best(most):
            if slot not in seen:
                seen.add(slot)
                yield slot, score
        if most >= len(ranked.slots):
            return
        ranked, most = ranked.only(index.maybe_current(ranked.slots)), most * 8


def exactly(checkout: Checkout, gate: Gate, wanted: Sequence[Finding], budget: int) -> Selection:
    """These findings in full if they are current. A replaced one is answered by its successor."""
    answer, judge = Selection(budget), checkout.judge
    pending = list(dict.fromkeys(wanted))
    for finding in pending:
        state = gate.state(finding)
        if state is State.CURRENT:
            entry = _full(checkout, gate, finding)
            if not (answer.add(entry) or answer.add(entries.Topic(entry.id, entry.topic))):
                answer.omitted += 1
        elif state.held:
            if not answer.add(entries.held(judge, finding, state)):
                answer.omitted += 1
        elif state is State.REPLACED:
            successor = reasons.successor(judge, finding)
            answer.add(f"{finding.id} was replaced by {successor.id}.")
            if successor not in pending:
                pending.append(successor)
        elif state in (State.RETIRED, State.RETRACTED):
            answer.add(f"{finding.id} was {state.word}.")
    return answer


def _full(checkout: Checkout, gate: Gate, finding: Finding) -> entries.Full:
    others = checkout.ledger.relations.agreeing(finding)[:_MOST_AGREEING]
    agreeing = tuple([other.id for other in others if gate.state(other) is State.CURRENT])
    return entries.full(checkout.judge, finding, agreeing)
