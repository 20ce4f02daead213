"""Follows a conversation's task, and decides which findings are due to it.

Only their ids are kept, never the prompt. This happens whether or not the event's answer reaches
the agent, so what a client cannot take at one event is given at the next.
"""

import re
import time
import unicodedata
from collections.abc import Sequence

from learnd_daemon.conversations.locating import CheckoutEvent, Touch
from learnd_daemon.conversations.memory import Conversation, Task
from learnd_daemon.conversations.request import Request
from learnd_daemon.delivery.choosing import Tiers, choose
from learnd_daemon.index.ranked import Ranked
from learnd_daemon.model import limits, words
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.lines import ALL, Span, meeting
from learnd_daemon.model.states import State
from learnd_daemon.semantic.meanings import Meanings
from learnd_daemon.workspaces.checkout import Checkout

TIERS = Tiers(full=4, topics=10, held=4)
BUDGET = limits.budget(limits.MAX_TOKENS)
"""In effect none: an answer is cut to what clients take once it is worded."""
# Shares of the score of a clear match. A prompt is answered if some finding is near to one.
# If none is, a weaker match may come with a read; otherwise only a clear one that had no room.
_NEAR, _BEARS = 0.8, 0.5
# What clients send as a prompt, though nobody typed it. A notification may end by naming a file.
_NOT_TYPED = re.compile(
    r"<(task-notification|subagent_notification|system-reminder|local-command-\w+)>"
    r".*?(?:</\1>(?:\s*+[^\n:]*+: /\S+$)?|\Z)",
    re.DOTALL | re.MULTILINE,
)


async def note(
    meanings: Meanings | None,
    request: Request,
    conversation: Conversation,
    events: Sequence[CheckoutEvent],
) -> None:
    if request.event == "start":
        conversation.wants_brief = not conversation.briefed
    elif request.event == "compact":
        conversation.compact(request.text)
    # A subagent's task comes with its start.
    prompt = _NOT_TYPED.sub("", request.text) if request.event in ("prompt", "start") else ""
    if prompt.strip():
        effort = conversation.effort
        effort.reminded = effort.recorded = effort.committed = False
        # A conversation in a folder above several checkouts is about those that it has entered.
        for event in [event for event in events if event.is_here] or events:
            if event.checkout and not all(map(words.is_filler, words.terms(prompt))):
                ranking = event.checkout.workspace.ranking
                ranked = ranking.for_prompt(prompt, [touch.path for touch in event.touches])
                if meanings:  # The other half of the time is for checking against the disk.
                    seconds = (request.expires - time.time()) / 2
                    ranked = await meanings.rank(ranking, prompt, ranked, seconds)
                await _note_prompt(event.checkout, request.conversation, conversation, ranked)
    for event in events:
        memory = conversation.in_checkout(event.root)
        for touch in event.touches:
            if touch.edited:
                memory.edited.update(_spellings(touch.path))
            elif event.checkout and request.event != "prompt":
                await _note_read(event.checkout, conversation, touch)


async def _note_prompt(
    checkout: Checkout, name: str, conversation: Conversation, ranked: Ranked
) -> None:
    """A prompt that no finding is near to, such as "run the linter", keeps the earlier task."""
    best, near = float(ranked.scores.max(initial=0)), _NEAR * ranked.full.least
    if best >= near or not conversation.task.bearing:
        floor, findings = ranked.full.beside(best), checkout.ledger.findings
        if best < near:
            floor *= _BEARS
        bearing = [findings[slot].id for slot, score in ranked.best(sum(TIERS)) if score >= floor]
        conversation.task = Task(bearing)
    if best < near:
        return
    chosen = await choose(checkout, ranked, BUDGET, conversation.given, TIERS)
    conversation.miss(checkout, name, chosen.held)
    # Where all that is near is held, the topics of the rest would only mislead.
    if chosen.best >= near:
        memory = conversation.in_checkout(checkout.entry.root)
        memory.due = [entry.id for entry in chosen.findings]
        memory.due_topics = [entry.id for entry in chosen.more]


async def _note_read(checkout: Checkout, conversation: Conversation, touch: Touch) -> None:
    """Once in a task, a read brings the best finding on those very lines that bears on the task."""
    task, memory = conversation.task, conversation.in_checkout(checkout.entry.root)
    paths = _spellings(touch.path)
    for finding in filter(None, map(checkout.ledger.by_id.get, task.bearing)):
        if (
            not task.read_brought
            and finding.id not in conversation.given
            # It has seen that topic, and chose the code.
            and finding.id not in conversation.named
            and finding.id not in memory.due
            and not paths.isdisjoint(finding.paths)
            and await checkout.state(finding) is State.CURRENT
            and meeting(_lines(checkout, finding, paths), touch.lines)
        ):
            memory.due.append(finding.id)
            task.read_brought = True


def _lines(checkout: Checkout, finding: Finding, paths: set[str]) -> list[Span]:
    sources = checkout.judge.evidence(finding).sources
    return [checkout.judge.lines(s) or ALL for s in sources if s.path in paths and not s.search]


def _spellings(path: str) -> set[str]:
    return {path, unicodedata.normalize("NFC", path), unicodedata.normalize("NFD", path)}
