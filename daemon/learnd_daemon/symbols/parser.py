"""The daemon's side of symbol parsing: fair turns and a cache in front of the worker processes.

Nothing here blocks the event loop or raises. A file's `owner` is the checkout that asks. Each
owner gets a few of the workers, so a pile of slow files delays only its own checkout. An answer
is cached only if the content alone decided it. All content has LF line ends.
"""

import asyncio
import hashlib
import os
from collections import OrderedDict
from collections.abc import Sequence
from weakref import WeakValueDictionary

from msgspec import msgpack

from learnd_daemon.model.lines import Span
from learnd_daemon.model.symbols import Choice, Symbol, Unresolved
from learnd_daemon.symbols.languages import NO_GRAMMAR, language_of
from learnd_daemon.symbols.pool import Pool

MAX_BYTES = 2 << 20
MAX_NAME = 1000
CACHE_BYTES = 16 << 20
RETRY_SECONDS = 30.0
WORKERS_PER_OWNER = min(4, max(2, (os.cpu_count() or 0) - 1))
WORKERS = 4 * WORKERS_PER_OWNER

_RESOLVED = msgpack.Decoder(list[Symbol | Unresolved])
_FOUND: msgpack.Decoder[Choice | Unresolved] = msgpack.Decoder(Choice | Unresolved)


class SymbolParser:
    """Answers the daemon's questions about the symbols in a file."""

    def __init__(self) -> None:
        self._pool = Pool()
        self._slots = asyncio.Semaphore(WORKERS)
        self._owner_slots: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()
        self._turns: WeakValueDictionary[tuple[str, bytes], asyncio.Lock] = WeakValueDictionary()
        """By owner and file, so that many questions about one take one worker and one analysis."""
        self._replies: OrderedDict[bytes, bytes] = OrderedDict()
        self._room = CACHE_BYTES
        self._failures: dict[tuple[bytes, object], Unresolved] = {}
        """By file and kind of question, until it is time to try again."""

    async def resolve(
        self, path: str, content: bytes, names: Sequence[str], owner: str = ""
    ) -> dict[str, Symbol | Unresolved]:
        """The symbol of each full name, such as one that a finding stores. No other will do."""
        reply = await self._ask(path, content, owner, "resolve", *map(_sendable, names))
        if isinstance(reply, Unresolved):
            return dict.fromkeys(names, reply)
        return dict(zip(names, _RESOLVED.decode(reply), strict=True))

    async def find(
        self, path: str, content: bytes, typed: str, lines: Span | None = None, owner: str = ""
    ) -> Choice | Unresolved:
        """What a name as someone typed it stands for. `lines` say where they saw it."""
        reply = await self._ask(path, content, owner, "find", _sendable(typed), lines)
        return reply if isinstance(reply, Unresolved) else _FOUND.decode(reply)

    async def outline(self, path: str, content: bytes, owner: str = "") -> dict[str, Span]:
        """Every full name with its lines. Empty if the file cannot be analysed."""
        reply = await self._ask(path, content, owner, "outline")
        return {} if isinstance(reply, Unresolved) else msgpack.decode(reply, type=dict[str, Span])

    def warm(self) -> None:
        """Has a worker started, if there is none. Returns at once."""
        self._pool.warm()

    async def close(self) -> None:
        await self._pool.close()

    async def _ask(
        self, path: str, content: bytes, owner: str, *question: object
    ) -> bytes | Unresolved:
        if language_of(path) is None:
            return NO_GRAMMAR
        if len(content) > MAX_BYTES:
            return Unresolved("unsupported", "the file is too large to parse")
        path = _sendable(path)
        file = hashlib.sha256(path.encode() + b"\0" + content).digest()
        key, kind = file + msgpack.encode(question), (file, question[0])
        async with self._turns.setdefault((owner, file), asyncio.Lock()):
            if key in self._replies:
                self._replies.move_to_end(key)
                return self._replies[key]
            if kind in self._failures:
                return self._failures[kind]
            owner_slots = self._owner_slots.setdefault(owner, asyncio.Semaphore(WORKERS_PER_OWNER))
            async with owner_slots, self._slots:
                reply = await self._pool.ask(path, content, question)
            if isinstance(reply, Unresolved):
                self._failures[kind] = reply
                asyncio.get_running_loop().call_later(RETRY_SECONDS, self._failures.pop, kind, None)
            elif key not in self._replies:
                self._remember(key, reply)
            return reply

    def _remember(self, key: bytes, reply: bytes) -> None:
        self._replies[key] = reply
        self._room -= len(key) + len(reply)
        while self._room < 0:
            self._room += sum(map(len, self._replies.popitem(last=False)))


def _sendable(text: str) -> str:
    return text[:MAX_NAME].encode(errors="replace").decode()
