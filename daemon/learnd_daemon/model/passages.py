"""Finds which lines of a file are in what a tool printed, or in what an agent typed.

A line counts only where it is certain to be that line: it has its number beside it, or it is part
of a passage that has a line which the file has once. `return None` alone could be any of them.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby, pairwise

from learnd_daemon.model.lines import Span, spans

# A line's number, as read tools and `nl` put it first, or as `grep -n` puts it after a path.
_NUMBER = re.compile(r"(?:\s*(?:Line |L)?|\S[^:]*?[:-])(\d{1,7})(?:[-:.|\t→]| [|│]|$)")
_HUNK = re.compile(r"@@ -[\d,]+ \+(\d{1,7})(?:,(\d{1,7}))? @@")


def split(text: str) -> list[str]:
    """Its lines, without the spaces at their ends, which tools may drop."""
    rows = text.removeprefix("\ufeff").removesuffix("\n").split("\n")
    return list(map(str.rstrip, rows))


class Passages:
    """One text, ready to be looked for in several files."""

    def __init__(self, text: str) -> None:
        self._rows = split(text)
        self._rows_with: dict[str, list[int]] = defaultdict(list)
        for row, line in enumerate(self._rows):
            self._rows_with[line].append(row)

    def of(self, lines: Sequence[str]) -> list[Span]:
        """Each stretch of these lines that the text has in one piece."""
        if self._has_all(lines):
            return [(1, len(lines))]
        numbers = [n for n, line in self._numbered if 0 < n <= len(lines) and lines[n - 1] == line]
        numbered = [(a, b) for a, b in spans(numbers) if any(lines[a - 1 : b])]
        # Of a search's output, no row is a whole line.
        has_any = not self._rows_with.keys().isdisjoint(filter(None, lines))
        return [*numbered, *self._unnumbered(lines)] if has_any else numbered

    @cached_property
    def _numbered(self) -> set[tuple[int, str]]:
        return {*_with_numbers(self._rows), *_in_diffs(self._rows)}

    def _has_all(self, lines: Sequence[str]) -> bool:
        starts = [r for r in self._rows_with.get(lines[0], ()) if r + len(lines) <= len(self._rows)]
        return any(self._rows[row : row + len(lines)] == lines for row in starts)

    def _unnumbered(self, lines: Sequence[str]) -> Iterator[Span]:
        offsets = self._offsets(lines)
        # Where two passages touch here and not in the file, this may be an older order of its
        # lines, so neither side of the seam is sure.
        filled = [row for row, line in enumerate(self._rows) if line]
        for seam in [pair for pair in pairwise(filled) if _disagree(offsets, *pair)]:
            offsets.update(dict.fromkeys(seam))
        for offset, run in groupby(range(len(self._rows)), offsets.get):
            rows = list(run)
            if offset is not None and sum(bool(self._rows[row]) for row in rows) > 1:
                yield rows[0] + offset + 1, rows[-1] + offset + 1

    def _offsets(self, lines: Sequence[str]) -> dict[int, int | None]:
        """For each row, how far from there the file has it. None if it fits in two places."""
        counts = Counter(lines)
        offsets: dict[int, int | None] = {}
        followed: set[tuple[int, int]] = set()
        for index, line in enumerate(lines):
            for anchor in self._rows_with.get(line, ()) if line and counts[line] == 1 else ():
                offset = index - anchor
                if (anchor, offset) not in followed:
                    for row in self._alike_around(anchor, offset, lines):
                        followed.add((row, offset))
                        offsets[row] = None if row in offsets else offset
        return offsets

    def _alike_around(self, anchor: int, offset: int, lines: Sequence[str]) -> range:
        def is_alike(row: int) -> bool:
            inside = 0 <= row < len(self._rows) and 0 <= row + offset < len(lines)
            return inside and self._rows[row] == lines[row + offset]

        first = last = anchor
        while is_alike(first - 1):
            first -= 1
        while is_alike(last + 1):
            last += 1
        return range(first, last + 1)


def _disagree(offsets: dict[int, int | None], row: int, next_row: int) -> bool:
    return row in offsets and next_row in offsets and offsets[row] != offsets[next_row]


def _with_numbers(rows: Sequence[str]) -> Iterator[tuple[int, str]]:
    for row in rows:
        if number := _NUMBER.match(row):
            rest = row[number.end() :]
            yield int(number[1]), rest
            yield int(number[1]), rest.removeprefix(" ")


def _in_diffs(rows: Sequence[str]) -> Iterator[tuple[int, str]]:
    """The new side of each hunk."""
    number = end = 0
    for row in rows:
        if hunk := _HUNK.match(row):
            number = int(hunk[1])
            end = number + int(hunk[2] or 1)
        elif number < end and row[:1] in ("", " ", "+"):
            yield number, row[1:]
            number += 1
