"""Applies what is on disk to one checkout's index. The gate, watcher and sweep all end here.

Content decides whether a file changed. Reads may finish out of order, so each takes a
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

from learnd_daemon.evidence import disk, files, roots
from learnd_daemon.evidence.signatures import Signature, Signatures
from learnd_daemon.evidence.tracked import Tracked
from learnd_daemon.freshness import completing
from learnd_daemon.freshness.folder_searches import FolderSearches
from learnd_daemon.index.states import StateIndex
from learnd_daemon.model.events import Source
from learnd_daemon.model.readings import OUTSIDE_SPARSE, Reading
from learnd_daemon.model.symbols import Unresolved
from learnd_daemon.symbols import SymbolParser

Unfinished: TypeAlias = Callable[[], Awaitable[None]]
"""What is left to do for a path before its findings can be judged."""

# How long anyone waits for a parse, and how long once another has already taken longer than that.
_PARSE_SECONDS, _PARSE_SECONDS_BEHIND = 4.0, 0.25
_BEING_PARSED = Unresolved("unsupported", "the file is still being parsed", transient=True)
_MISSING_IN_SPARSE = "is missing, perhaps because the checkout is sparse"


class _Stamp(Struct, gc=False):
    """When a path's reading was taken, and how to tell that it is still true."""

    turn: int
    changed_ns: int
    checksum: int = 0
    signature: Signature = ()


@dataclass
class _Parse:
    """One content of one file, on its way through the parser."""

    data: bytes
    reading: Reading
    stamp: _Stamp
    """That of the latest read that found this content."""
    due: float
    task: asyncio.Task[None] = field(init=False)


