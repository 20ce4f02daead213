"""Finds a source's deciding lines again in changed code, and tells whether they changed.

No code is kept, and git need not have the old text. Evidence holds *landmarks*: hashes of the few
words on each side of the lines' start and of their end. A formatter changes spacing and punctuation
but not words, and an edit seldom touches both sides of an edge.

Deciding lines only say what to read. No state depends on them, so a wrong guess here costs a look.
"""

import string
import struct
import textwrap
from bisect import bisect_left
from collections import Counter
from functools import cached_property
from itertools import product
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from learnd_daemon.model.lines import Span

_PUNCTUATION = string.punctuation.replace("_", "").encode()
_ONLY_WORDS = bytes.maketrans(_PUNCTUATION, b" " * len(_PUNCTUATION))
_WORDS_IN_A_LANDMARK = 6
_WEIGHTS = [0, *(31**power for power in range(_WORDS_IN_A_LANDMARK))]
_NO_WORDS = 0
# The words on each side of an edge are looked for within so many lines.
_MARGIN = 50
# Code that repeats itself has a landmark in many places. Those nearest its old place are tried.
_MOST_PLACES = 8
_PACKED = struct.Struct(">5I2H2B")


class Deciding(NamedTuple):
    """A source's deciding lines in today's text."""

    lines: Span | None
    """None if no trace of them is left."""
    changed: bool


class _Landmarks(NamedTuple):
    text: int
    """The hash of the lines themselves, less their common indentation."""
    before: int
    head: int
    tail: int
    after: int
    offset: int
    """How many lines of the region came before them."""
    words: int
    lines_above: int
    """Those without a word at their start, such as a brace."""
    lines_below: int


class _Words(NamedTuple):
    """The words of some lines. A place is how many of them come before it."""

    lines: list[int]
    """The line of each."""
    hashes: NDArray[np.int64]
    """For each place, and a few past the end, the hash of the last words before it."""


class Region:
    """The part of one text in which deciding lines lie: a symbol, or the whole file."""

    def __init__(self, text: bytes, span: Span | None = None) -> None:
        """`text` has LF line ends."""
        self._lines = text.removeprefix(b"\xef\xbb\xbf").removesuffix(b"\n").split(b"\n")
        self._span = span or (1, len(self._lines))

    def landmarks(self, lines: Span) -> str:
        """What to store so that `follow` finds `lines`, which lie in it. "" if they lack words."""
        (first, last), (top, bottom) = lines, self._span
        words = self._words_of((max(first - _MARGIN, top), min(last + _MARGIN, bottom)))
        start, end = bisect_left(words.lines, first), bisect_left(words.lines, last + 1)
        if start == end:
            return ""
        found = _Landmarks(
            text=self._hash_of_lines(lines),
            before=words.hashes[start],
            head=words.hashes[start + _WORDS_IN_A_LANDMARK],
            tail=words.hashes[end],
            after=words.hashes[end + _WORDS_IN_A_LANDMARK],
            offset=min(first - top, 0xFFFF),
            words=min(end - start, 0xFFFF),
            lines_above=min(words.lines[start] - first, 0xFF),
            lines_below=min(last - words.lines[end - 1], 0xFF),
        )
        return _PACKED.pack(*found).hex()

    def follow(self, landmarks: str) -> Deciding:
        if len(landmarks) != 2 * _PACKED.size:
            return Deciding(None, changed=True)
        old = _Landmarks(*_PACKED.unpack(bytes.fromhex(landmarks)))
        # Lines that were the whole region still are, whatever was added at its ends.
        lines = self._span if old.before == old.after == _NO_WORDS else self._find(old)
        return Deciding(lines, changed=not lines or self._hash_of_lines(lines) != old.text)

    def _find(self, old: _Landmarks) -> Span | None:
        """Between the start and end that most landmarks speak for, and are nearest in size."""
        line_of, total = self._words.lines, len(self._words.lines)
        expected = bisect_left(line_of, self._span[0] + old.offset)
        starts = self._edges(old.before, old.head, expected)
        ends = self._edges(old.tail, old.after, expected + old.words)
        pairs = [(start, end) for start, end in product(starts, ends) if start < end]
        pairs += [(start, min(start + old.words, total)) for start in starts if start < total]
        pairs += [(max(end - old.words, 0), end) for end in ends if end]

        def fit(pair: tuple[int, int]) -> tuple[int, int, int]:
            start, end = pair
            growth, shift = abs(end - start - old.words), abs(start - expected)
            return starts[start] + ends[end], -growth, -shift

        if not pairs:
            return None
        start, end = max(pairs, key=fit)
        first, last = line_of[start], line_of[end - 1]
        highest = line_of[start - 1] + 1 if start else self._span[0]
        lowest = line_of[end] - 1 if end < total else self._span[1]
        return (
            min(first, max(first - old.lines_above, highest)),
            max(last, min(last + old.lines_below, lowest)),
        )

    def _edges(self, before: int, after: int, expected: int) -> Counter[int]:
        """For each place among the words where an edge may be, how many of its sides agree."""
        hashes = self._words.hashes
        sides = Counter(np.flatnonzero(hashes[:-_WORDS_IN_A_LANDMARK] == before).tolist())
        sides.update(np.flatnonzero(hashes[_WORDS_IN_A_LANDMARK:] == after).tolist())
        likeliest = sorted(sides, key=lambda place: (-sides[place], abs(place - expected)))
        return Counter({place: sides[place] for place in likeliest[:_MOST_PLACES]})

    @cached_property
    def _words(self) -> _Words:
        return self._words_of(self._span)

    def _words_of(self, lines: Span) -> _Words:
        # No word is left with a comma in it, so one can stand for a line's end.
        spaced = b"\n".join(self._within(lines)).translate(_ONLY_WORDS).replace(b"\n", b" , ")
        each = np.fromiter(map(crc32, spaced.split()), np.int64)
        is_word = each != crc32(b",")
        numbers = lines[0] + np.cumsum(~is_word)[is_word]
        return _Words(numbers.tolist(), np.convolve(np.append(each[is_word], 0), _WEIGHTS) % 2**32)

    def _hash_of_lines(self, lines: Span) -> int:
        filled = b"\n".join(filter(None, map(bytes.rstrip, self._within(lines))))
        return crc32(textwrap.dedent(filled.decode(errors="replace")).encode())

    def _within(self, lines: Span) -> list[bytes]:
        return self._lines[lines[0] - 1 : lines[1]]
