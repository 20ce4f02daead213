"""The gate: the one place that keeps the promise never to deliver a stale finding.

A state that comes through it rests only on reads of the disk that began after the gate was made, so
it counts every write that finished before the query began, whatever the watcher saw.
"""

import asyncio
from collections.abc import Callable, Collection, Sequence
from typing import TypeVar

from learnd_daemon.freshness.tracker import Tracker, Unfinished
from learnd_daemon.model.events import ROOT
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.states import State

T = TypeVar("T")
# Just after a branch switch, a query may have to read hundreds of files to find what still matches.
_READS_AT_ONCE = 128


class Gate:
    """For one query. It looks at each path at most once."""

    def __init__(self, tracker: Tracker, edited: Collection[str] | None = None) -> None:
        """With `edited`, searches of folders that hold none of those paths are not run again.

        That will do to tell whether a finding that was given still stands, and never to give one.
        """
        self._tracker = tracker
        self._index = tracker.index
        self._turn = tracker.next_turn()
        self._edited = edited
        self._looked: set[str] = set()
        self._last_looked: Sequence[str] = ()
        self._unfinished: list[Unfinished] = []
        self._allowance = _READS_AT_ONCE

    async def decide(self, choose: Callable[[], T]) -> T:
        """Run `choose`, which asks `state`, until a run finds that nothing had changed."""
        while True:
            version = self._index.version
            chosen = choose()
            if self.waiting:
                unfinished, self._unfinished, self._allowance = self._unfinished, [], _READS_AT_ONCE
                await asyncio.gather(asyncio.sleep(0), *(finish() for finish in unfinished))
            elif version == self._index.version:
                return chosen

    @property
    def waiting(self) -> bool:
        """Whether this run will be thrown away, for slow work or to let other queries through."""
        return bool(self._unfinished) or not self._allowance

    def state(self, finding: Finding) -> State:
        """Only for use inside `decide`."""
        paths = self._index.ledger.dependencies(finding)
        # The findings of one long history share one long sequence.
        if paths is not self._last_looked and self._look_at(paths):
            self._last_looked = paths
        # Judging from an old reading would announce a state that the next run may undo.
        return State.UNRECORDED if self.waiting else self._index.state(finding)

    def _look_at(self, paths: Sequence[str]) -> bool:
        """Whether this run's allowance was enough for them all."""
        for path in paths:
            if not self._allowance:
                return False
            if path in self._looked:
                continue
            self._looked.add(path)
            # The watcher or another query may have read it.
            if not (self._tracker.was_read_since(path, self._turn) or self._is_spared(path)):
                self._allowance -= 1
                if unfinished := self._tracker.read(path, self._turn):
                    self._unfinished.append(unfinished)
        return True

    def _is_spared(self, path: str) -> bool:
        if self._edited is None or not self._tracker.has_searched(path):
            return False
        return not any(path == ROOT or file.startswith(f"{path}/") for file in self._edited)
