"""Applies what is on disk to one checkout's index. The gate, watcher and sweep all end here.

Content decides whether a file changed. Looks at the disk may finish out of order, so each takes a
turn before it starts, and none replaces the result of a later one.
"""

import asyncio
import copy
import functools
import itertools
import time
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from typing import TypeAlias

from msgspec import Struct

from learnd_daemon.evidence import disk, files
from learnd_daemon.evidence.trust import Trust
from learnd_daemon.freshness import completing
from learnd_daemon.freshness.folder_searches import FolderSearches
from learnd_daemon.freshness.looks import Glance, Look, look
from learnd_daemon.index.states import StateIndex
from learnd_daemon.model.events import Source
from learnd_daemon.model.ledger import Ledger
from learnd_daemon.model.readings import Reading
from learnd_daemon.model.symbols import Unresolved
from learnd_daemon.symbols import SymbolParser

Unfinished: TypeAlias = Callable[[], Awaitable[None]]
"""What is left to do for a path before its findings can be judged."""

# How long anyone waits for a parse, and how long once another has already taken longer than that.
_PARSE_SECONDS, _PARSE_SECONDS_BEHIND = 4.0, 0.25
_BEING_PARSED = Unresolved("unsupported", "the file is still being parsed", transient=True)


class _Seen(Struct, gc=False):
    """The look that a path's reading came from."""

    turn: int
    changed_ns: int
    checksum: int = 0
    signature: files.Signature = ()
    trust: Trust = Trust.NONE


@dataclass
class _Parse:
    """One content of one file, on its way through the parser."""

    data: bytes
    reading: Reading
    seen: _Seen
    """The latest look that found this content."""
    due: float
    task: asyncio.Task[None] = field(init=False)


