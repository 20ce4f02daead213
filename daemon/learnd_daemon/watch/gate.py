"""The gate: the one place that keeps the promise never to deliver a stale finding.

A state that comes through it rests only on files that were read after the gate was made, so it
counts every write that finished before the query began, whatever the watcher saw.
"""

import asyncio
from collections.abc import Callable
from typing import TypeVar

from learnd_daemon.model.findings import Finding
from learnd_daemon.model.states import State
from learnd_daemon.watch.tracker import Tracker, Unparsed

T = TypeVar("T")


class Gate:
    """For one query. It reads each file at most once."""

    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self._index = tracker.index
        self._read: set[str] = set()
        self._unparsed: list[Unparsed] = []

    async def decide(self, choose: Callable[[], T]) -> T:
        """Run `choose`, which asks `state`, until a run finds that no file had changed."""
        while True:
            version = self._index.version
            chosen = choose()
            if not self._unparsed and version == self._index.version:
                return chosen
            if self._unparsed:
                unparsed, self._unparsed = self._unparsed, []
                await asyncio.gather(*map(self._tracker.parse, unparsed))

    @property
    def waiting(self) -> bool:
        """Whether a parse is pending, so that this run of `choose` will be thrown away."""
        return bool(self._unparsed)

    def state(self, finding: Finding) -> State:
        """Only for use inside `decide`."""
        for path in self._index.ledger.dependencies(finding):
            if path not in self._read:
                self._read.add(path)
                if unparsed := self._tracker.read(path):
                    self._unparsed.append(unparsed)
        # Judging from the old reading would announce a state that the parse may undo.
        return State.UNRECORDED if self._unparsed else self._index.state(finding)
