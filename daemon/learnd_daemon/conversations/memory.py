"""What is remembered of each conversation: ids, paths, fingerprints and states, never text.

Each is one small file, so a conversation outlives the daemon and idle ones cost no memory. Losing
one means that findings are given again and that a quote is asked for, so nothing is synced to disk.
"""

import asyncio
import contextlib
import hashlib
import time
from pathlib import Path

import msgspec

from learnd_daemon.model.findings import Finding
from learnd_daemon.model.lines import Span
from learnd_daemon.model.sightings import Sighting
from learnd_daemon.model.states import State

_DAY = 24 * 3600
_KEPT_DAYS = 30
_MOST_IN_MEMORY = 128
_SAVE_AFTER_SECONDS = 1.0


class Pending(msgspec.Struct, omit_defaults=True):
    """A cited file that was read or edited, and whose findings have not been told of yet."""

    lines: tuple[Span, ...] | None = None
    """Those that were shown, or None for all."""
    edited: bool = False


class CheckoutMemory(msgspec.Struct, omit_defaults=True):
    """What a conversation has had to do with one checkout."""

    sightings: dict[str, Sighting] = {}
    """By path."""
    states: dict[str, State] = {}
    """Each finding that it was given, and the state that it last heard of."""
    held_before: set[str] = set()
    """Findings that were held when it read their code, so that no edit of its own is to blame."""
    offered: set[str] = set()
    """Held findings that it has been asked to recheck."""
    unsettled: set[str] = set()
    """Those of them that its own edits left held."""
    bearing: list[str] = []
    """The findings that have to do with its last prompt, best first."""
    due: list[str] = []
    """Findings to give at the next event that takes context, if they are current then."""
    due_topics: list[str] = []
    pending: dict[str, Pending] = {}
    """By path."""
    crowded: set[str] = set()
    """The paths that had more topics than an answer could name."""

    def note_current(self, id_: str) -> None:
        """If this finding is held again, that is news again."""
        for held in (self.held_before, self.offered, self.unsettled):
            held.discard(id_)


class Effort(msgspec.Struct, omit_defaults=True):
    """Reading that has not led to a finding yet, and how the reminders about it have fared."""

    files: list[str] = []
    """Absolute paths of code that it read and that no finding covers."""
    counted: int = 0
    """How many of those there were at the last reminder."""
    ignored: int = 0
    """Reminders since it last recorded."""
    reminded: bool = False
    """Since the last prompt, as are the next two."""
    recorded: bool = False
    committed: bool = False


class Conversation(msgspec.Struct, omit_defaults=True):
    """One context of a model. A subagent has its own."""

    checkouts: dict[str, CheckoutMemory] = {}
    """By root."""
    given: set[str] = set()
    """The findings that are in its context in full."""
    named: set[str] = set()
    """Those whose topics are."""
    effort: Effort = msgspec.field(default_factory=Effort)
    recheck_offers: int = 0
    """Since the last prompt."""
    wants_brief: bool = False
    briefed: bool = False
    compaction: str = ""

    def in_checkout(self, root: str) -> CheckoutMemory:
        return self.checkouts.setdefault(root, CheckoutMemory())

    def start(self) -> None:
        self.wants_brief = not self.briefed

    def prompt(self) -> None:
        self.recheck_offers = 0
        self.effort.reminded = self.effort.recorded = self.effort.committed = False

    def compact(self, mark: str) -> None:
        """What it read and was given may live on in the summary, so proof and news go on."""
        if not mark or mark != self.compaction:
            self.compaction, self.given, self.named = mark, set(), set()
            self.wants_brief, self.briefed = True, False
            for dealings in self.checkouts.values():
                dealings.crowded.clear()

    def give(self, root: str, finding: Finding) -> None:
        self.given.add(finding.id)
        self.follow(root, finding)

    def follow(self, root: str, finding: Finding) -> None:
        """It knows `finding` to be current, and should hear when that ends."""
        dealings = self.in_checkout(root)
        dealings.states[finding.id] = State.CURRENT
        dealings.note_current(finding.id)

    def record(self) -> None:
        self.effort = Effort(recorded=True)


class Memory:
    """The conversations, by name. The recent ones are in memory, and saved soon after a change."""

    def __init__(self, home: str) -> None:
        self._folder = Path(home, "conversations")
        self._recent: dict[str, Conversation] = {}
        self._unsaved: dict[str, Conversation] = {}
        self._pruned_at = 0.0

    def get(self, name: str) -> Conversation:
        # Events without a name cannot be told apart, so each is a conversation of its own.
        if not name:
            return Conversation()
        found = self._recent.pop(name, None) or self._unsaved.get(name) or self._load(name)
        self._recent[name] = found
        if len(self._recent) > _MOST_IN_MEMORY:
            del self._recent[next(iter(self._recent))]
        return found

    def with_subagents(self, name: str) -> list[Conversation]:
        """The conversation, and then its recent subagents, the latest first."""
        others = [c for n, c in self._recent.items() if name and n.startswith(f"{name}/")]
        return [self.get(name), *reversed(others)]

    def changed(self, name: str, conversation: Conversation) -> None:
        if name and conversation.checkouts:
            if not self._unsaved:
                asyncio.get_running_loop().call_later(_SAVE_AFTER_SECONDS, self.save)
            self._unsaved[name] = conversation

    def save(self) -> None:
        unsaved, self._unsaved = self._unsaved, {}
        with contextlib.suppress(OSError):
            for name, conversation in unsaved.items():
                self._folder.mkdir(exist_ok=True)
                self._path(name).write_bytes(msgspec.json.encode(conversation))
            if time.time() - self._pruned_at > _DAY:
                self._prune()

    def _load(self, name: str) -> Conversation:
        with contextlib.suppress(OSError, msgspec.MsgspecError):
            return msgspec.json.decode(self._path(name).read_bytes(), type=Conversation)
        return Conversation()

    def _prune(self) -> None:
        self._pruned_at = time.time()
        for path in self._folder.iterdir():
            if self._pruned_at - path.stat().st_mtime > _KEPT_DAYS * _DAY:
                path.unlink()

    def _path(self, name: str) -> Path:
        return self._folder / hashlib.sha256(name.encode()).hexdigest()[:32]
