"""Scores a workspace's findings against a query: BM25 over in-memory postings, in NumPy.

A finding is searchable as soon as it is added. What is not relevant gets no place at all.
"""

import math
from array import array
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from learnd_daemon.index.postings import Field, Postings
from learnd_daemon.model import paths, words
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.ledger import Ledger

Slots = NDArray[np.intp]
Scores = NDArray[np.float64]

_TYPICAL_TERMS = 24
_TOPIC, _SYMBOL, _PATH, _CODE = 2.0, 1.0, 0.5, 0.3
_IN_HAND = 0.8


class Ranked(NamedTuple):
    """The relevant findings, in no order."""

    slots: Slots
    scores: Scores
    cutoff: float = 0.0
    """The share of the best delivered score that another must reach."""


class Ranking:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._text = Postings()
        self._code = Postings()
        self.has_code = bytearray()
        """By slot: whether the identifiers of its cited code are indexed."""
        self._scopes: dict[str, int] = {}
        self._scope_of = array("i")
        self._worth = array("f")
        self._brief: Scores | None = None

    def add(self, findings: Sequence[Finding]) -> None:
        missing = len(self._ledger.findings) - len(self._scope_of)
        self._scope_of.extend([0] * missing)
        self._worth.extend([0] * missing)
        self.has_code += bytes(missing)
        self._brief = None
        for start in range(0, len(findings), 10_000):
            batch = findings[start : start + 10_000]
            self._text.add([field for finding in batch for field in _fields(finding)])
        for finding in findings:
            scope = self._scopes.setdefault(finding.claim.scope, len(self._scopes))
            self._scope_of[finding.slot] = scope
            self._worth[finding.slot] = _worth(finding)

    def add_code(self, identifiers: Iterable[tuple[Finding, Sequence[str]]]) -> None:
        fields = [(f.slot, terms, _CODE) for f, terms in identifiers if not self.has_code[f.slot]]
        self._code.add(fields)
        for slot, _, _ in fields:
            self.has_code[slot] = True

    def rank(self, intent: str, in_hand: Sequence[str], scope: str, strict: bool = False) -> Ranked:
        """`in_hand` are cited files. With no intent, only their findings are relevant.

        `strict` keeps to what is clearly relevant, for findings that nobody asked for.
        """
        ranked = (
            self._by_words(intent, in_hand, strict) if intent.strip() else self._by_worth(in_hand)
        )
        if scope in ("", "/") or not len(ranked.slots):
            return ranked
        keep = self.in_scope(ranked.slots, scope)
        return ranked._replace(slots=ranked.slots[keep], scores=ranked.scores[keep])

    def in_scope(self, slots: Slots, scope: str) -> NDArray[np.bool_]:
        overlaps = np.array([paths.scopes_overlap(scope, other) for other in self._scopes or ["/"]])
        return np.take(overlaps, np.frombuffer(self._scope_of, np.int32)[slots])

    def _by_words(self, intent: str, in_hand: Sequence[str], strict: bool) -> Ranked:
        count = len(self._scope_of)
        scores = np.zeros(count)
        for term in set(words.terms(intent)):
            for postings in (self._text, self._code):
                if posting := postings.get(term):
                    rarity = math.log(1 + (count + 0.5) / (len(posting[0]) + 0.5))
                    slots = np.frombuffer(posting[0], np.int32)
                    scores[slots] += rarity * np.frombuffer(posting[1], np.float32)
        scores[self._citing(in_hand)] *= 1 + _IN_HAND
        found = np.flatnonzero(scores > strict * 2 * math.log(1 + (count + 0.5) / 1.5))
        return Ranked(found, scores[found], 0.4)

    def _by_worth(self, in_hand: Sequence[str]) -> Ranked:
        if in_hand:
            slots = self._citing(in_hand)
            return Ranked(slots, np.frombuffer(self._worth, np.float32)[slots].astype(np.float64))
        if self._brief is None:
            self._brief = self._spread()
        return Ranked(np.arange(len(self._brief)), self._brief)

    def _spread(self) -> Scores:
        """Scores that put each folder's best finding before any folder's second."""
        worth = np.frombuffer(self._worth, np.float32)
        scopes = np.frombuffer(self._scope_of, np.int32)
        order = np.lexsort((-worth, scopes))
        places = np.empty(len(order))
        places[order] = np.arange(len(order)) - np.searchsorted(scopes[order], scopes[order])
        return 1 / (1 + places + 1 / (1 + worth))

    def _citing(self, cited: Sequence[str]) -> Slots:
        by_path = self._ledger.by_path
        return np.array(list({f.slot for path in cited for f in by_path.get(path, ())}), np.intp)


def _fields(finding: Finding) -> list[Field]:
    terms = words.terms(finding.claim.statement)
    length = 0.5 + 0.5 * len(terms) / _TYPICAL_TERMS
    symbols = " ".join([source.symbol for source in finding.sources])
    return [
        (finding.slot, terms, 1 / length),
        (finding.slot, words.terms(finding.claim.topic), _TOPIC),
        (finding.slot, words.terms(symbols), _SYMBOL),
        (finding.slot, words.terms(" ".join(finding.paths)), _PATH),
    ]


def _worth(finding: Finding) -> float:
    return 1 + math.log(max(1, len(finding.evidence)))
