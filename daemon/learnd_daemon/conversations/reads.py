"""Notes which lines of which files each event showed to a conversation, or had it write.

It compares the text that the client showed with the file itself, whatever command printed it.
`model/seen.py` has the rule, and `writes/proof.py` asks for the result.
"""

import asyncio
import time
from functools import cached_property, lru_cache

from learnd_daemon.conversations import commands
from learnd_daemon.conversations.locating import CheckoutEvent, Touch, locate
from learnd_daemon.conversations.memory import Conversation, Memory
from learnd_daemon.conversations.request import Request
from learnd_daemon.evidence import disk, files
from learnd_daemon.evidence.tracked import Tracked
from learnd_daemon.model import lines, seen
from learnd_daemon.model.errors import Refusal
from learnd_daemon.model.lines import Span
from learnd_daemon.model.passages import Passages
from learnd_daemon.model.seen import Replacement, Seen, Version
from learnd_daemon.workspaces.registry import Registry

_MOST_ROOTS = 16
# What every client's read tool shows without cutting.
_SURELY_SHOWN_LINES, _SURELY_SHOWN_CHARS = 2_000, 40_000
# No more lines in a row than this, as a search shows them, are a glance.
_GLANCE_LINES = 2
# Before any file was written.
_LONG_AGO_NS = 1


class ReadTracker:
    """For all conversations."""

    def __init__(self, registry: Registry, memory: Memory) -> None:
        self._registry = registry
        self._memory = memory
        self._tracked_in = lru_cache(_MOST_ROOTS)(Tracked)
        """For checkouts that are not open because they have no findings yet."""

    async def note(self, request: Request, conversation: Conversation) -> list[CheckoutEvent]:
        own, parent, memory = conversation.seen, conversation, self._memory
        if request.is_subagent:
            parent_name = request.conversation.partition("/")[0]
            parent = memory.get(parent_name)
            _note_subagent(request, parent.seen, own)
            memory.changed(parent_name, parent)
        elif request.event in ("start", "compact") and own == Seen():
            # What it saw before it was resumed is not known.
            began = min(time.time(), request.expires)
            own.began_ns = _LONG_AGO_NS if request.resumed else int(began * 1e9)
        reported = [name for name, has_reported in parent.seen.subagents.items() if has_reported]
        relatives = [parent.seen, *(memory.get(name).seen for name in reversed(reported))]
        comparison = _Comparison(request, own, relatives)
        events = await locate(self._registry, request, conversation.checkouts)
        for root, checkout, _, touches in events:
            tracked = checkout.tracker.tracked if checkout else self._tracked_in(root)
            touches[:] = [await comparison.with_lines(root, tracked, touch) for touch in touches]
        return events


def _note_subagent(request: Request, parent: Seen, own: Seen) -> None:
    if request.event in ("start", "stop"):
        parent.subagents[request.conversation] = request.event == "stop"
    else:
        # A client that tells of no start runs its subagents while the parent waits.
        parent.subagents.setdefault(request.conversation, True)
    # Its task may pass on whatever its parent has seen.
    own.began_ns = parent.began_ns


class _Comparison:
    """One event's texts, against each file that it names."""

    def __init__(self, request: Request, own: Seen, relatives: list[Seen]) -> None:
        self._request = request
        self._own = own
        self._relatives = relatives

    async def with_lines(self, root: str, tracked: Tracked, touch: Touch) -> Touch:
        path, edited, _ = touch
        # At its first look it goes on from what its parent knew, or a subagent has reported.
        views = (each.file(root, path) for each in (self._own, *self._relatives))
        known = next(filter(None, views), None)
        try:
            content = await disk.read(root, path)
            if known is None:  # A short secret in a private file could be guessed from its hash.
                await tracked.refuse_ignored({path, content.target})
        except (files.Unreadable, Refusal):
            return touch
        version = files.version(content.data)
        is_new = known is not None and known.versions[-1] != version.fingerprint
        shown, typed = self._output.of(version.lines), self._typed.of(version.lines)
        if self._request.lines and content.status.st_ctime <= self._request.expires:
            shown = _surely_shown(version, self._request.lines)
        if known is None:
            known = seen.first_look(version, content.status.st_ctime_ns)
        written = known
        if is_new:  # Comparing two long versions takes a while.
            written = await asyncio.to_thread(seen.with_edits, known, version, self._edits)
        edited = edited or written != known or bool(is_new and typed)
        # A version of which it saw nothing may be gone again by the time that it matters.
        if is_new and (shown or edited):
            known = await asyncio.to_thread(seen.followed, written, version)
        self._own.keep(root, path, seen.with_shown(known, [*shown, *typed]))
        spans = lines.spans(lines.numbers([*shown, *typed]))
        if spans == ((1, len(version.lines)),):
            return Touch(path, edited, [lines.ALL])
        return Touch(path, edited, [(a, b) for a, b in spans if b - a >= _GLANCE_LINES])

    @cached_property
    def _output(self) -> Passages:
        return Passages(self._request.output)

    @cached_property
    def _typed(self) -> Passages:
        request = self._request
        if request.event == "prompt":
            return Passages("")
        added = [edit.new for edit in [*request.replacements, *commands.hunks(request.text)]]
        return Passages("\n\0\n".join([request.text, *added]))

    @cached_property
    def _edits(self) -> list[Replacement]:
        text = self._request.text
        scripted = commands.replacements(text) if self._request.event == "shell" else []
        return [*self._request.replacements, *(commands.hunks(text) or scripted)]


def _surely_shown(version: Version, asked: Span) -> list[Span]:
    """For a read whose text the client does not pass on."""
    first, last = max(1, asked[0]), min(asked[1], len(version.lines))
    read = version.lines[first - 1 : last]
    fits = len(read) <= _SURELY_SHOWN_LINES and sum(map(len, read)) <= _SURELY_SHOWN_CHARS
    return [(first, last)] if read and fits else []
