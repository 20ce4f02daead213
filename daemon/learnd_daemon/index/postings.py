"""For each term, the findings that have it and its BM25 weight in each, at five bytes a posting."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

UNIT = 100
"""A weight of 1, as it is stored."""
_SATURATION = 1.2

Field = tuple[int, Sequence[str], float]
"""A finding's slot, some of its terms, and what one occurrence counts for."""
Posting = tuple[bytearray, bytearray]
"""Slots as int32, and weights as uint8."""


class Postings(dict[str, Posting]):
    def add(self, fields: Sequence[Field]) -> None:
        """All the fields of one finding come in one call."""
        every = list(chain.from_iterable([terms for _, terms, _ in fields]))
        if not every:
            return
        numbers = {term: number for number, term in enumerate(dict.fromkeys(every))}
        sizes = [len(terms) for _, terms, _ in fields]
        keys = np.fromiter(map(numbers.__getitem__, every), np.int64, len(every)) << 32
        keys |= np.repeat([slot for slot, _, _ in fields], sizes)
        keys, which = np.unique(keys, return_inverse=True)
        counts = np.bincount(which, np.repeat([weight for _, _, weight in fields], sizes))
        weights = (UNIT * counts * (_SATURATION + 1) / (counts + _SATURATION)).astype(np.uint8)
        slots, values = keys.astype(np.int32).tobytes(), weights.tobytes()
        ends = np.cumsum(np.bincount(keys >> 32)).tolist()
        for term, start, end in zip(numbers, [0, *ends], ends, strict=False):
            posting = self.get(term) or self.setdefault(term, (bytearray(), bytearray()))
            posting[0].extend(slots[4 * start : 4 * end])
            posting[1].extend(values[start:end])
