"""Ranks a workspace's findings for a query: BM25 over postings in memory.

A finding is searchable as soon as it is recorded. In a large workspace, a score of 1 is one match
on a word that no other finding has. Nothing here depends on what was delivered before.
tests/bench/relevance.py measures any change to the constants.
"""

import functools
import math
from array import array
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from learnd_daemon.index import passages, scoring
from learnd_daemon.index.passages import Passage
from learnd_daemon.index.postings import Posting, Postings, slots_of
from learnd_daemon.index.ranked import Floor, Ranked, Slots
from learnd_daemon.index.scoring import Term
from learnd_daemon.model import paths, words
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.ledger import Ledger

# How many words of the statement one word counts for, in a topic or symbol and in a cue.
_NAME, _CUE = 3, 2
# What a query's filler words, and its files in hand together, count for beside its other words.
_FILLER, _FILE = 0.5, 0.25
# A few findings say little about which words are rare, so their scores count for less.
_IMAGINED_FINDINGS = 20
# A clear match scores this, plus a share of the query's worth: a long query matches more by chance.
_CLEAR, _CHANCE = 1.53, 0.075
# A finding is named if it scores this share of what a clear match does.
_NAMED = 0.2
# A prompt that asked for no findings has more words beside the point, and is taken to have a
# couple more than it does, so that one word in passing is no match.
_UNASKED_CHANCE, _UNASKED_WORDS = 0.12, 2
# For a prompt, a finding that shares no file with the best few keeps this share of its score.
_LEADERS, _OTHER_FILES = 3, 0.75
_BATCH = 2_000


class _Text(NamedTuple):
    """What a finding is found by."""

    topic: str
    statement: str
    cues: tuple[str, ...]
    symbols: tuple[str, ...]
    paths: tuple[str, ...]

    @classmethod
    def of(cls, finding: Finding) -> "_Text":
        claim = finding.claim
        symbols = dict.fromkeys([source.symbol or source.search for source in finding.sources])
        return cls(claim.topic, claim.statement, finding.cues, tuple(symbols), finding.paths)

    def terms(self) -> list[str]:
        return [
            *words.terms(" ".join([self.topic, *self.symbols])) * _NAME,
            *words.terms(" ".join(self.cues)) * _CUE,
            *words.terms(self.statement),
            *[term for path in self.paths for term in _path_terms(path)],
        ]


