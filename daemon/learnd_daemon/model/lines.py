"""Line numbers, and the comparison of two texts line by line."""

import bisect
import difflib
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

# difflib is quadratic, so it gets only the small stretches that have no unique line to go by.
_MOST_PAIRS_COMPARED = 40_000
_MOST_DEPTH = 8

Span = tuple[int, int]
"""A first and a last line, counted from 1."""
ALL: Span = (1, 2**31 - 1)


class Row(NamedTuple):
    """One line of a diff. On a side that lacks it, its number is that of the line to follow."""

    mark: str
    old: int
    new: int
    text: str


def count(text: bytes) -> int:
    return max(1, text.count(b"\n") + (not text.endswith(b"\n")))


def split(text: bytes) -> list[str]:
    """Line ends must be LF. Bytes that are not UTF-8 are spelled out, so that a change shows."""
    return text.decode(errors="backslashreplace").removesuffix("\n").split("\n") if text else []


def spans(line_numbers: Iterable[int]) -> tuple[Span, ...]:
    known = set(line_numbers)
    firsts = sorted(number for number in known if number - 1 not in known)
    lasts = sorted(number for number in known if number + 1 not in known)
    return tuple(zip(firsts, lasts, strict=True))


def meeting(some: Iterable[Span], others: Sequence[Span]) -> list[Span]:
    """Those of `some` that overlap any of `others`."""
    return [(a, b) for a, b in some if any(a <= last and first <= b for first, last in others)]


def numbers(some: Iterable[Span]) -> set[int]:
    return {number for first, last in some for number in range(first, last + 1)}


def compare(old: Sequence[str], new: Sequence[str]) -> list[Row]:
    """Every line of both texts, marked " ", "-" or "+"."""
    rows, i, k = [], 0, 0
    for mark in _marks(old, new, _MOST_DEPTH):
        rows.append(Row(mark, i + 1, k + 1, new[k] if mark == "+" else old[i]))
        if mark != "+":
            i += 1
        if mark != "-":
            k += 1
    return rows


def _marks(old: Sequence[str], new: Sequence[str], depth: int) -> str:
    """The mark of each row, by patience diff: unique lines are matched first."""
    start, end, shorter = 0, 0, min(len(old), len(new))
    while start < shorter and old[start] == new[start]:
        start += 1
    while end < shorter - start and old[-1 - end] == new[-1 - end]:
        end += 1
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    middle = "-" * len(old) + "+" * len(new)
    if depth and old and new and (anchors := _anchors(old, new)):
        edges = pairwise([(-1, -1), *anchors, (len(old), len(new))])
        gaps = ((old[i + 1 : j], new[k + 1 : m]) for (i, k), (j, m) in edges)
        middle = " ".join(_marks(*gap, depth - 1) if any(gap) else "" for gap in gaps)
    elif 0 < len(old) * len(new) <= _MOST_PAIRS_COMPARED:
        middle = ""
        for tag, i, j, k, m in difflib.SequenceMatcher(None, old, new).get_opcodes():
            middle += " " * (j - i) if tag == "equal" else "-" * (j - i) + "+" * (m - k)
    return " " * start + middle + " " * end


def _anchors(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """The longest series of lines that each side has once, and both in the same order."""
    in_old, in_new = Counter(old), Counter(new)
    places = {line: m for m, line in enumerate(new) if in_new[line] == 1 == in_old[line]}
    pairs = [(j, places[line]) for j, line in enumerate(old) if line in places]
    ends: list[int] = []
    before: dict[int, int] = {}
    for _, m in pairs:
        length = bisect.bisect_left(ends, m)
        ends[length : length + 1] = [m]
        before[m] = ends[length - 1] if length else -1
    kept, m = set(), ends[-1] if ends else -1
    while m >= 0:
        kept.add(m)
        m = before[m]
    return [(j, m) for j, m in pairs if m in kept]
