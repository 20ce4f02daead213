"""Ranks by meaning, off the serving loop. Whenever it cannot, words alone answer.

Vectors live in memory only, so a retraction leaves none on disk.
"""

import asyncio
import contextlib
import os
from collections.abc import Callable, Sequence
from weakref import WeakKeyDictionary

import numpy as np
import structlog
from numpy.typing import NDArray

from learnd_daemon.index import passages
from learnd_daemon.index.ranked import Floor, Ranked
from learnd_daemon.index.ranking import Ranking
from learnd_daemon.model.findings import Finding

log = structlog.get_logger()

Encode = Callable[[Sequence[str]], NDArray[np.float32]]

# For all-MiniLM-L6-v2. A score is the cosine, less half the workspace's mean, plus `_WORDS` for a
# match by words that is just clear.
_WORDS = 0.2
_CLEAR, _NAMED = 0.48, 0.17
_FEWEST_AVERAGED = 10
_BATCH = 8
_DEADLINE = 1.0


class _Vectors:
    """One workspace's findings as unit vectors. A retracted finding's is zero."""

    def __init__(self) -> None:
        self.by_slot = np.zeros((0, 0), np.float32)
        self.done = 0
        """How many of the ranking's updates it has followed."""
        self.task: asyncio.Task[None] | None = None

    def put(self, findings: Sequence[Finding], vectors: NDArray[np.float32]) -> None:
        slots = [finding.slot for finding in findings]
        if max(slots) >= len(self.by_slot):
            grown = np.zeros((max(slots) * 5 // 4 + 64, vectors.shape[1]), np.float32)
            grown[: len(self.by_slot), : self.by_slot.shape[1]] = self.by_slot
            self.by_slot = grown
        self.by_slot[slots] = vectors * np.array([[finding.live] for finding in findings])
        self.done += len(findings)


class Meanings:
    """The model, once it has loaded, and each workspace's vectors."""

    def __init__(self, model: str) -> None:
        self.problem = ""
        self._encode: Encode | None = None
        self._vectors: WeakKeyDictionary[Ranking, _Vectors] = WeakKeyDictionary()
        self._loading = asyncio.create_task(self._load(model))

    def state(self, ranking: Ranking) -> str:
        """loading, missing, indexing or ready."""
        if self._encode is None:
            return "missing" if self.problem else "loading"
        return (
            "ready"
            if self._catch_up(ranking, self._encode).done == len(ranking.updated)
            else "indexing"
        )

    async def rank(
        self, ranking: Ranking, intent: str, by_words: Ranked, seconds: float = _DEADLINE
    ) -> Ranked:
        """`by_words` itself, if the model cannot answer within so many `seconds`."""
        if (encode := self._encode) and ranking.updated:
            vectors = self._catch_up(ranking, encode)
            # A finding that was just recorded is worth a short wait. A backlog is not.
            if len(ranking.updated) - vectors.done <= _BATCH:
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(min(seconds, _DEADLINE)):
                        if vectors.task:
                            await asyncio.shield(vectors.task)
                        count = ranking.size
                        return await asyncio.to_thread(
                            _score, encode, vectors, count, intent, by_words
                        )
        return by_words

    async def _load(self, model: str) -> None:
        try:
            self._encode = await asyncio.to_thread(_encoder, model)
        except Exception as error:  # Whatever the model's libraries raise, words still answer.
            absent = isinstance(error, ImportError)
            fix = "Install learnd[semantic]" if absent else "Check semantic_model in config.toml"
            cause = ascii(str(error).partition("\n")[0][:200])
            self.problem = f"Ranking is by words alone: {cause}. {fix}, and restart learnd."
            log.warning("model_missing", error=cause)

    def _catch_up(self, ranking: Ranking, encode: Encode) -> _Vectors:
        vectors = self._vectors.setdefault(ranking, _Vectors())

        async def fill() -> None:
            while batch := ranking.updated[vectors.done : vectors.done + _BATCH]:
                vectors.put(batch, await asyncio.to_thread(encode, list(map(_text, batch))))
            vectors.task = None

        if vectors.task is None and vectors.done < len(ranking.updated):
            vectors.task = asyncio.create_task(fill())
        return vectors


def _text(finding: Finding) -> str:
    """Cues come before the statement, since the model reads only the start of a long text."""
    return ". ".join([finding.claim.topic, *finding.cues, finding.claim.statement])


def _encoder(model: str) -> Encode:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from learnd_daemon.semantic.encoder import Encoder

    encode = Encoder(model).encode
    encode(["Some other kind of model fails here, and not in a query."])
    return encode


def _score(encode: Encode, vectors: _Vectors, count: int, intent: str, by_words: Ranked) -> Ranked:
    """`count` is how many findings there are."""
    cosines = vectors.by_slot @ encode([passages.own_words(intent)])[0]
    scores = np.zeros(max(len(cosines), by_words.slots.max(initial=0) + 1), np.float32)
    # What is near to everything, such as the project's name, says nothing.
    scores[: len(cosines)] = cosines - cosines.sum() / max(count, _FEWEST_AVERAGED) / 2
    # The model is poor at identifiers, and at languages that it was not trained on.
    scores[by_words.slots] += _WORDS * by_words.scores / (by_words.full.least or 1)
    slots = np.flatnonzero(scores >= _NAMED)
    return Ranked(slots, scores[slots], Floor(_CLEAR, rise=1 / 2), Floor(_NAMED, rise=1 / 4))
