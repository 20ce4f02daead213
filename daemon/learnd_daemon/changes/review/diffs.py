"""Cuts the comparison of two texts into the hunks that some code is in."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from learnd_daemon.model.lines import Row, compare

# A line that was replaced must not look deleted, so this many of its replacements come with it.
_MOST_COUNTERPARTS = 3


class Focus(NamedTuple):
    """The lines of the old text, and of the new, whose changes are wanted."""

    old: set[int]
    new: set[int]
    lone: "Focus | None" = None
    """The lines of the parts that came into the focus, or left it, as a whole."""

    def has(self, row: Row) -> bool:
        return row.old in self.old if row.mark == "-" else row.new in self.new


def within(old: Sequence[str], new: Sequence[str], focus: Focus) -> list[Row]:
    """The comparison of only the lines in focus, under their numbers in the whole texts."""
    old_numbers = [n for n in sorted(focus.old) if n <= len(old)]
    new_numbers = [n for n in sorted(focus.new) if n <= len(new)]
    rows = compare([old[n - 1] for n in old_numbers], [new[n - 1] for n in new_numbers])
    for side in (old_numbers, new_numbers):
        side.append(max(side, default=0) + 1)
    return [Row(mark, old_numbers[i - 1], new_numbers[k - 1], text) for mark, i, k, text in rows]


def with_crossings(rows: list[Row], focuses: Sequence[Focus]) -> list[Row]:
    """`rows`, where a line that has entered or left a focus is shown as removed and added.

    Its text is the same, but a decorator that a new function has taken over is a change. A whole
    helper that is no longer called, or now is, is not: the call is what changed.
    """
    kept = [row for row in rows if row.mark == " " and row.text.strip()] if focuses else []
    crossed = {
        row.old
        for old, new, lone in focuses
        if old and new
        for row in kept
        if (row.old in old) != (row.new in new)
        and not (lone and (row.old in lone.old or row.new in lone.new))
    }
    if not crossed:
        return rows
    return [
        row._replace(mark=mark)
        for row in rows
        for mark in ("-+" if row.mark == " " and row.old in crossed else row.mark)
    ]


def edits(rows: Sequence[Row], focus: Focus | None) -> Iterator[list[int]]:
    """For each stretch of changed rows, the places of those that are in focus."""
    for changed, run in groupby(range(len(rows)), key=lambda place: rows[place].mark != " "):
        places = list(run) if changed else []
        if wanted := [place for place in places if focus is None or focus.has(rows[place])]:
            marks = {rows[place].mark for place in wanted}
            counterparts = [place for place in places if rows[place].mark not in marks]
            shown = set(wanted)
            if len(counterparts) <= _MOST_COUNTERPARTS:
                shown.update(counterparts)
            # Blank lines between two that are shown cost less than the head of another hunk.
            for place, following in pairwise(sorted(shown)):
                if not any(rows[between].text for between in range(place + 1, following)):
                    shown.update(range(place + 1, following))
            yield sorted(shown)


def hunks(rows: Sequence[Row], places: Iterable[int]) -> list[list[Row]]:
    """The rows at `places`, with the unchanged row on either side."""
    shown = set(places)
    near = {place + step for place in shown for step in (-1, 1)}
    shown.update(place for place in near if 0 <= place < len(rows) and rows[place].mark == " ")
    runs: list[list[Row]] = []
    for place in sorted(shown):
        if place - 1 not in shown or not _follows(rows[place], rows[place - 1]):
            runs.append([])
        runs[-1].append(rows[place])
    return [trimmed for run in runs if (trimmed := _trimmed(run))]


def head(hunk: Sequence[Row]) -> str:
    """As in a unified diff, where an empty side names the line before it."""
    removed, added = (sum(row.mark != other for row in hunk) for other in "+-")
    return f"@@ -{hunk[0].old - (not removed)},{removed} +{hunk[0].new - (not added)},{added} @@"


def _follows(row: Row, last: Row) -> bool:
    """Whether no line of either text lies between the two, as one may after `within`."""
    return row.old - last.old <= 1 and row.new - last.new <= 1


def _trimmed(hunk: list[Row]) -> list[Row]:
    """Without blank context at either end. Empty if it is all context."""
    if all(row.mark == " " for row in hunk):
        return []
    telling = [place for place, row in enumerate(hunk) if row.mark != " " or row.text.strip()]
    return hunk[telling[0] : telling[-1] + 1]
