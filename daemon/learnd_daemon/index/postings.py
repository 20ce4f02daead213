"""For each term, the findings that have it and its BM25 weight in each, at five bytes a posting."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, count

import numpy as np

UNIT = 100
"""A weight of 1, as it is stored."""
_SATURATION = 1.2

Field = tuple[int, Sequence[str], float]
"""A finding's slot, some of its terms, and what one occurrence counts for, up to 2.55."""
Posting = tuple[bytearray, bytearray]
"""Slots as int32, and weights as uint8."""


class Postings(dict[str, Posting]):
    def add(self, fields: Sequence[Field]) -> None:
        """All the fields of one finding come in one call."""
        sizes = [len(terms) for _, terms, _ in fields]
        if not any(sizes):
            return
        numbers: dict[str, int] = defaultdict(count().__next__)
        every = chain.from_iterable([terms for _, terms, _ in fields])
        # One sort of term, slot and weight, packed in that order, brings each posting together.
        packed = np.fromiter(map(numbers.__getitem__, every), np.int64, sum(sizes)) << 40
        packed |= np.repeat([slot << 8 | round(w * UNIT) for slot, _, w in fields], sizes)
        packed.sort()
        starts = np.flatnonzero(np.diff(packed >> 8, prepend=-1))
        keys, counts = packed[starts] >> 8, np.add.reduceat(packed & 255, starts) / UNIT
        weights = (UNIT * counts * (_SATURATION + 1) / (counts + _SATURATION)).astype(np.uint8)
        slots, values = keys.astype(np.int32).tobytes(), weights.tobytes()
        ends = np.cumsum(np.bincount(keys >> 32)).tolist()
        for term, start, end in zip(numbers, [0, *ends], ends, strict=False):
            posting = self.get(term) or self.setdefault(term, (bytearray(), bytearray()))
            posting[0].extend(slots[4 * start : 4 * end])
            posting[1].extend(values[start:end])
