"""Sets one file beside earlier texts of it, and keeps to the lines that some sources cover."""

import asyncio
from collections.abc import Mapping, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

from learnd_daemon.changes import texts
from learnd_daemon.changes.review import diffs
from learnd_daemon.changes.review.diffs import Focus
from learnd_daemon.changes.review.moves import Move
from learnd_daemon.evidence import files
from learnd_daemon.model import reasons
from learnd_daemon.model.events import Source
from learnd_daemon.model.lines import Row, compare, numbers
from learnd_daemon.model.symbols import Part, Symbol, Unresolved
from learnd_daemon.model.text import clean
from learnd_daemon.symbols import SymbolParser

_TITLE_CHARS = 80

_Answers = Mapping[str, Symbol | Unresolved]


class Doubt(NamedTuple):
    """A source that no longer matches."""

    source: Source
    commit: str = ""
    """The commit that its evidence was taken on, if it says."""
    move: Move | None = None

    @property
    def symbol(self) -> str:
        """Today's name of the symbol whose fingerprint counts, or "" if the whole file does."""
        name = self.move.symbol if self.move else self.source.symbol
        return name if self.source.symbol_fingerprint else ""


class Hunk(NamedTuple):
    """Changed lines with their neighbours, and the code they are in if the last hunk was not."""

    rows: list[Row]
    title: str


class Comparison:
    """One file as it is after a change. It remembers what it gave, and gives no change twice."""

    def __init__(self, parser: SymbolParser, root: str, path: str, data: bytes) -> None:
        self.path = path
        self.text = files.with_lf(data)
        self.lines = texts.lines(data)
        self._parser = parser
        self._root = root
        self._given_rows: set[tuple[str, int, str]] = set()
        self._given_lines: set[int] = set()

    @property
    def has_given_lines(self) -> bool:
        return bool(self._given_lines)

    async def hunks(
        self, old: bytes, doubts: Sequence[Doubt], own_first: bool = False
    ) -> list[Hunk]:
        """The changes since `old`, which is the text that all of `doubts` were recorded on.

        `own_first` puts the changes to their symbols before the changes to what those rest on.
        """
        recorded = [doubt.source.symbol for doubt in doubts if doubt.symbol]
        before, today = await asyncio.gather(
            self._resolve(doubts[0].source.path, old, recorded), self._today(doubts)
        )
        focuses = [_focus(doubt, before, today) for doubt in doubts]
        own = Focus(_own_lines(before), _own_lines(today)) if own_first else Focus(set(), set())
        hunks = await asyncio.to_thread(self._new_hunks, old, focuses, own)
        parts = _parts_by_size(before), _parts_by_size(today)
        titles = ["", *(_title(rows, *parts) for rows in hunks)]
        changing = (title * (title != last) for last, title in pairwise(titles))
        return list(map(Hunk, hunks, changing))

    async def excerpt(self, doubts: Sequence[Doubt]) -> list[int]:
        """The lines to read where there is no old text: each symbol and its changed parts."""
        today, wanted = await self._today(doubts), set[int]()
        for doubt in doubts:
            found = today.get(doubt.symbol)
            if isinstance(found, Symbol):
                wanted |= _lines_to_read(doubt.source, found)
            elif found is None or found.kind != "unknown":
                wanted.update(range(1, len(self.lines) + 1))
                break
        new, self._given_lines = wanted - self._given_lines, self._given_lines | wanted
        return sorted(number for number in new if number <= len(self.lines))

    def _new_hunks(self, old: bytes, focuses: list[Focus | None], first: Focus) -> list[list[Row]]:
        rows = compare(texts.lines(old), self.lines)
        rows = diffs.with_crossings(rows, [focus for focus in focuses if focus])
        changed = [row for row in rows if row.mark != " "]
        # A symbol can change with none of its lines, as when what runs before it is reordered.
        narrow = [focus for focus in focuses if focus and any(map(focus.has, changed))]
        focus = Focus(set().union(*(f.old for f in narrow)), set().union(*(f.new for f in narrow)))
        places: set[int] = set()
        for edit in diffs.edits(rows, focus if len(narrow) == len(focuses) else None):
            keys = {(rows[place].mark, rows[place].new, rows[place].text) for place in edit}
            if not keys <= self._given_rows:
                places.update(edit)
                self._given_rows |= keys
        early = places.intersection(chain.from_iterable(diffs.edits(rows, first)))
        return diffs.hunks(rows, early) + diffs.hunks(rows, places - early)

    async def _today(self, doubts: Sequence[Doubt]) -> _Answers:
        return await self._resolve(self.path, self.text, [doubt.symbol for doubt in doubts])

    async def _resolve(self, path: str, text: bytes, names: list[str]) -> _Answers:
        return await self._parser.resolve(path, text, sorted(set(names) - {""}), owner=self._root)


def _lines_to_read(source: Source, symbol: Symbol) -> set[int]:
    itself, *others = symbol.parts
    covered, changed = numbers(symbol.covered), reasons.changed_parts(source, symbol)
    # What was deleted or reordered shows only in the whole of what is left.
    if not changed or len(symbol.parts) < len(source.tags) // len(itself.tag):
        return covered
    wanted = numbers([symbol.lines]) | (covered & numbers(p.lines for p in changed))
    if itself in changed:
        # Its own text is more than its lines, where it is defined in several places.
        beside = (p.lines for p in others if not p.lines[0] <= symbol.lines[0] <= p.lines[1])
        wanted |= covered - numbers(beside)
    return wanted


def _focus(doubt: Doubt, before: _Answers, today: _Answers) -> Focus | None:
    """The lines that the source covered and covers, or None where that may be any of them."""
    old, new = before.get(doubt.source.symbol), today.get(doubt.symbol)
    if not (new and isinstance(old, Symbol)):
        return None
    if isinstance(new, Symbol):
        lone = Focus(_lone_parts(old, new), _lone_parts(new, old))
        return Focus(numbers(old.covered), numbers(new.covered), lone)
    return Focus(numbers(old.covered), set()) if new.kind == "unknown" else None


def _lone_parts(symbol: Symbol, other: Symbol) -> set[int]:
    """The lines of each part that `symbol` rests on and `other` does not."""
    shared = {part.name for part in other.parts}
    return numbers(part.lines for part in symbol.parts[1:] if part.name not in shared)


def _symbols(answers: _Answers) -> list[Symbol]:
    return [answer for answer in answers.values() if isinstance(answer, Symbol)]


def _own_lines(answers: _Answers) -> set[int]:
    return numbers(symbol.lines for symbol in _symbols(answers))


def _parts_by_size(answers: _Answers) -> list[Part]:
    parts = {part for symbol in _symbols(answers) for part in symbol.parts}
    return sorted(parts, key=lambda part: (part.lines[1] - part.lines[0], part.lines, part.name))


def _title(rows: list[Row], before: list[Part], today: list[Part]) -> str:
    """The smallest part around the hunk's first change, unless the hunk shows its top."""
    first = next(row for row in rows if row.mark != " ")
    if first.mark == "-":
        parts, line, top = before, first.old, rows[0].old
    else:
        parts, line, top = today, first.new, rows[0].new
    part = next((part for part in parts if part.lines[0] <= line <= part.lines[1]), None)
    return clean(part.name)[:_TITLE_CHARS] if part and part.lines[0] < top else ""
