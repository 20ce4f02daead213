"""Sets one file beside an earlier text, and keeps to the lines that some sources cover."""

import asyncio
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain, pairwise

from learnd_daemon.changes.remembering import remembered
from learnd_daemon.changes.review import diffs
from learnd_daemon.changes.review.diffs import Focus
from learnd_daemon.changes.review.exhibits import Hunk, ReviewedSource
from learnd_daemon.evidence import disk, files
from learnd_daemon.freshness.completing import sources_in
from learnd_daemon.model.lines import Row, Span, compare, numbers, spans, split
from learnd_daemon.model.symbols import Symbol, Unresolved
from learnd_daemon.model.text import clean
from learnd_daemon.workspaces.checkout import Checkout

_TITLE_CHARS = 80
# A longer hunk is parted where a definition begins, so that a page can end there.
_LONG_HUNK_ROWS = 40

_Answers = Mapping[str, Symbol | Unresolved]
_Outline = Collection[tuple[str, Span]]


async def read_today(root: str, path: str) -> bytes | None:
    """The file's bytes, or None if it cannot be read."""
    try:
        return (await disk.read(root, path)).data
    except files.Unreadable:
        return None


class Comparison:
    """One file as it is after a change."""

    def __init__(self, checkout: Checkout, path: str, data: bytes) -> None:
        self.path = path
        self.data = data
        self.text = files.with_lf(data)
        self.fingerprint = files.fingerprint(self.text)
        self._lines = split(self.text)
        self._parser = checkout.parser
        self._ledger = checkout.ledger
        self._root = checkout.entry.root

    async def hunks(self, old: bytes, sources: Sequence[ReviewedSource]) -> list[Hunk]:
        """The changes since `old`, the text with LF line ends that all `sources` were recorded on.

        Those to their own symbols come before those to what the symbols rest on.
        """
        old_path = sources[0].source.path
        before = await self._resolve(old_path, old, [s.source.symbol for s in _symbolic(sources)])
        today = await self._today(sources)
        focuses = [_focus(source, before, today) for source in sources]
        known = [focus for focus in focuses if focus]
        union = Focus({n for f in known for n in f.old}, {n for f in known for n in f.new})
        focus = union if all(focuses) else None
        if focus and old_path != self.path:
            # The rest of the two files may have nothing to do with each other.
            rows = await asyncio.to_thread(diffs.within, split(old), self._lines, focus)
        else:
            rows = diffs.with_crossings(await self._compared(old), known)
            changed = [row for row in rows if row.mark != " "]
            # A symbol can change with none of its lines, as when what runs before it is reordered.
            if not all(any(map(each.has, changed)) for each in known):
                focus = None
        places = set(chain.from_iterable(diffs.edits(rows, focus)))
        own = Focus(_own_lines(before), _own_lines(today))
        early = places.intersection(chain.from_iterable(diffs.edits(rows, own)))
        outlines = _parts(before), _parts(today)
        if len(places) > _LONG_HUNK_ROWS and not focus:
            outlines = await self._outline(old_path, old), await self._outline(self.path, self.text)
        return [
            Hunk("diff", part, _title(part, *outlines), old_path if old_path != self.path else "")
            for hunk in (*diffs.hunks(rows, early), *diffs.hunks(rows, places - early))
            for part in _parted(hunk, *outlines)
        ]

    async def covered_code(self, sources: Sequence[ReviewedSource]) -> list[Hunk]:
        """The lines to read where there is no old text: all that the sources cover."""
        today, wanted = await self._today(sources), set[int]()
        every_line = set(range(1, len(self._lines) + 1))
        for each in sources:
            found = today.get(each.symbol) if each.source.symbol_fingerprint else None
            if isinstance(found, Symbol):
                wanted |= numbers(found.covered) & every_line
            elif found is None or found.kind != "unknown":
                wanted = every_line
        return [
            Hunk("code", [Row(" ", n, n, self._lines[n - 1]) for n in range(first, last + 1)])
            for first, last in spans(wanted)
        ]

    async def symbol_lines(self, name: str) -> Span | None:
        found = (await self._resolve(self.path, self.text, [name]))[name]
        return found.lines if isinstance(found, Symbol) else None

    @remembered
    async def _compared(self, old: bytes) -> list[Row]:
        return await asyncio.to_thread(compare, split(old), self._lines)

    async def _outline(self, path: str, text: bytes) -> _Outline:
        return (await self._parser.outline(path, text, owner=self._root)).items()

    async def _today(self, sources: Sequence[ReviewedSource]) -> _Answers:
        return await self._resolve(self.path, self.text, [s.symbol for s in _symbolic(sources)])

    async def _resolve(self, path: str, text: bytes, names: list[str]) -> _Answers:
        """It asks for every cited symbol, as the parser keeps its answer to that one question."""
        if not names:
            return {}
        cited = {source.symbol for source in sources_in(self._ledger, path)} - {""}
        answers = await self._parser.resolve(path, text, sorted({*names, *cited}), owner=self._root)
        return {name: answers[name] for name in names}


def _symbolic(sources: Sequence[ReviewedSource]) -> list[ReviewedSource]:
    """Those whose symbol's fingerprint counts, and not their whole file's."""
    return [each for each in sources if each.source.symbol_fingerprint]


def _focus(each: ReviewedSource, before: _Answers, today: _Answers) -> Focus | None:
    """The lines that the source covered and covers, or None where that may be any of them."""
    old, new = before.get(each.source.symbol), today.get(each.symbol)
    if not (each.source.symbol_fingerprint and new and isinstance(old, Symbol)):
        return None
    if isinstance(new, Symbol):
        lone = Focus(_lone_parts(old, new), _lone_parts(new, old))
        return Focus(numbers(old.covered), numbers(new.covered), lone)
    return Focus(numbers(old.covered), set()) if new.kind == "unknown" else None


def _lone_parts(symbol: Symbol, other: Symbol) -> set[int]:
    """The lines of each part that `symbol` rests on and that has no counterpart in `other`."""
    ours, theirs = (Counter(part.name for part in each.parts) for each in (symbol, other))
    # Statements that set a field go by their function's name, so any of them may be the new one.
    return numbers(p.lines for p in symbol.parts[1:] if ours[p.name] != theirs[p.name])


def _parts(answers: _Answers) -> _Outline:
    symbols = (found for found in answers.values() if isinstance(found, Symbol))
    return {(p.name, p.lines) for symbol in symbols for p in symbol.parts if not p.is_import}


def _own_lines(answers: _Answers) -> set[int]:
    return numbers(found.lines for found in answers.values() if isinstance(found, Symbol))


def _parted(rows: list[Row], before: _Outline, today: _Outline) -> Iterator[list[Row]]:
    cuts = []
    if len(rows) > _LONG_HUNK_ROWS:
        old_starts, new_starts = ({first for _, (first, _) in o} for o in (before, today))
        starts = Focus(old_starts, new_starts)
        # Row 1 stays with row 0, which may be mere context.
        cuts = [n for n in range(2, len(rows)) if rows[n].mark != " " and starts.has(rows[n])]
    return (rows[first:end] for first, end in pairwise([0, *cuts, len(rows)]))


def _title(rows: list[Row], before: _Outline, today: _Outline) -> str:
    """The smallest definition around the first change."""
    first = next((row for row in rows if row.mark != " " and row.text.strip()), rows[0])
    outline, line = (before, first.old) if first.mark == "-" else (today, first.new)
    around = [(end - top, name) for name, (top, end) in outline if top <= line <= end]
    return clean(min(around)[1])[:_TITLE_CHARS] if around else ""