class Tracker:
    """Knows what each cited path held at the last read, and brings that up to date when asked."""

    def __init__(self, root: str, index: StateIndex, parser: SymbolParser) -> None:
        self.root = root
        self.index = index
        self.incomplete: set[str] = set(index.ledger.by_path)
        """Paths with evidence that their reading, if they have one, cannot judge."""
        self.searched: dict[str, FolderSearches] = {}
        """By cited folder."""
        self.tracked = Tracked(root)
        self.rehashes = 0
        self.next_turn = itertools.count().__next__
        self._parser = parser
        self._stamps: dict[str, _Stamp] = {}
        self._parses: dict[tuple[str, int], _Parse] = {}
        """By path and checksum, oldest first."""

    def close(self) -> None:
        for parse in self._parses.values():
            parse.task.cancel()

    def changed_ns(self, path: str) -> int:
        """When the path took its present content, or was first found to have lost it."""
        return stamp.changed_ns if (stamp := self._stamps.get(path)) else 0

    def slow_parses(self) -> list[str]:
        """The files whose findings are held only because their parse is overdue."""
        now = time.monotonic()
        return sorted({path for (path, _), parse in self._parses.items() if parse.due < now})

    def expect(self, sources: Iterable[Source]) -> None:
        """Note new evidence, which the present readings may not be able to judge."""
        for source in sources:
            if source.search and source.path in self.searched:
                self.searched[source.path].texts.add(source.search)
            if source.path not in self._stamps or self.index.readings[source.path].lacks(source):
                self.incomplete.add(source.path)

    def forget_uncited(self) -> bool:
        """Drop what is kept for paths that no finding cites any more. Whether there were any."""
        cited = self.index.ledger.by_path
        uncited = self._stamps.keys() - cited.keys() if len(self._stamps) > len(cited) else set()
        for path in uncited:
            del self._stamps[path]
            self.index.forget(path)
            self.searched.pop(path, None)
        return bool(uncited)

    def is_suspect(self, path: str, signatures: Signatures | None = None) -> bool:
        """Whether the path is worth reading, by its timestamps. Call it through `disk`."""
        stamp = self._stamps.get(path)
        if stamp is None or not stamp.signature or path in self.incomplete:
            return True
        return not (signatures or Signatures(self.root)).is_still(path, stamp.signature)

    def has_searched(self, path: str) -> bool:
        """Whether it is a folder whose searches have all been run, however long ago."""
        return path in self.searched and path not in self.incomplete

    def was_read_since(self, path: str, turn: int) -> bool:
        """Whether its reading is whole, and from a read that began after that turn."""
        stamp = self._stamps.get(path)
        return stamp is not None and stamp.turn > turn and path not in self.incomplete

    async def read(self, path: str, since: int) -> Unfinished | None:
        """Bring the index up to date with the path, unless that takes a parse or a search.

        Someone else's search will do, if it began after turn `since`.
        """
        turn = self.next_turn()
        return self._apply(path, await disk.run(self.root, _read, self.root, path), turn, since)

    def read_local(self, path: str, since: int) -> Unfinished | None:
        """As `read`, without waiting. Only for a local file system."""
        turn = self.next_turn()
        return self._apply(path, _read(self.root, path), turn, since)

    def _apply(
        self, path: str, found: files.Content | files.Unreadable, turn: int, since: int
    ) -> Unfinished | None:
        old = self._stamps.get(path)
        if old and old.turn > turn:
            return None
        if isinstance(found, files.Unreadable):
            return self._apply_problem(path, found.problem, turn, since)
        self.searched.pop(path, None)
        stamp = _Stamp(turn, found.status.st_ctime_ns, found.checksum, found.signature)
        if old and old.checksum == stamp.checksum:
            stamp.changed_ns = old.changed_ns
            reading = _without_transient(self.index.readings[path])
            if path not in self.incomplete and reading is self.index.readings[path]:
                self._stamps[path] = stamp
                return None
        elif parse := self._parses.get((path, stamp.checksum)):
            reading = parse.reading
        else:
            self.rehashes += 1
            reading = Reading(files.fingerprint(found.data), renewals=self._renewals(path))
        lacking = completing.lacking(self.index.ledger, path, reading)
        if any(source.symbol_fingerprint for source in lacking):
            parse = self._parse(path, found.data, reading, stamp)
            return functools.partial(self._await_parse, path, parse)
        self._settle(path, completing.complete_at_once(path, found.data, reading, lacking), stamp)
        return None

    def _apply_problem(self, path: str, problem: str, turn: int, since: int) -> Unfinished | None:
        if problem == files.FOLDER and (searches := self._searches_of(path)):
            return functools.partial(self._search, path, searches, since)
        self.searched.pop(path, None)
        if problem == _MISSING_IN_SPARSE:
            return functools.partial(self._ask_if_left_out, path, turn)
        self._settle_without_file(path, Reading(problem=problem), turn)
        return None

    async def _ask_if_left_out(self, path: str, turn: int) -> None:
        problem = OUTSIDE_SPARSE if await self.tracked.is_left_out(path) else files.MISSING
        self._settle_without_file(path, Reading(problem=problem), turn)

    def _renewals(self, path: str) -> dict[tuple[str, str], Source | None]:
        """Those that were made hold for any content. A text that git lacked may have come since."""
        known = self.index.readings.get(path, Reading()).renewals
        return {key: renewal for key, renewal in known.items() if renewal}

    def _settle(self, path: str, reading: Reading, stamp: _Stamp) -> None:
        if path in self._stamps and self._stamps[path].turn > stamp.turn:
            return
        self._stamps[path] = stamp
        self.incomplete.discard(path)
        if _without_transient(reading) is not reading:
            stamp.signature = ()  # So that a sweep asks again.
        self.index.update(path, reading)

    def _settle_without_file(self, path: str, reading: Reading, turn: int) -> None:
        same = path in self._stamps and self.index.readings[path] == reading
        self._settle(path, reading, _Stamp(turn, self.changed_ns(path) if same else time.time_ns()))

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

    def _parse(self, path: str, data: bytes, reading: Reading, stamp: _Stamp) -> _Parse:
        key, now = (path, stamp.checksum), time.monotonic()
        if parse := self._parses.get(key):
            parse.stamp = max(parse.stamp, stamp, key=lambda each: each.turn)
            return parse
        oldest = next(iter(self._parses.values()), None)
        patience = _PARSE_SECONDS_BEHIND if oldest and oldest.due < now else _PARSE_SECONDS
        parse = self._parses[key] = _Parse(data, reading, stamp, now + patience)
        parse.task = asyncio.create_task(self._run_parse(path, parse))
        return parse

    async def _run_parse(self, path: str, parse: _Parse) -> None:
        try:
            reading = await completing.complete(
                self._parser, self.index.ledger, self.root, path, parse.data, parse.reading
            )
            self._settle(path, reading, parse.stamp)
        finally:
            del self._parses[path, parse.stamp.checksum]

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
        self._settle(path, reading, copy.copy(parse.stamp))


def _read(root: str, path: str) -> files.Content | files.Unreadable:
    try:
        return files.read(root, path)
    except files.Unreadable as fault:
        if fault.problem == files.MISSING and roots.may_be_sparse(root):
            return files.Unreadable(fault.code, _MISSING_IN_SPARSE)
        return fault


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
