"""Counts what agents on this machine were given, and what they missed because it was held.

Ranking never reads the counts, or what was given would be given more.
"""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from learnd_daemon.model.findings import Finding

Outcome = Literal["given", "named", "missed"]


class Use(NamedTuple):
    """One finding's counts."""

    given: int = 0
    """How often it was given in full."""
    characters: int = 0
    missed: int = 0
    """How often a task matched it while it was held."""


_UNUSED = Use()


class LogEntry(NamedTuple):
    """What became of one finding in one conversation."""

    conversation: str
    finding: str
    outcome: Outcome
    root: str
    at: int
    characters: int = 0


class Usage:
    """One workspace's counts, and the entries of its log that are not saved yet."""

    def __init__(self, saved: Iterable[tuple[Any, ...]] = ()) -> None:
        """`saved` has each finding's id, followed by the fields of its `Use`."""
        self.by_id: dict[str, Use] = {id_: Use(*counts) for id_, *counts in saved}
        """Only the findings that were ever given or missed."""
        self._unsaved: list[LogEntry] = []

    def of(self, finding: Finding) -> Use:
        return self.by_id.get(finding.id, _UNUSED)

    def add(self, entry: LogEntry) -> None:
        self._unsaved.append(entry)
        use = self.by_id.get(entry.finding, _UNUSED)
        if entry.outcome == "given":
            characters = use.characters + entry.characters
            self.by_id[entry.finding] = use._replace(given=use.given + 1, characters=characters)
        elif entry.outcome == "missed":
            self.by_id[entry.finding] = use._replace(missed=use.missed + 1)

    def totals(self) -> tuple[int, int, int]:
        """How many times findings were given, how many different ones, and their characters."""
        given = [use for use in self.by_id.values() if use.given]
        return sum(use.given for use in given), len(given), sum(use.characters for use in given)

    def take_unsaved(self) -> tuple[list[LogEntry], dict[str, Use]]:
        """The new entries, and the counts of their findings."""
        entries, self._unsaved = self._unsaved, []
        counted = {entry.finding for entry in entries} & self.by_id.keys()
        return entries, {id_: self.by_id[id_] for id_ in counted}
