"""One checkout's index from file to findings to state.

It always equals a fresh rebuild from the same ledger and readings: a change only marks the states
that depend on it as unjudged, and an unjudged state is judged when it is next needed.
"""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from learnd_daemon.model.findings import Finding
from learnd_daemon.model.ledger import Ledger
from learnd_daemon.model.readings import Reading
from learnd_daemon.model.states import Judge, State

UNJUDGED = 0
_STATES = {state.value: state for state in State}
_UNREAD = Reading(problem="has not been read yet")

Listener = Callable[[Finding, State | None, State], None]


class StateIndex:
    """The readings of one checkout's cited paths, and each finding's state as judged from them."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.readings: dict[str, Reading] = {}
        self.states = bytearray(len(ledger.findings))
        """By slot, so that ranking can mask with it."""
        self.version = 0
        """Goes up whenever a state that was judged may have changed."""
        self.judge = Judge(ledger, self._reading, lambda: self.version)
        self.listeners: list[Listener] = []
        self._announced = bytearray(len(ledger.findings))

    def state(self, finding: Finding) -> State:
        if known := self.states[finding.slot]:
            return _STATES[known]
        state = self.states[finding.slot] = self.judge.state(finding)
        if (previous := self._announced[finding.slot]) != state:
            self._announced[finding.slot] = state
            for listener in self.listeners if state != State.UNRECORDED else ():
                new = previous in (UNJUDGED, State.UNRECORDED)
                listener(finding, None if new else _STATES[previous], state)
        return state

    def maybe_current(self, slots: NDArray[np.intp]) -> NDArray[np.bool_]:
        """Which of `slots` are current, or not judged yet."""
        return np.frombuffer(self.states, np.uint8).take(slots) <= State.CURRENT.value

    def slots_in(self, wanted: Sequence[State]) -> NDArray[np.intp]:
        found = np.isin(np.frombuffer(self.states, np.uint8), wanted)
        found[list(self.ledger.copied_slots)] = False
        return np.flatnonzero(found)

    def findings_in(self, wanted: Sequence[State]) -> list[Finding]:
        """Those last judged to be in one of these states, oldest first."""
        return [self.ledger.findings[slot] for slot in self.slots_in(wanted).tolist()]

    def judge_some(self, most: int) -> None:
        """Judge up to `most` unjudged findings."""
        slot = 0
        for _ in range(most):
            slot = self.states.find(UNJUDGED, slot)
            if slot < 0:
                return
            self.state(self.ledger.findings[slot])

    def update(self, path: str, reading: Reading) -> None:
        previous = self.readings.get(path)
        self.readings[path] = reading
        if previous is not None and previous != reading:
            self.invalidate(self.ledger.dependents(self.ledger.by_path.get(path, ())))

    def invalidate(self, findings: Iterable[Finding] | None) -> None:
        """Mark `findings`, or all of them for None, as unjudged."""
        self.version += 1
        count = len(self.ledger.findings)
        self._announced += bytes(count - len(self._announced))
        if findings is None:
            self.states = bytearray(count)
            return
        self.states += bytes(count - len(self.states))
        for finding in findings:
            self.states[finding.slot] = UNJUDGED

    def _reading(self, path: str) -> Reading:
        # Remember the guess, so that the first true reading undoes what was judged from it.
        return self.readings.setdefault(path, _UNREAD)
