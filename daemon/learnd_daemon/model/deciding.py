"""Finds a source's deciding lines again in changed code, and tells whether they changed.

No code is kept, and git need not have the old text. Evidence holds *landmarks*: hashes of the few
words on each side of the lines' start and of their end. A formatter changes spacing and punctuation
but not words, and an edit seldom touches both sides of an edge.

Deciding lines only say what to read. No state depends on them, so a wrong guess here costs a look.
"""

import string
import struct
import textwrap
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate, compress, count, product
from typing import NamedTuple
from zlib import crc32

from learnd_daemon.model.lines import Span

_PUNCTUATION = string.punctuation.replace("_", "").encode()
_ONLY_WORDS = bytes.maketrans(_PUNCTUATION, b" " * len(_PUNCTUATION))
_WORDS_IN_A_LANDMARK = 6
_NO_WORDS = crc32(b"")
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
    """How many words of the region came before them."""
    words: int
    lines_above: int
    """Those without a word at their start, such as a brace."""
    lines_below: int


class Region:
    """The part of one text in which deciding lines lie: a symbol, or the whole file."""

    def __init__(self, text: bytes, span: Span | None = None) -> None:
        """`text` has LF line ends."""
        self._lines = text.removeprefix(b"\xef\xbb\xbf").removesuffix(b"\n").split(b"\n")
        self._span = span or (1, len(self._lines))
        spaced = b"\n".join(self._within(self._span)).translate(_ONLY_WORDS)
        self._words = spaced.split()
        counts = map(len, map(bytes.split, spaced.split(b"\n")))
        self._words_above = list(accumulate(counts, initial=0))
        """For each of its lines, and for its end, how many of its words come before."""

    def landmarks(self, lines: Span) -> str:
        """What to store so that `follow` finds `lines`, which lie in it. "" if they lack words."""
        above = self._words_above
        start, end = (min(n - self._span[0], len(above) - 1) for n in (lines[0], lines[1] + 1))
        start, end = above[start], above[end]
        if start == end:
            return ""
        first, last = self._line_of(start), self._line_of(end - 1)
        found = _Landmarks(
            text=self._hash_of_lines(lines),
            before=self._hash_before(start),
            head=self._hash_before(start + _WORDS_IN_A_LANDMARK),
            tail=self._hash_before(end),
            after=self._hash_before(end + _WORDS_IN_A_LANDMARK),
            offset=min(start, 0xFFFF),
            words=min(end - start, 0xFFFF),
            lines_above=min(first - lines[0], 0xFF),
            lines_below=min(lines[1] - last, 0xFF),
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
        starts = self._edges(old.before, old.head, old.offset)
        ends = self._edges(old.tail, old.after, old.offset + old.words)
        total = len(self._words)
        pairs = [(start, end) for start, end in product(starts, ends) if start < end]
        pairs += [(start, min(start + old.words, total)) for start in starts if start < total]
        pairs += [(max(end - old.words, 0), end) for end in ends if end]

        def fit(pair: tuple[int, int]) -> tuple[int, int, int]:
            start, end = pair
            growth, shift = abs(end - start - old.words), abs(start - old.offset)
            return starts[start] + ends[end], -growth, -shift

        if not pairs:
            return None
        start, end = max(pairs, key=fit)
        first, last = self._line_of(start), self._line_of(end - 1)
        highest = self._line_of(start - 1) + 1 if start else self._span[0]
        lowest = self._line_of(end) - 1 if end < total else self._span[1]
        return (
            min(first, max(first - old.lines_above, highest)),
            max(last, min(last + old.lines_below, lowest)),
        )

    def _edges(self, before: int, after: int, expected: int) -> Counter[int]:
        """For each place among the words where an edge may be, how many of its sides agree."""
        places = [
            *self._places_after(before),
            *(place - _WORDS_IN_A_LANDMARK for place in self._places_after(after)),
        ]
        sides = Counter(place for place in places if 0 <= place <= len(self._words))
        likeliest = sorted(sides, key=lambda place: (-sides[place], abs(place - expected)))
        return Counter({place: sides[place] for place in likeliest[:_MOST_PLACES]})

    def _places_after(self, landmark: int) -> Iterator[int]:
        return compress(count(), map(landmark.__eq__, self._hashes))

    @cached_property
    def _hashes(self) -> list[int]:
        """`_hash_before` for every place, in a third of the time that calling it would take."""
        size, total = _WORDS_IN_A_LANDMARK, len(self._words)
        windows = zip(*(self._words[shift:] for shift in range(size)), strict=False)
        hashes = [*map(self._hash_before, range(size)), *map(crc32, map(b" ".join, windows))]
        return hashes + list(map(self._hash_before, range(len(hashes), total + size + 1)))

    def _line_of(self, word: int) -> int:
        return self._span[0] + bisect_right(self._words_above, word) - 1

    def _hash_before(self, place: int) -> int:
        return crc32(b" ".join(self._words[max(0, place - _WORDS_IN_A_LANDMARK) : place]))

    def _hash_of_lines(self, lines: Span) -> int:
        filled = b"\n".join(filter(None, map(bytes.rstrip, self._within(lines))))
        return crc32(textwrap.dedent(filled.decode(errors="replace")).encode())

    def _within(self, lines: Span) -> list[bytes]:
        return self._lines[lines[0] - 1 : lines[1]]
