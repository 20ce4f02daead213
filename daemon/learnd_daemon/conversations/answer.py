"""Composes what one event adds to a conversation, through the same gate and frame as `Context`.

In order: the findings that are due, what has become of earlier ones, and the reminder to record.
Nothing counts as told until the answer is known to be in time for its hook.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from learnd_daemon.conversations import reminder, tasks, updates
from learnd_daemon.conversations.memory import Conversation
from learnd_daemon.conversations.updates import Updates
from learnd_daemon.conversations.visits import Visit
from learnd_daemon.delivery import counting, frame
from learnd_daemon.delivery.choosing import Tiers, choose
from learnd_daemon.delivery.selection import Selection
from learnd_daemon.index.ranked import Ranked
from learnd_daemon.model import limits
from learnd_daemon.model.states import State
from learnd_daemon.model.text import quoted
from learnd_daemon.workspaces.checkout import Checkout

# Claude Code takes 10,000 characters, and Codex 2,500 tokens, which it counts as 4 bytes each.
MOST_BYTES = 9_000


class _Part(NamedTuple):
    """What an answer says about one checkout."""

    checkout: Checkout
    updates: Updates
    selection: Selection


class Answer:
    """The answer to one event."""

    def __init__(self, name: str, conversation: Conversation, remind: bool) -> None:
        self._name = name
        self._conversation = conversation
        self._remind = remind
        self._parts: list[_Part] = []
        self._framed: list[str] = []
        self._own: list[str] = []
        """learnd's own words, which stand outside the frame for other people's."""
        self._reminder = ""

    async def compose(self, visits: Sequence[Visit]) -> str:
        if self._remind and visits and reminder.is_due(self._conversation.effort):
            self._reminder = reminder.text(self._conversation.effort, visits[0].root)
        for visit in visits:
            if visit.checkout:
                await self._add(visit.checkout, visit.is_here)
        return self._text(self._framed, self._own)

    def arrived(self) -> None:
        """The hook will print it."""
        conversation = self._conversation
        if self._reminder:
            reminder.given(conversation.effort)
        for checkout, told, selection in self._parts:
            memory = conversation.in_checkout(checkout.entry.root)
            told.mark_told(conversation, memory)
            memory.due, memory.due_topics = [], []
            conversation.receive(checkout.entry.root, selection)
            counting.given(checkout, self._name, selection)
            conversation.wants_brief, conversation.briefed = False, True

    async def _add(self, checkout: Checkout, is_here: bool) -> None:
        conversation = self._conversation
        told = await updates.gather(checkout, conversation)
        ranked = self._ranked(checkout, told)
        own = [*self._own, *told.lines(conversation)]
        heading = [] if is_here else [f"In {quoted(checkout.entry.root, 300)}:"]
        for full in range(tasks.TIERS.full, -1, -1):
            selection = await _choose(checkout, ranked, Tiers(full, tasks.TIERS.topics, held=0))
            lines = selection.lines()
            framed = [*self._framed, *heading, *lines] if lines else self._framed
            if conversation.wants_brief and is_here and not lines:
                own += _brief(checkout)
            if len(self._text(framed, own).encode()) <= MOST_BYTES:
                self._framed, self._own = framed, own
                self._parts.append(_Part(checkout, told, selection))
                return

    def _ranked(self, checkout: Checkout, told: Updates) -> Ranked:
        """What may be given in full, and then what may be named. Nothing that it has already."""
        memory, by_id = self._conversation.in_checkout(checkout.entry.root), checkout.ledger.by_id
        due = [*told.successors.values(), *filter(None, map(by_id.get, memory.due))]
        topics = list(filter(None, map(by_id.get, memory.due_topics)))
        known = self._known(checkout) if due or topics else set()
        clear = [finding for finding in due if finding.id not in known]
        known |= self._conversation.named
        return Ranked.in_order(clear, [finding for finding in topics if finding.id not in known])

    def _known(self, checkout: Checkout) -> set[str]:
        """What it has been given, from any checkout, and what agrees with that."""
        ledger, states = checkout.ledger, checkout.index.states
        given = self._conversation.given.union(
            entry.id for part in self._parts for entry in part.selection.findings
        )
        here = filter(None, map(ledger.by_id.get, given))
        current = (finding for finding in here if states[finding.slot] == State.CURRENT)
        return given.union(other.id for f in current for other in ledger.relations.agreeing(f))

    def _text(self, framed: list[str], own: list[str]) -> str:
        findings = frame.text(framed, self._conversation.said) if framed else ""
        return "\n".join(filter(None, [findings, *own, self._reminder]))


async def _choose(checkout: Checkout, ranked: Ranked, tiers: Tiers) -> Selection:
    budget = limits.budget(limits.MAX_TOKENS)
    return await checkout.gated(lambda gate: choose(checkout, gate, ranked, budget, (), tiers))


def _brief(checkout: Checkout) -> list[str]:
    """Nothing is known of the task yet, so any finding would be a guess. A rough count will do."""
    slots = np.arange(len(checkout.ledger.findings))
    count = np.count_nonzero(checkout.index.maybe_current(slots))
    known = "1 finding" if count == 1 else f"{count:,} findings"
    return (
        [f"learnd has {known} on this code, which pathrule_get_context searches."] if count else []
    )