class Tracker:
    """Knows what each cited path held at the last look, and brings that up to date when asked."""

    def __init__(self, root: str, index: StateIndex, parser: SymbolParser) -> None:
        self.root = root
        self.index = index
        self.incomplete: set[str] = set(index.ledger.by_path)
        """Paths with evidence that their reading, if they have one, cannot judge."""
        self.searched: dict[str, FolderSearches] = {}
        """By cited folder."""
        self.rehashes = 0
        self.next_turn = itertools.count().__next__
        self._parser = parser
        self._unsure: set[str] = set()
        """Files whose parse failed for a reason that may pass, such as a deadline under load."""
        self._seen: dict[str, _Seen] = {}
        self._parses: dict[tuple[str, int], _Parse] = {}
        """By path and checksum, oldest first."""

    def close(self) -> None:
        for parse in self._parses.values():
            parse.task.cancel()

    def changed_ns(self, path: str) -> int:
        """When the path took its present content, or was first seen to have lost it."""
        return seen.changed_ns if (seen := self._seen.get(path)) else 0

    def slow_parses(self) -> list[str]:
        """The files whose findings are held only because their parse is overdue."""
        now = time.monotonic()
        return sorted({path for (path, _), parse in self._parses.items() if parse.due < now})

    def expect(self, sources: Iterable[Source]) -> None:
        """Note new evidence, which the present readings may not be able to judge."""
        for source in sources:
            if source.search and source.path in self.searched:
                self.searched[source.path].texts.add(source.search)
            if source.path not in self._seen or self.index.readings[source.path].lacks(source):
                self.incomplete.add(source.path)

    def forget_uncited(self) -> bool:
        """Drop what is kept for paths that no finding cites any more. Whether there were any."""
        cited = self.index.ledger.by_path
        uncited = self._seen.keys() - cited.keys() if len(self._seen) > len(cited) else set()
        for path in uncited:
            del self._seen[path]
            self.index.forget(path)
            self.searched.pop(path, None)
            self._unsure.discard(path)
        return bool(uncited)

    def is_suspect(self, path: str, glance: Glance | None = None) -> bool:
        """Whether the path is worth reading, by its timestamps. Call it through `disk`."""
        return not self.is_unchanged(path, glance or Glance(self.root), Trust.HINT)

    def is_unchanged(self, path: str, glance: Glance, least: Trust) -> bool:
        """Whether its reading is whole, and a signature trusted this far says it is still true."""
        seen = self._seen.get(path)
        if seen is None or seen.trust < least or path in self.incomplete:
            return False
        return seen.signature == glance.signature(path)

    def was_read_since(self, path: str, turn: int) -> bool:
        """Whether its reading is whole, and from a look that began after that turn."""
        seen = self._seen.get(path)
        return seen is not None and seen.turn > turn and path not in self.incomplete

    async def read(self, path: str, since: int) -> Unfinished | None:
        """Bring the index up to date with the path, unless that takes a parse or a search.

        Someone else's search will do, if it began after turn `since`.
        """
        turn = self.next_turn()
        return self._apply(path, await disk.run(self.root, look, self.root, path), turn, since)

    def read_local(self, path: str, since: int) -> Unfinished | None:
        """As `read`, without waiting. Only for a local file system."""
        turn = self.next_turn()
        return self._apply(path, look(self.root, path), turn, since)

    def _apply(self, path: str, found: Look, turn: int, since: int) -> Unfinished | None:
        old = self._seen.get(path)
        if old and old.turn > turn:
            return None
        if found.problem == files.FOLDER and (searches := self._searches_of(path)):
            return functools.partial(self._search, path, searches, since)
        self.searched.pop(path, None)
        if found.problem:
            self._settle_without_file(path, Reading(problem=found.problem), turn)
            return None
        seen = _Seen(turn, found.changed_ns, found.checksum, found.signature, found.trust)
        if old and old.checksum == found.checksum:
            seen.changed_ns = old.changed_ns
            if path not in self.incomplete and path not in self._unsure:
                self._seen[path] = seen
                return None
            reading = _without_transient(self.index.readings[path])
        elif parse := self._parses.get((path, found.checksum)):
            reading = parse.reading
        else:
            self.rehashes += 1
            reading = Reading(files.fingerprint(found.data), renewals=self._renewals(path))
        lacking = completing.lacking(self.index.ledger, path, reading)
        if any(source.symbol_fingerprint for source in lacking):
            parse = self._parse(path, found.data, reading, seen)
            return functools.partial(self._await_parse, path, parse)
        self._settle(path, completing.complete_at_once(path, found.data, reading, lacking), seen)
        return None

    def _renewals(self, path: str) -> dict[tuple[str, str], Source | None]:
        """Those that were made hold for any content. A text that git lacked may have come since."""
        known = self.index.readings.get(path, Reading()).renewals
        return {key: renewal for key, renewal in known.items() if renewal}

    def _settle(self, path: str, reading: Reading, seen: _Seen) -> None:
        if path in self._seen and self._seen[path].turn > seen.turn:
            return
        self._seen[path] = seen
        self.incomplete.discard(path)
        self._unsure.discard(path)
        if reading.symbols and _without_transient(reading) != reading:
            self._unsure.add(path)
            seen.trust = Trust.NONE
        self.index.update(path, reading)

    def _settle_without_file(self, path: str, reading: Reading, turn: int) -> None:
        same = path in self._seen and self.index.readings[path] == reading
        self._settle(path, reading, _Seen(turn, self.changed_ns(path) if same else time.time_ns()))

    # Searches of folders.

    def _searches_of(self, path: str) -> FolderSearches | None:
        searches = self.searched.get(path)
        if searches is None or path in self.incomplete:
            texts = {s.search for s in completing.sources_in(self.index.ledger, path)} - {""}
            if not texts:
                return None
            if searches is None:
                searches = self.searched[path] = FolderSearches(self.root, path)
            searches.texts = texts
        return searches

    async def _search(self, path: str, searches: FolderSearches, since: int) -> None:
        async with searches.lock:
            # Queries that queue here share the next run.
            if self.was_read_since(path, since):
                return
            turn = self.next_turn()
            try:
                reading = Reading(searches=await searches.run())
            except files.Unreadable as fault:
                reading = Reading(problem=fault.problem)
            self._settle_without_file(path, reading, turn)

    # Parses. Each runs as a task of its own, so that it outlasts those who stop waiting for it.

    def _parse(self, path: str, data: bytes, reading: Reading, seen: _Seen) -> _Parse:
        key, now = (path, seen.checksum), time.monotonic()
        if parse := self._parses.get(key):
            parse.seen = max(parse.seen, seen, key=lambda look: look.turn)
            return parse
        oldest = next(iter(self._parses.values()), None)
        patience = _PARSE_SECONDS_BEHIND if oldest and oldest.due < now else _PARSE_SECONDS
        parse = self._parses[key] = _Parse(data, reading, seen, now + patience)
        parse.task = asyncio.create_task(self._run_parse(path, parse))
        return parse

    async def _run_parse(self, path: str, parse: _Parse) -> None:
        try:
            reading = await completing.complete(
                self._parser, self.index.ledger, self.root, path, parse.data, parse.reading
            )
            self._settle(path, reading, parse.seen)
        finally:
            del self._parses[path, parse.seen.checksum]

    async def _await_parse(self, path: str, parse: _Parse) -> None:
        """Past its due time, hold the findings that need the parse rather than the query."""
        await asyncio.wait([parse.task], timeout=max(0, parse.due - time.monotonic()))
        if parse.task.done() and not parse.task.cancelled():
            parse.task.result()
            return
        lacking = completing.lacking(self.index.ledger, path, parse.reading)
        symbols = {source.symbol: _BEING_PARSED for source in lacking if source.symbol}
        reading = parse.reading._replace(symbols={**parse.reading.symbols, **symbols})
        reading = completing.complete_at_once(path, parse.data, reading, lacking)
        self._settle(path, reading, copy.copy(parse.seen))


async def with_symbols(
    parser: SymbolParser, ledger: Ledger, path: str, data: bytes, reading: Reading, owner: str = ""
) -> Reading:
    return await completing.complete(parser, ledger, owner, path, data, reading)


def _without_transient(reading: Reading) -> Reading:
    """`reading`, less the symbols that are worth asking for again, and what was made of them."""
    passing = {
        name for name, s in reading.symbols.items() if isinstance(s, Unresolved) and s.transient
    }
    if not passing:
        return reading
    return reading._replace(
        symbols={name: s for name, s in reading.symbols.items() if name not in passing},
        followed={key: found for key, found in reading.followed.items() if key[0] not in passing},
    )
