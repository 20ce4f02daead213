"""An answer as it is put together: its entries, within a budget of characters."""

from collections.abc import Container
from typing import TypeVar

from learnd_daemon.delivery import frame
from learnd_daemon.delivery.entries import Entry, Full, Held, Topic
from learnd_daemon.model.text import NOTICE
from learnd_proto.framing import inert

E = TypeVar("E", bound=Entry | str)


class Selection:
    """Takes entries for as long as they fit. Each `add` says whether one did."""

    def __init__(self, budget: int) -> None:
        self.findings: list[Full] = []
        self.more: list[Topic] = []
        self.held: list[Held] = []
        self.notes: list[str] = []
        """Sentences for the reader, such as that an id which was asked for has been replaced."""
        self.omitted = 0
        """How many clear matches are neither given nor named."""
        self.best = 0.0
        """The score of the best current finding, from which the floors are measured."""
        self._room = budget - frame.EMPTY_SIZE

    def add_full(self, entry: Full) -> bool:
        return self._add(self.findings, entry, frame.UNCHANGED)

    def add_topic(self, entry: Topic) -> bool:
        return self._add(self.more, entry, frame.MORE)

    def add_held(self, entry: Held) -> bool:
        return self._add(self.held, entry)

    def add_note(self, note: str) -> bool:
        return self._add(self.notes, note)

    def notice(self) -> str:
        """For the JSON form, which has no other place for the frame's sentences."""
        return " ".join([NOTICE, *([frame.UNCHANGED] if self.findings else ()), *self.notes])

    def lines(self) -> list[str]:
        lines = list(map(inert, self.notes))
        if self.findings:
            lines += [frame.UNCHANGED, *frame.full_lines(self.findings)]
        lines += map(frame.held_line, self.held)
        if self.more:
            lines += [frame.MORE, *map(frame.topic_line, self.more)]
        return lines

    def text(self, said: Container[str] = ()) -> str:
        """Less the frame's standing lines that were `said` already."""
        left_out = [f"{self.omitted:,} more did not fit."] if self.omitted else []
        return frame.text([*self.lines(), *left_out] or ["None."], said)

    def _add(self, entries: list[E], entry: E, heading: str = "") -> bool:
        size = frame.size(entry) + (0 if entries else len(heading) + 1)
        if fits := size <= self._room:
            self._room -= size
            entries.append(entry)
        return fits
