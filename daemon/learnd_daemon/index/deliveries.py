"""Counts how often each finding was delivered, and in how much text. Counts only."""

from collections import Counter
from collections.abc import Iterable

Row = tuple[str, int, int]


class Deliveries:
    def __init__(self) -> None:
        self.total = 0
        self.counts: Counter[str] = Counter()
        self.characters: Counter[str] = Counter()
        self._unsaved: set[str] = set()

    def restore(self, saved: Iterable[Row]) -> None:
        for finding, count, characters in saved:
            self.total += count
            self.counts[finding], self.characters[finding] = count, characters

    def count(self, finding: str, characters: int) -> None:
        self.total += 1
        self.counts[finding] += 1
        self.characters[finding] += characters
        self._unsaved.add(finding)

    def take_unsaved(self) -> list[Row]:
        unsaved, self._unsaved = self._unsaved, set()
        return [(finding, self.counts[finding], self.characters[finding]) for finding in unsaved]
