"""Adds up a query's postings, at a cost that does not grow with the workspace.

The rarest terms are read in full, and pick out the leading findings. The commonest, which have the
longest postings and add the least, are only looked up for those leaders. Up to some thousands of
findings every term is read in full, and so every score is exact.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from learnd_daemon.index.postings import UNIT, Posting, slots_of
from learnd_daemon.index.ranked import Scores, Slots

MOST_READ = 24_000
LEADERS = 64
_MOST_LOOKED_UP = 8
# Where terms are left to look up, a finding needs this share of the best sum to be kept at all.
_CONTENDS = 0.4


class Term(NamedTuple):
    """One term of a query: where it occurs, and what a match on it is worth."""

    posting: Posting
    worth: float


def scores(
    terms: list[Term], count: int, wanted: Callable[[Slots], NDArray[np.bool_]] | None
) -> tuple[Slots, Scores]:
    """The findings that match and are `wanted`, with their scores. `count` is how many exist."""
    rare, common = _split(terms)
    sums = _sums(rare, count)
    if wanted:
        matching = (sums > 0).nonzero()[0]
        sums[matching[~wanted(matching)]] = 0
    least = _CONTENDS * sums.max() if common else 0
    slots = (sums > least).nonzero()[0]
    found = sums.take(slots)
    if common and len(slots):
        leaders = _leaders(found)
        leading = slots.take(leaders).astype(np.int32)
        weights = np.array([term.posting.weights_of(leading) for term in common])
        found[leaders] += np.array([term.worth / UNIT for term in common], np.float32) @ weights
    return slots, found


def _split(terms: list[Term]) -> tuple[list[Term], list[Term]]:
    """Those to read in full, and those to look up."""
    terms = sorted(terms, key=lambda term: len(term.posting.slots))
    read = 0
    for place, term in enumerate(terms):
        read += len(term.posting.slots)
        if place and read > MOST_READ:
            return terms[:place], terms[place : place + _MOST_LOOKED_UP]
    return terms, []


def _sums(terms: list[Term], count: int) -> Scores:
    """By slot."""
    sizes = [len(term.posting.slots) for term in terms]
    worths = np.array([term.worth / UNIT for term in terms], np.float32).repeat(sizes)
    worths *= np.frombuffer(b"".join([term.posting.weights for term in terms]), np.uint8)
    sums = np.zeros(count, np.float32)
    np.add.at(sums, slots_of([term.posting for term in terms]), worths)
    return sums


def _leaders(found: Scores) -> Slots:
    """Places in `found`, in order."""
    if len(found) <= LEADERS:
        return np.arange(len(found))
    return np.sort(found.argpartition(-LEADERS)[-LEADERS:])