class Ranking:
    """The search index of one workspace, which all its checkouts share."""

    def __init__(self, ledger: Ledger) -> None:
        self.updated: list[Finding] = []
        """Each finding, each time that its text changed, for another index to follow."""
        self._ledger = ledger
        self._postings = Postings()
        self._texts: dict[int, _Text] = {}
        """What is indexed, by slot. A retracted finding no longer knows what its terms were."""
        self._scopes: dict[str, int] = {"/": 0}
        self._scope_of = array("i")
        self._overlaps: dict[str, NDArray[np.bool_]] = {}
        self._overviews: dict[str, Ranked] = {}

    @property
    def size(self) -> int:
        """How many findings are indexed."""
        return len(self._texts)

    def update(self, findings: Iterable[Finding]) -> None:
        """Index whatever is new in these findings: their record, their cues or their retraction."""
        self._scope_of.extend([0] * (len(self._ledger.findings) - len(self._scope_of)))
        batch: dict[int, list[str]] = {}
        for finding in findings:
            slot = finding.slot
            text = _Text.of(finding) if finding.live and finding.listed else None
            self._scope_of[slot] = self._scopes.setdefault(finding.claim.scope, len(self._scopes))
            if text == self._texts.get(slot):
                continue
            self.updated.append(finding)
            if old := self._texts.pop(slot, None):
                self._postings.remove(slot, old.terms())
            if text:
                self._texts[slot], batch[slot] = text, text.terms()
            if len(batch) == _BATCH:
                self._postings.add(batch)
                batch = {}
        self._postings.add(batch)
        self._overlaps, self._overviews = {}, {}

    def rank(self, intent: str, files: Sequence[str], scope: str) -> Ranked:
        """The findings for a task, or else those on `files`, or else a spread over `scope`."""
        if intent.strip():
            return self._by_passages(intent, files, scope, is_prompt=False)
        return self.within(self._by_files(files), scope) if files else self._overview(scope)

    def for_prompt(self, prompt: str, files: Sequence[str] = ()) -> Ranked:
        """As `rank`, but a clear match takes more, since a prompt did not ask for findings.

        It did ask about the `files` that it mentions, so findings on those are clear matches.
        """
        ranked = self._by_passages(prompt, files, "/", is_prompt=True)
        if not len(ranked.slots):
            return ranked
        if mentioned := self._on_files(files):
            on_them = Posting.of_any(mentioned).weights_of(ranked.slots.astype(np.int32)) > 0
            ranked.scores[on_them] = np.maximum(ranked.scores[on_them], ranked.full.least)
        # What a task needs is mostly in the files of its best matches, whatever its words.
        leaders = [self._ledger.findings[slot] for slot, _ in ranked.best(_LEADERS)]
        on_files = Posting.of_any(self._on_files([path for f in leaders for path in f.paths]))
        ranked.scores[on_files.weights_of(ranked.slots.astype(np.int32)) == 0] *= _OTHER_FILES
        return ranked

    def like(self, finding: Finding) -> Ranked:
        """The findings that share its wording, itself among them."""
        terms = words.terms(f"{finding.claim.topic} {finding.claim.statement}")
        return self._by_terms(dict.fromkeys(terms, 1.0), (), "/", is_prompt=False)

    def matched_words(self, intent: str, finding: Finding) -> list[str]:
        """The words of `intent`, as written, that count towards the finding's score."""
        text = self._texts.get(finding.slot)
        terms = set(text.terms() if text else ())
        matched = (word for word in intent.split() if not terms.isdisjoint(words.terms(word)))
        return list(dict.fromkeys(word.strip(".,:;?!\"'`") for word in matched))

    def within(self, ranked: Ranked, scope: str) -> Ranked:
        return ranked if scope == "/" else ranked.only(self.in_scope(ranked.slots, scope))

    def in_scope(self, slots: Slots, scope: str) -> NDArray[np.bool_]:
        """Which of these findings have a scope that overlaps `scope`."""
        if scope not in self._overlaps:
            overlaps = [paths.scopes_overlap(scope, other) for other in self._scopes]
            self._overlaps = {scope: np.array(overlaps)}
        return self._overlaps[scope].take(np.frombuffer(self._scope_of, np.int32).take(slots))

    def _by_passages(self, text: str, files: Sequence[str], scope: str, is_prompt: bool) -> Ranked:
        """Each finding by the passage that it matches best, on the scale of the whole text."""
        every = passages.of(text, by_sentence=is_prompt)
        whole, *parts = (self._by_terms(each, files, scope, is_prompt) for each in every)
        if not parts:
            return whole
        best = np.zeros(len(self._scope_of), np.float32)
        best[whole.slots] = whole.scores
        for part in parts:
            if part.full.least:  # A passage with no words has no scale.
                scaled = part.scores * (whole.full.least / part.full.least)
                best[part.slots] = np.maximum(best[part.slots], scaled)
        slots = best.nonzero()[0]
        return whole._replace(slots=slots, scores=best[slots])

    def _by_terms(
        self, passage: Passage, files: Sequence[str], scope: str, is_prompt: bool
    ) -> Ranked:
        postings, rarity = self._postings, _rarities(self.size)
        terms: list[Term] = []
        worth = _UNASKED_WORDS * rarity(1) if is_prompt else 0.0
        for word, share in passage.items():
            posting = postings.get(word)
            each = share * rarity(len(posting.slots) if posting else 1)
            each *= _FILLER if words.is_filler(word) else 1
            worth += each
            if posting:
                terms.append(Term(posting, each))
        if on_files := self._on_files(files):
            posting = Posting.of_any(on_files)
            terms.append(Term(posting, _FILE * rarity(len(posting.slots))))
        wanted = None if scope == "/" else functools.partial(self.in_scope, scope=scope)
        slots, scores = scoring.scores(terms, len(self._scope_of), wanted)
        clear = self._clear_score(worth, _UNASKED_CHANCE if is_prompt else _CHANCE)
        # A finding on a file in hand is worth naming, if there is room, whatever its words.
        named = Floor() if files else Floor(_NAMED * clear, rise=1 / 4)
        return Ranked(slots, scores, Floor(clear, rise=1 / 2), named)

    def _clear_score(self, worth: float, chance: float) -> float:
        """A query too short to score much is matched clearly by a finding that has all of it.

        Among a handful of findings, which seldom match by chance, a part of it is enough.
        """
        return min(_CLEAR + chance * worth, worth * self.size / (self.size + 3))

    def _on_files(self, files: Sequence[str]) -> list[Posting]:
        return [on for path in dict.fromkeys(files) if (on := self._postings.get(_file_term(path)))]

    def _by_files(self, files: Sequence[str]) -> Ranked:
        """Those that cite the most of them first, and then the newest."""
        postings = self._on_files(files)
        slots = slots_of(postings)
        if len(postings) > 1:
            slots, cited = np.unique(slots, return_counts=True)
            slots = slots[cited.argsort(kind="stable")]
        return Ranked.of_slots(slots[::-1].astype(np.intp))

    def _overview(self, scope: str) -> Ranked:
        """Each folder's newest finding goes before any folder's second."""
        if scope not in self._overviews:
            slots = np.sort(np.fromiter(self._texts, np.intp))[::-1]
            slots = slots[self.in_scope(slots, scope)]
            folders = np.frombuffer(self._scope_of, np.int32).take(slots)
            order = folders.argsort(kind="stable")
            turns = np.arange(len(order)) - folders[order].searchsorted(folders[order])
            self._overviews = {scope: Ranked.of_slots(slots[order[np.lexsort((order, turns))]])}
        return self._overviews[scope]


def _rarities(size: int) -> Callable[[int], float]:
    """BM25's inverse document frequency for a term that so many have, as a share of the highest."""
    highest = math.log((size + _IMAGINED_FINDINGS) / 1.5)
    return lambda having: math.log((size + 2) / (having + 0.5)) / highest


def _file_term(path: str) -> str:
    """No word has a slash, so this term stands for the file alone."""
    return f"/{path}"


@functools.lru_cache(4_096)
def _path_terms(path: str) -> tuple[str, ...]:
    """With its folders, so that the project's name, which is in most paths, counts for little."""
    return _file_term(path), *words.terms(path.rpartition(".")[0] or path)
