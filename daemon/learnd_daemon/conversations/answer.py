"""Composes what one event adds to a conversation, through the same gate and frame as `Context`.

In order: news, the findings for its prompt and for the files in hand, the brief, and the reminder
to record. Nothing counts as told until the answer is known to be in time for its hook.
"""

from collections.abc import Container, Sequence
from typing import NamedTuple

from learnd_daemon.changes.branches.elsewhere import Machine
from learnd_daemon.conversations import brief, news, reminder
from learnd_daemon.conversations.memory import CheckoutMemory, Conversation
from learnd_daemon.conversations.news import News
from learnd_daemon.conversations.noting import states_of
from learnd_daemon.conversations.visits import Visit
from learnd_daemon.delivery import counting, frame
from learnd_daemon.delivery.choosing import Tiers, choose
from learnd_daemon.delivery.selection import Selection
from learnd_daemon.index.ranked import Ranked
from learnd_daemon.model import limits, reasons
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.lines import ALL, Span, meeting
from learnd_daemon.model.states import State
from learnd_daemon.model.text import quoted
from learnd_daemon.workspaces.checkout import Checkout

# Claude Code takes 10,000 characters, and Codex 2,500 tokens, which it counts as 4 bytes each.
MOST_BYTES = 9_000
_FEW = 3
_TIERS = Tiers(full=_FEW, topics=6, held=0)
# A checkout with many held findings must not turn each read into a chore.
_RECHECK_OFFERS_A_PROMPT = 3
_MOST_UNSETTLED = 8


class _Part(NamedTuple):
    """What an answer says about one checkout."""

    checkout: Checkout
    news: News
    selection: Selection
    crowded: bool
    briefs: bool


