"""Remembers what agents have surveyed on this machine, so that nobody pays to read it twice.

Findings alone cannot tell, since plain code yields none. Each workspace has one file of paths,
sizes and line numbers. Losing it costs only a second reading, so it is no part of the database.
"""

import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from learnd_daemon import json_files
from learnd_daemon.survey import coverage
from learnd_daemon.survey.pieces import Part
from learnd_daemon.workspaces.checkout import Checkout

# A file that has grown or shrunk by more than this share is new code again.
_DRIFT = 0.25
_HANDED_OUT_KEPT = 200
# A finding that comes later than this after a piece was handed out is some other work's.
_CONVERSATION_MS = 30 * 60 * 1_000


class _Read(NamedTuple):
    file_size: int
    lines: tuple[int, int] | None
    survey: str = ""


class _HandedOut(NamedTuple):
    """A piece that was put to a conversation whose reads and end nobody reports."""

    at: int
    """Milliseconds since the epoch, as in an event."""
    parts: list[Part]


class _Stored(msgspec.Struct):
    read: dict[str, list[_Read]] = {}
    handed_out: list[_HandedOut] = []
    recorded: dict[str, set[str]] = {}
    """The ids of each survey's findings."""


class Surveyed:
    """One workspace's record of what was read, as it stood when this was made."""

    def __init__(self, home: str, checkout: Checkout) -> None:
        self._file = Path(home, "surveyed", f"{checkout.workspace.id}.json")
        self._ledger = checkout.ledger
        self._stored = json_files.load(self._file, _Stored)
        self.passed_over: set[str] = set()
        """The files of pieces that were handed out and taken up. They go last in a plan."""
        for at, parts in self._stored.handed_out:
            citing = self._ledger.citing(part.path for part in parts)
            ids = [f.id for f in citing if f.record and 0 <= f.record.at - at < _CONVERSATION_MS]
            if ids:
                self._note(self.cited(parts, ids), str(at), ids)
                self.passed_over.update(part.path for part in parts)
        self._undone = {name for name, ids in self._stored.recorded.items() if self._are_gone(ids)}

    def includes(self, part: Part) -> bool:
        reads = self._stored.read.get(part.path, ())
        return any(read.survey not in self._undone and _includes(read, part) for read in reads)

    def cited(self, parts: Iterable[Part], ids: Iterable[str]) -> list[Part]:
        findings = list(filter(None, map(self._ledger.by_id.get, ids)))
        return [part for part in parts if any(coverage.cites(each, part) for each in findings)]

    def add(self, parts: Iterable[Part], survey: str, ids: Sequence[str]) -> None:
        """They count as read until most of the findings of `survey` are retired or retracted."""
        self._note(parts, survey, ids)
        json_files.save(self._file, self._stored)

    def hand_out(self, parts: Sequence[Part]) -> None:
        """Each of `parts` counts as read if someone soon records a finding on it."""
        others = [piece for piece in self._stored.handed_out if piece.parts != parts]
        piece = _HandedOut(time.time_ns() // 1_000_000, list(parts))
        self._stored.handed_out = [*others, piece][-_HANDED_OUT_KEPT:]
        json_files.save(self._file, self._stored)

    def _note(self, parts: Iterable[Part], survey: str, ids: Sequence[str]) -> None:
        if survey and ids:
            self._stored.recorded.setdefault(survey, set()).update(ids)
        for part in parts:
            earlier = self._stored.read.get(part.path, ())
            others = [r for r in earlier if (r.lines, r.survey) != (part.lines, survey)]
            self._stored.read[part.path] = [*others, _Read(part.file_size, part.lines, survey)]

    def _are_gone(self, ids: set[str]) -> bool:
        findings = filter(None, map(self._ledger.by_id.get, ids))
        return sum(finding.retired or finding.retracted for finding in findings) > len(ids) / 2


def _includes(read: _Read, part: Part) -> bool:
    if abs(part.file_size - read.file_size) > _DRIFT * read.file_size:
        return False
    if read.lines is None or part.lines is None:
        return read.lines is None
    # Edits shift the cuts in a large file a little, so its middle stands for a stretch.
    return read.lines[0] <= sum(part.lines) // 2 <= read.lines[1]
