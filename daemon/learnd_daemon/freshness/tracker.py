"""Applies what is on disk to one checkout's index. The gate, watcher and sweep all end here.

Content decides whether a file changed. Reads may finish out of order, so each takes a
turn before it starts, and none replaces the result of a later one.
"""

import asyncio
import functools
import itertools
import time
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field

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
from learnd_daemon.symbols.parser import SymbolParser

Unfinished = Callable[[], Awaitable[None]]
"""What is left to do for a path before its findings can be judged."""

# How long anyone waits for a parse, and how long once another has already taken longer than that.
_PARSE_SECONDS, _PARSE_SECONDS_BEHIND = 4.0, 0.25
_BEING_PARSED = Unresolved("unsupported", "the file is still being parsed", transient=True)


class _Stamp(Struct, gc=False):
    """When a path's reading was taken, and how to tell that it is still true."""

    turn: int
    changed_ns: int
    checksum: int = 0
    signature: Signature = ()
    is_final: bool = True
    """False if a symbol could not be had for now, so that the next read asks again."""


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
            if source.path not in self._stamps or self.index.readings[source.path].lacks(source):
                self.incomplete.add(source.path)

    def forget_uncited(self) -> bool:
        """Drop what is kept for paths that no finding cites any more. Whether there were any."""
        cited = self.index.ledger.by_path
        uncited = self._stamps.keys() - cited.keys() if len(self._stamps) > len(cited) else set()
        for path in uncited:
            del self._stamps[path], self.index.readings[path]
            self.searched.pop(path, None)
        return bool(uncited)

    def is_suspect(self, path: str, signatures: Signatures | None = None) -> bool:
        """Whether the path is worth reading, by its timestamps. Call it through `disk`."""
        stamp = self._stamps.get(path)
        if stamp is None or not (stamp.signature and stamp.is_final) or path in self.incomplete:
            return True
        return not (signatures or Signatures(self.root)).is_still(path, stamp.signature)

    def has_searched(self, path: str) -> bool:
        """Whether it is a folder whose searches have all been run, however long ago."""
        return path in self.searched and path not in self.incomplete

    def was_read_since(self, path: str, turn: int) -> bool:
        """Whether its reading is whole, and from a read that began after that turn."""
        stamp = self._stamps.get(path)
        return stamp is not None and stamp.turn > turn and path not in self.incomplete

    def read(self, path: str, since: int) -> Unfinished | None:
        """Bring the index up to date with the path, as far as that takes no waiting.

        Someone else's search will do, if it began after turn `since`.
        """
        if not disk.is_local(self.root):
            return functools.partial(self._read_remote, path, since)
        return self._apply(path, self.next_turn(), _read(self.root, path), since)

    async def _read_remote(self, path: str, since: int) -> None:
        turn, found = self.next_turn(), await disk.run(self.root, _read, self.root, path)
        if unfinished := self._apply(path, turn, found, since):
            await unfinished()

    def _apply(
        self, path: str, turn: int, found: files.Content | str, since: int
    ) -> Unfinished | None:
        old = self._stamps.get(path)
        if old and old.turn > turn:
            return None
        if isinstance(found, str):
            return self._apply_problem(path, turn, found, since)
        self.searched.pop(path, None)
        stamp = _Stamp(turn, found.status.st_ctime_ns, found.checksum, found.signature)
        if old and old.checksum == stamp.checksum:
            stamp.changed_ns = old.changed_ns
        if old and old.checksum == stamp.checksum and old.is_final:
            if path not in self.incomplete:
                self._stamps[path] = stamp
                return None
            reading = self.index.readings[path]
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

    def _apply_problem(self, path: str, turn: int, problem: str, since: int) -> Unfinished | None:
        if problem == files.FOLDER and self._texts_searched(path):
            searches = self.searched.setdefault(path, FolderSearches(self.root, path))
            return functools.partial(self._search, path, searches, since)
        self.searched.pop(path, None)
        if problem == OUTSIDE_SPARSE:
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
        answers = reading.symbols.values()
        stamp.is_final = not any(isinstance(s, Unresolved) and s.transient for s in answers)
        self.index.update(path, reading)

    def _settle_without_file(self, path: str, reading: Reading, turn: int) -> None:
        same = path in self._stamps and self.index.readings[path] == reading
        self._settle(path, reading, _Stamp(turn, self.changed_ns(path) if same else time.time_ns()))

    # Searches of folders.

    def _texts_searched(self, path: str) -> set[str]:
        return {source.search for source in completing.sources_in(self.index.ledger, path)} - {""}

    async def _search(self, path: str, searches: FolderSearches, since: int) -> None:
        async with searches.lock:
            # Queries that queue here share the next run.
            while not self.was_read_since(path, since):
                turn = self.next_turn()
                try:
                    reading = Reading(searches=await searches.run(self._texts_searched(path)))
                except files.Unreadable as fault:
                    reading = Reading(problem=fault.problem)
                self._settle_without_file(path, reading, turn)
                self.expect(completing.sources_in(self.index.ledger, path))  # Any that came since.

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
        self._settle(path, reading, parse.stamp)


def _read(root: str, path: str) -> files.Content | str:
    """The file, or its problem. Only git can confirm that it is outside a sparse checkout."""
    try:
        return files.read(root, path)
    except files.Unreadable as fault:
        may_be_left_out = fault.problem == files.MISSING and roots.may_be_sparse(root)
        return OUTSIDE_SPARSE if may_be_left_out else fault.problem
