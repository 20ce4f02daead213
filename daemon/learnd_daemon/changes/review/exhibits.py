"""The parts of a review. recheck.proto describes them for clients."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from learnd_daemon.model.events import Source
from learnd_daemon.model.lines import Row, Span

Fate = Literal["unchanged", "changed", "moved", "gone", "unreadable"]


class Target(NamedTuple):
    """A file, or a search under a path."""

    path: str
    search: str = ""


class ReviewedSource(NamedTuple):
    """A recorded source, and where it is today."""

    source: Source
    fate: Fate
    path: str
    symbol: str
    lines: Span | None = None
    """Its deciding lines."""
    deciding_changed: bool = False

    @property
    def target(self) -> Target:
        return Target(self.path, self.source.search)

    @property
    def moved_to(self) -> str:
        return "" if self.path == self.source.path else self.path

    @property
    def renamed_to(self) -> str:
        return "" if self.symbol == self.source.symbol else self.symbol


class Hunk(NamedTuple):
    """Neighbouring rows: of a diff, of today's code, or of a search's matches in one file."""

    kind: Literal["diff", "code", "matches"]
    rows: Sequence[Row]
    title: str = ""
    """The definition that it is in."""
    path: str = ""
    """The file of its matches or, if the code has moved, of its removed rows."""


class Exhibit(NamedTuple):
    """One file or search as it is today, with every change to some sources in it."""

    target: Target
    sources: Sequence[ReviewedSource]
    hunks: Sequence[Hunk] = ()
    notes: Sequence[str] = ()
    problem: str = ""
    """Why not all of the change can be shown, as a sentence."""
    fingerprint: str = ""
    """Of the very bytes or matches that the hunks are from, if it could be read."""
    data: bytes = b""
    """A file's bytes."""