class Answer:
    """The answer to one event."""

    def __init__(self, machine: Machine, conversation: Conversation, remind: bool) -> None:
        self._machine = machine
        self._conversation = conversation
        self._remind = remind
        self._parts: list[_Part] = []
        self._lines: list[str] = []
        self._reminder = ""

    async def compose(self, visits: Sequence[Visit]) -> str:
        if self._remind and visits and reminder.is_due(self._conversation.effort):
            recheck = await self._unsettled(visits[0].checkout)
            self._reminder = reminder.text(self._conversation.effort, visits[0].root, recheck)
        for visit in visits:
            if visit.checkout:
                await self._add(visit.checkout, visit.is_here)
        return self._text(self._lines)

    def arrived(self, name: str) -> None:
        """The hook will print it."""
        conversation = self._conversation
        if self._reminder:
            reminder.given(conversation.effort)
        for checkout, told, selection, crowded, briefs in self._parts:
            root = checkout.entry.root
            dealings = conversation.in_checkout(root)
            told.told(dealings)
            conversation.recheck_offers += bool(told.read)
            dealings.pending = {p: v for p, v in dealings.pending.items() if p in told.waiting}
            dealings.due, dealings.due_topics = [], []
            dealings.crowded.update(told.files if crowded else ())
            conversation.named.update(entry.id for entry in selection.more)
            counting.count(checkout, name, selection, ())
            for entry in selection.findings:
                conversation.give(root, checkout.ledger.by_id[entry.id])
            if briefs:
                conversation.wants_brief, conversation.briefed = False, True

    async def _add(self, checkout: Checkout, is_here: bool) -> None:
        conversation = self._conversation
        dealings = conversation.in_checkout(checkout.entry.root)
        may_offer = conversation.recheck_offers < _RECHECK_OFFERS_A_PROMPT
        told = await news.gather(self._machine, checkout, dealings, may_offer)
        ranked = self._ranked(checkout, dealings, told)
        briefs = is_here and conversation.wants_brief
        opening = await brief.lines(checkout) if briefs else []
        heading = [] if is_here else [f"In {quoted(checkout.entry.root, 300)}:"]
        # Text in other scripts takes up to four bytes a character.
        for budget in (limits.budget(0), limits.budget(0) // 3, 0):
            selection = await _choose(checkout, ranked, budget)
            lines = [*opening, *told.lines(checkout), *selection.lines()]
            unnamed = len(ranked.slots) - len(selection.findings) - len(selection.more)
            if crowded := unnamed > 0 and len(selection.more) == _TIERS.topics:
                lines.append(f"And {unnamed:,} more, which it finds by your task.")
            longer = [*self._lines, *heading, *lines] if lines else self._lines
            if len(self._text(longer).encode()) <= MOST_BYTES:
                self._lines = longer
                self._parts.append(_Part(checkout, told, selection, crowded, briefs))
                return

    def _ranked(self, checkout: Checkout, dealings: CheckoutMemory, told: News) -> Ranked:
        """What may be given in full, and then what may be named. Nothing that it has already."""
        by_id, judge = checkout.ledger.by_id, checkout.judge
        heirs = [
            reasons.successor(judge, f) for f, s in told.changed.items() if s is State.REPLACED
        ]
        due, due_topics = (
            [by_id[i] for i in ids if i in by_id] for ids in (dealings.due, dealings.due_topics)
        )
        clear, others = _on_files(checkout, dealings, self._conversation.given)
        known = self._known(checkout)
        clear = [finding for finding in (*heirs, *due, *clear) if finding.id not in known]
        known |= self._conversation.named
        return Ranked.in_order(clear, [f for f in (*due_topics, *others) if f.id not in known])

    def _known(self, checkout: Checkout) -> set[str]:
        """What it has been given, from any checkout, and what agrees with that."""
        ledger, states = checkout.ledger, checkout.index.states
        given = self._conversation.given.union(
            entry.id for part in self._parts for entry in part.selection.findings
        )
        here = filter(None, map(ledger.by_id.get, given))
        current = (finding for finding in here if states[finding.slot] == State.CURRENT)
        return given.union(other.id for f in current for other in ledger.relations.agreeing(f))

    async def _unsettled(self, checkout: Checkout | None) -> str:
        """The call that rechecks what its own edits have left held, if they have."""
        if checkout is None:
            return ""
        ids = sorted(self._conversation.in_checkout(checkout.entry.root).unsettled)
        states = await states_of(checkout, filter(None, map(checkout.ledger.by_id.get, ids)))
        held = [finding.id for finding, state in states.items() if state is State.STALE]
        return news.recheck_call(ids=held[:_MOST_UNSETTLED]) if held else ""

    def _text(self, lines: list[str]) -> str:
        # The reminder is learnd's own request, so it stands outside the frame for others' words.
        return "\n".join(filter(None, [frame.text(lines) if lines else "", self._reminder]))


async def _choose(checkout: Checkout, ranked: Ranked, budget: int) -> Selection:
    return await checkout.gated(lambda gate: choose(checkout, gate, ranked, budget, (), _TIERS))


def _on_files(
    checkout: Checkout, dealings: CheckoutMemory, given: Container[str]
) -> tuple[list[Finding], list[Finding]]:
    """The current findings on the files in hand: those worth giving in full, and those to name.

    Reading a file says little of which of many findings on it matters. So those on the lines that
    were read are given only if they are few, and otherwise the prompt decides.
    """
    clear: list[Finding] = []
    others: list[Finding] = []
    for path, pending in dealings.pending.items():
        on_lines, off_lines = _by_lines(checkout, path, pending.lines)
        by_id = {finding.id: finding for finding in (*on_lines, *off_lines)}
        bearing = [by_id[id_] for id_ in dealings.bearing if id_ in by_id]
        # Past the best few for the prompt, most are wrong, so those only go first among the topics.
        clear += [finding for finding in bearing if finding.id in dealings.bearing[:_FEW]]
        others += bearing
        # An agent that checks a finding's cited lines must not be led on to each of its neighbours.
        if pending.lines is None or not any(finding.id in given for finding in on_lines):
            clear += on_lines if len(on_lines) <= _FEW else []
            # Each read of a crowded file would otherwise bring the next few of its topics.
            if path not in dealings.crowded:
                others += on_lines + off_lines
            elif pending.lines is not None:
                others += on_lines
    return clear, others


def _by_lines(
    checkout: Checkout, path: str, lines: Sequence[Span] | None
) -> tuple[list[Finding], list[Finding]]:
    """The findings on `path` that may be current, newest first: on these `lines`, and off them."""
    judge, states = checkout.judge, checkout.index.states
    on_lines, off_lines = [], []
    for finding in reversed(checkout.ledger.by_path.get(path, ())):
        if states[finding.slot] <= State.CURRENT:
            cited = [source for source in judge.evidence(finding).sources if source.path == path]
            spans = [judge.lines(source) or ALL for source in cited]
            if lines is None or meeting(spans, lines):
                on_lines.append(finding)
            elif not all(source.search for source in cited):
                off_lines.append(finding)
    return on_lines, off_lines
