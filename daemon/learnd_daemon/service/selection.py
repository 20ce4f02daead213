"""Chooses what an agent is given: the best current findings that fit, each through the gate."""

from collections.abc import Container, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from learnd_daemon.index.ranking import Ranked, Scores, Slots
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.states import State
from learnd_daemon.service import frame
from learnd_daemon.service.checkout import Checkout
from learnd_daemon.service.frame import Item
from learnd_daemon.watch.gate import Gate

_MOST_HELD = 3
_MOST_AGREEING = 3
_MOST_MISFITS = 3
_HEAD = 32


class Selection(NamedTuple):
    findings: list[Item]
    held: list[Item]
    omitted: int

    def text(self) -> str:
        return frame.text([item.text for item in self.findings + self.held], self.omitted)


async def select(
    checkout: Checkout, ranked: Ranked, budget: int, most: int, skip: Container[str] = ()
) -> Selection:
    """At most `most` findings, in `budget` characters with their frame, leaving out ids in `skip`.

    The findings are counted as delivered.
    """
    chosen = await checkout.gated(lambda gate: _choose(checkout, gate, ranked, budget, most, skip))
    for item in chosen.findings:
        checkout.workspace.deliveries.count(item.finding.id, len(item.text))
    return chosen


def _choose(
    checkout: Checkout, gate: Gate, ranked: Ranked, budget: int, most: int, skip: Container[str]
) -> Selection:
    ledger, judge = checkout.ledger, checkout.judge
    room = budget - frame.OVERHEAD
    held_room = room // 4
    findings: list[Item] = []
    held: list[tuple[float, Item]] = []
    groups: set[str] = set()
    floor, passed, misfits = 0.0, 0, 0
    slots, scores, hopeful = _candidates(checkout, ranked)
    for slot, score, was_hopeful in _best_first(slots, scores, hopeful):
        if score < floor or len(findings) == most or misfits == _MOST_MISFITS:
            break
        finding = ledger.findings[slot]
        state = gate.state(finding)
        passed += was_hopeful
        if gate.waiting:
            if passed > _HEAD:
                break
        elif state is State.CURRENT:
            # Measured from the best current finding, so that held ones crowd nothing out.
            floor = floor or ranked.floor(score)
            if score < floor:
                passed -= was_hopeful
                break
            group = ledger.relations.group(finding)
            if group in groups or finding.id in skip:
                groups.add(group)
                continue
            item = frame.delivered(judge, finding, _agreeing(checkout, gate, finding))
            if item.size <= room:
                room -= item.size
                findings.append(item)
                groups.add(group)
            else:
                misfits += 1
        elif state.held and len(held) < _MOST_HELD and finding.id not in skip:
            item = frame.held(judge, finding, state)
            if item.size <= min(room, held_room):
                room, held_room = room - item.size, held_room - item.size
                held.append((score, item))
    relevant = int(np.count_nonzero(scores[hopeful] >= floor))
    held_floor = max(floor, ranked.floor(held[0][0])) if held else 0
    shown = [item for score, item in held if score >= held_floor]
    return Selection(findings, shown, max(0, relevant - passed) + misfits)


def _candidates(checkout: Checkout, ranked: Ranked) -> tuple[Slots, Scores, NDArray[np.bool_]]:
    """All that may be current, and the best few held: those are named, or found to hold again."""
    states = np.frombuffer(checkout.index.states, np.uint8)[ranked.slots]
    hopeful = states <= State.CURRENT.value
    if hopeful.all():
        return ranked.slots, ranked.scores, hopeful
    held = np.flatnonzero(~hopeful & (states <= State.CONFLICT.value))
    if len(held) > _MOST_HELD:
        held = held[np.argpartition(-ranked.scores[held], _MOST_HELD)[:_MOST_HELD]]
    keep = np.concatenate([np.flatnonzero(hopeful), held])
    return ranked.slots[keep], ranked.scores[keep], hopeful[keep]


def _best_first(
    slots: Slots, scores: Scores, flags: NDArray[np.bool_]
) -> Iterator[tuple[int, float, bool]]:
    """Sorts only the head, unless the caller reads past it."""
    if len(slots) > _HEAD:
        order = np.argpartition(-scores, _HEAD)
        parts = [order[:_HEAD], order[_HEAD:]]
    else:
        parts = [np.arange(len(slots))]
    for part in parts:
        part = part[np.lexsort((-slots[part], -scores[part]))]
        yield from zip(
            slots[part].tolist(), scores[part].tolist(), flags[part].tolist(), strict=True
        )


def _agreeing(checkout: Checkout, gate: Gate, finding: Finding) -> list[str]:
    others = islice(checkout.ledger.relations.agreeing(finding), _MOST_AGREEING)
    return [other.id for other in others if gate.state(other) is State.CURRENT]
