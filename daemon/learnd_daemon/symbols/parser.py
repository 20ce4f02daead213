"""The daemon's side of symbol parsing: fair turns and a cache in front of the worker processes.

Nothing here blocks the event loop or raises. A file's `owner` is the checkout that asks. Each
owner gets a few of the workers, so a pile of slow files delays only its own checkout. An answer
is cached only if the content alone decided it. All content has LF line ends.
"""

import asyncio
import hashlib
import os
import time
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple
from weakref import WeakValueDictionary

from msgspec import msgpack

from learnd_daemon.model.symbols import Choice, Lines, Symbol, Unresolved
from learnd_daemon.symbols.languages import NO_GRAMMAR, language_of
from learnd_daemon.symbols.pool import Pool
from learnd_daemon.symbols.wire import Find, ListNames, Question, Request, Resolve

MAX_BYTES = 2 << 20
MAX_NAME = 1000
WORKERS_PER_OWNER = min(4, max(2, (os.cpu_count() or 0) - 1))
WORKERS = 4 * WORKERS_PER_OWNER
CACHED_PARTS = 200_000

Answer = Symbol | Unresolved
_RESOLVED = msgpack.Decoder(list[Answer])
_FOUND: msgpack.Decoder[Choice | Unresolved] = msgpack.Decoder(Choice | Unresolved)


class _Version(NamedTuple):
    """A file with one content."""

    key: bytes
    """The same for files of the same language and content."""
    path: str
    content: bytes


class _Failure(NamedTuple):
    answer: Unresolved
    retry_at: float


@dataclass
class _Owner:
    """Exists while one of its files is waiting or being parsed."""

    slots: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(WORKERS_PER_OWNER))
    turns: WeakValueDictionary[bytes, asyncio.Lock] = field(default_factory=WeakValueDictionary)
    """By file, so that many questions about one take one worker and one analysis."""

    def turn(self, version: _Version) -> asyncio.Lock:
        return self.turns.setdefault(version.key, asyncio.Lock())


class SymbolParser:
    """Answers the daemon's questions about the symbols in a file."""

    def __init__(
        self,
        *,
        cpu_seconds: float = 4.0,
        deadline: float = 15.0,
        idle_seconds: float = 900.0,
        retry_seconds: float = 30.0,
    ) -> None:
        self._pool = Pool(cpu_seconds, deadline, idle_seconds)
        self._retry_seconds = retry_seconds
        self._slots = asyncio.Semaphore(WORKERS)
        self._owners: WeakValueDictionary[str, _Owner] = WeakValueDictionary()
        self._answers: OrderedDict[bytes, list[Answer]] = OrderedDict()
        self._cached_parts = 0
        self._failures: dict[tuple[bytes, type], _Failure] = {}
        """By file and kind of question, as one kind can be too much work where another is not."""

    async def resolve(
        self, path: str, content: bytes, names: Sequence[str], owner: str = ""
    ) -> dict[str, Answer]:
        """The symbol of each full name, such as one that a finding stores. No other will do."""
        if isinstance(version := _version(path, content), Unresolved):
            return dict.fromkeys(names, version)
        names = list(dict.fromkeys(names))
        question = Resolve([_sendable(name) for name in names])
        key = hashlib.sha256(version.key + msgpack.encode(question)).digest()
        if (answers := self._recall(key)) is None:
            asking = self._owners.setdefault(owner, _Owner())
            async with asking.turn(version):
                if (answers := self._recall(key)) is None:
                    reply = await self._ask_in_turn(asking, version, question)
                    if isinstance(reply, Unresolved):
                        return dict.fromkeys(names, reply)
                    answers = self._remember(key, _RESOLVED.decode(reply))
        return dict(zip(names, answers, strict=True))

    async def find(
        self, path: str, content: bytes, typed: str, lines: Lines | None = None, owner: str = ""
    ) -> Choice | Unresolved:
        """What a name as someone typed it stands for. `lines` say where they saw it."""
        reply = await self._ask(path, content, Find(_sendable(typed), lines), owner)
        if isinstance(reply, Unresolved):
            return reply
        return _FOUND.decode(reply)

    async def outline(self, path: str, content: bytes, owner: str = "") -> dict[str, Lines]:
        """Every full name with its lines. Empty if the file cannot be analysed."""
        reply = await self._ask(path, content, ListNames(), owner)
        return {} if isinstance(reply, Unresolved) else msgpack.decode(reply, type=dict[str, Lines])

    def warm(self) -> None:
        """Has a worker started, if none is ready. Returns at once."""
        self._pool.warm()

    async def close(self) -> None:
        await self._pool.close()

    async def _ask(
        self, path: str, content: bytes, question: Question, owner: str
    ) -> bytes | Unresolved:
        if isinstance(version := _version(path, content), Unresolved):
            return version
        asking = self._owners.setdefault(owner, _Owner())
        async with asking.turn(version):
            return await self._ask_in_turn(asking, version, question)

    async def _ask_in_turn(
        self, asking: _Owner, version: _Version, question: Question
    ) -> bytes | Unresolved:
        now, asked = time.monotonic(), (version.key, type(question))
        self._failures = {key: one for key, one in self._failures.items() if now < one.retry_at}
        if asked in self._failures:
            return self._failures[asked].answer
        async with asking.slots, self._slots:
            reply = await self._pool.ask(Request(question, version.path, version.content))
        if isinstance(reply, Unresolved):
            self._failures[asked] = _Failure(reply, time.monotonic() + self._retry_seconds)
        return reply

    def _recall(self, key: bytes) -> list[Answer] | None:
        if key in self._answers:
            self._answers.move_to_end(key)
        return self._answers.get(key)

    def _remember(self, key: bytes, answers: list[Answer]) -> list[Answer]:
        self._cached_parts += _weight(answers) - _weight(self._answers.get(key, []))
        self._answers[key] = answers
        while self._cached_parts > CACHED_PARTS:
            self._cached_parts -= _weight(self._answers.popitem(last=False)[1])
        return answers


def _version(path: str, content: bytes) -> _Version | Unresolved:
    if (language := language_of(path)) is None:
        return NO_GRAMMAR
    if len(content) > MAX_BYTES:
        return Unresolved("unsupported", "the file is too large to parse")
    key = hashlib.sha256(f"{language} ".encode() + content).digest()
    return _Version(key, _sendable(path), content)


def _sendable(text: str) -> str:
    return text[:MAX_NAME].encode(errors="replace").decode()


def _weight(answers: list[Answer]) -> int:
    return sum(4 + (len(answer.parts) if isinstance(answer, Symbol) else 0) for answer in answers)
