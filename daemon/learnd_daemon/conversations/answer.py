"""Composes what one event adds to a conversation, through the same gate and frame as `Context`.

In order: the findings that are due, what has become of earlier ones, and the reminder to record.
Nothing counts as told until the answer is known to be in time for its hook.
"""

from collections.abc import Sequence

import numpy as np

from learnd_daemon.conversations import reminder, tasks, updates
from learnd_daemon.conversations.locating import CheckoutEvent
from learnd_daemon.conversations.memory import Conversation
from learnd_daemon.conversations.updates import Updates
from learnd_daemon.delivery import frame
from learnd_daemon.delivery.choosing import Tiers, choose
from learnd_daemon.delivery.frame import Selection
from learnd_daemon.index.ranked import Ranked
from learnd_daemon.model.text import quoted
from learnd_daemon.workspaces.checkout import Checkout

# Claude Code takes 10,000 characters, and Codex 2,500 tokens, which it counts as 4 bytes each.
MOST_BYTES = 9_000


class Answer:
    """The answer to one event."""

    def __init__(self, name: str, conversation: Conversation, remind: bool) -> None:
        self._name = name
        self._conversation = conversation
        self._remind = remind
        self._parts: list[tuple[Checkout, Updates, Selection]] = []
        self._framed: list[str] = []
        self._own: list[str] = []
        """learnd's own words, which stand outside the frame for other people's."""
        self._reminder = ""

    async def compose(self, events: Sequence[CheckoutEvent]) -> str:
        if self._remind and events and reminder.is_due(self._conversation.effort):
            self._reminder = reminder.text(self._conversation.effort, events[0].root)
        for event in events:
            if event.checkout:
                await self._add(event.checkout, event.is_here)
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
            conversation.receive(checkout, self._name, selection)
            conversation.wants_brief, conversation.briefed = False, True

    async def _add(self, checkout: Checkout, is_here: bool) -> None:
        conversation = self._conversation
        asking = sum(len(earlier.to_correct) for _, earlier, _ in self._parts)
        told = await updates.gather(checkout, conversation, asking)
        own = [*self._own, *told.lines(conversation)]
        heading = [] if is_here else [f"In {quoted(checkout.entry.root, 300)}:"]
        for full in range(tasks.TIERS.full, -1, -1):
            selection = await self._choose(checkout, told, full)
            lines = selection.lines()
            framed = [*self._framed, *heading, *lines] if lines else self._framed
            if conversation.wants_brief and is_here and not lines:
                own += _brief(checkout)
            if len(self._text(framed, own).encode()) <= MOST_BYTES:
                self._framed, self._own = framed, own
                self._parts.append((checkout, told, selection))
                return

    async def _choose(self, checkout: Checkout, told: Updates, most_in_full: int) -> Selection:
        """What is due, less what it has already from any checkout, or what agrees with that."""
        conversation, by_id = self._conversation, checkout.ledger.by_id
        memory = conversation.in_checkout(checkout.entry.root)
        given = conversation.given.union(e.id for _, _, part in self._parts for e in part.findings)
        due = [*(finding.id for finding in told.successors.values()), *memory.due]
        ranked = Ranked.in_order(
            [by_id[id_] for id_ in due if id_ in by_id and id_ not in given],
            [by_id[id_] for id_ in memory.due_topics if id_ in by_id],
        )
        tiers = Tiers(most_in_full, tasks.TIERS.topics, held=0)
        chosen = await choose(checkout, ranked, tasks.BUDGET, given, tiers)
        chosen.more = [t for t in chosen.more if not t.given and t.id not in conversation.named]
        return chosen

    def _text(self, framed: list[str], own: list[str]) -> str:
        findings = frame.text(framed, self._conversation.said) if framed else ""
        return "\n".join(filter(None, [findings, *own, self._reminder]))


def _brief(checkout: Checkout) -> list[str]:
    """Nothing is known of the task yet, so any finding would be a guess. A rough count will do."""
    slots = np.arange(len(checkout.ledger.findings))
    count = np.count_nonzero(checkout.index.maybe_current(slots))
    known = "1 finding" if count == 1 else f"{count:,} findings"
    told = f"learnd has {known} on this code, which pathrule_get_context searches."
    return [told] if count else []
