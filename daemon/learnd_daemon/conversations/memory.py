"""What is remembered of each conversation: ids, paths, fingerprints and states, never text.

Each is one small file, so a conversation outlives the daemon and idle ones cost no memory. Losing
one means that findings are given again and that code is read again, so nothing is synced to disk.
"""

import asyncio
import contextlib
import hashlib
import time
from collections.abc import Iterable
from pathlib import Path

import msgspec

from learnd_daemon.delivery import frame
from learnd_daemon.delivery.entries import Held
from learnd_daemon.delivery.frame import Selection
from learnd_daemon.index.usage import LogEntry, Outcome
from learnd_daemon.model.seen import Seen
from learnd_daemon.model.states import State
from learnd_daemon.model.text import NOTICE
from learnd_daemon.workspaces.checkout import Checkout

_DAY = 24 * 3600
_KEPT_DAYS = 30
_MOST_IN_MEMORY = 128
_SAVE_AFTER_SECONDS = 1.0


class CheckoutMemory(msgspec.Struct, omit_defaults=True):
    """What a conversation has been given in one checkout, and what it is owed there."""

    states: dict[str, State] = {}
    """Each finding that it was given, and the state that it last heard of."""
    undermined: set[str] = set()
    """Those of them whose deciding lines are known to have changed."""
    edited: set[str] = set()
    """The paths that it has edited since the last answer."""
    due: list[str] = []
    """Findings to give at the next event that takes context, if they are current then."""
    due_topics: list[str] = []

    def heard(self, id_: str, state: State = State.CURRENT) -> None:
        """It knows the finding to be in that state, and should hear when that ends."""
        self.states[id_] = state
        if state is State.CURRENT:
            self.undermined.discard(id_)


class Task(msgspec.Struct, omit_defaults=True):
    """What is kept of the last prompt that any finding bore on, and what it has led to."""

    bearing: list[str] = []
    """Those findings, best first."""
    read_brought: bool = False
    """Whether a read has brought one of them."""
    corrections_asked: int = 0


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
    said: set[str] = set()
    """The frame's standing lines that are."""
    missed: set[str] = set()
    """The held findings that have been counted as missed by it."""
    seen: Seen = msgspec.field(default_factory=Seen)
    task: Task = msgspec.field(default_factory=Task)
    effort: Effort = msgspec.field(default_factory=Effort)
    wants_brief: bool = False
    briefed: bool = False
    compaction: str = ""

    def in_checkout(self, root: str) -> CheckoutMemory:
        return self.checkouts.setdefault(root, CheckoutMemory())

    def compact(self, mark: str) -> None:
        """What it read and was given may live on in the summary, so proof and updates go on."""
        if not mark or mark != self.compaction:
            self.compaction, self.given, self.named, self.said = mark, set(), set(), set()
            self.wants_brief, self.briefed, self.task.read_brought = True, False, False

    def receive(self, checkout: Checkout, name: str, chosen: Selection) -> None:
        """This answer is now in its context. The workspace's log has it under `name`."""
        for entry in chosen.findings:
            self.given.add(entry.id)
            self.said |= {NOTICE, frame.UNCHANGED}
            self.in_checkout(checkout.entry.root).heard(entry.id)
            _log(checkout, name, entry.id, "given", len(entry.topic) + len(entry.statement))
        for topic in chosen.more:
            self.named.add(topic.id)
            self.said |= {NOTICE, frame.MORE}
            _log(checkout, name, topic.id, "named")
        self.miss(checkout, name, chosen.held)

    def miss(self, checkout: Checkout, name: str, held: Iterable[Held]) -> None:
        """It would have been given these in full, were they not held. Each counts once."""
        for entry in held:
            if entry.id not in self.missed:
                self.missed.add(entry.id)
                _log(checkout, name, entry.id, "missed")


def _log(checkout: Checkout, name: str, id_: str, outcome: Outcome, characters: int = 0) -> None:
    now, root = time.time_ns() // 1_000_000, checkout.entry.root
    checkout.workspace.usage.add(LogEntry(_hashed(name)[:16], id_, outcome, root, now, characters))


def _hashed(name: str) -> str:
    """A client's name for a conversation can be the path of its transcript."""
    return hashlib.sha256(name.encode()).hexdigest()[:32]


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

    def changed(self, name: str, conversation: Conversation) -> None:
        if name and (conversation.checkouts or conversation.seen != Seen()):
            if not self._unsaved:
                asyncio.get_running_loop().call_later(_SAVE_AFTER_SECONDS, self.save)
            self._unsaved[name] = conversation

    def save(self) -> None:
        unsaved, self._unsaved = self._unsaved, {}
        with contextlib.suppress(OSError):
            for name, conversation in unsaved.items():
                self._folder.mkdir(exist_ok=True)
                (self._folder / _hashed(name)).write_bytes(msgspec.json.encode(conversation))
            if time.time() - self._pruned_at > _DAY:
                self._prune()

    def _load(self, name: str) -> Conversation:
        with contextlib.suppress(OSError, msgspec.MsgspecError):
            saved = (self._folder / _hashed(name)).read_bytes()
            return msgspec.json.decode(saved, type=Conversation)
        return Conversation()

    def _prune(self) -> None:
        self._pruned_at = time.time()
        for path in self._folder.iterdir():
            if self._pruned_at - path.stat().st_mtime > _KEPT_DAYS * _DAY:
                path.unlink()
