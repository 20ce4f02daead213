"""Reads the deciding lines of findings, for an agent that will change them.

That saves it a read of each. They are read for one answer, and kept nowhere.
"""

import contextlib
from collections.abc import Iterable
from typing import NamedTuple

from learnd_daemon.delivery.entries import Excerpt
from learnd_daemon.delivery.selection import Selection
from learnd_daemon.evidence import disk, files
from learnd_daemon.model import lines
from learnd_daemon.model.lines import Span
from learnd_daemon.model.text import visible
from learnd_daemon.workspaces.checkout import Checkout

# A longer source, such as a whole class, is better read in part.
_MOST_LINES = 120
# Excerpts with this many lines between them, or fewer, are joined.
_GAP = 4


class Shown(NamedTuple):
    """The lines of one version of a file that an answer shows."""

    path: str
    data: bytes
    spans: list[Span]


async def add(checkout: Checkout, chosen: Selection) -> list[Shown]:
    """Add to `chosen` the lines of the findings that it gives in full, as far as they fit."""
    by_path: dict[str, list[Span]] = {}
    for cited in (cited for entry in chosen.findings for cited in entry.sources):
        if cited.lines and cited.lines[1] - cited.lines[0] < _MOST_LINES:
            by_path.setdefault(cited.path, []).append(cited.lines)
    # The line numbers are those of the version that the gate read.
    fingerprints = {path: checkout.judge.reading(path).fingerprint for path in by_path}
    shown = []
    for path, spans in by_path.items():
        with contextlib.suppress(files.Unreadable):
            data = (await disk.read(checkout.entry.root, path)).data
            text = files.with_lf(data)
            if files.fingerprint(text) == fingerprints[path]:
                shown.append(Shown(path, data, _add_spans(chosen, path, lines.split(text), spans)))
    return shown


def _add_spans(chosen: Selection, path: str, rows: list[str], spans: list[Span]) -> list[Span]:
    return [
        (first, last)
        for first, last in _joined(spans)
        if chosen.add_excerpt(
            Excerpt(path, (first, last), visible("\n".join(rows[first - 1 : last])))
        )
    ]


def _joined(spans: Iterable[Span]) -> list[Span]:
    joined: list[Span] = []
    for first, last in sorted(spans):
        if joined and first <= joined[-1][1] + _GAP + 1:
            joined[-1] = joined[-1][0], max(last, joined[-1][1])
        else:
            joined.append((first, last))
    return joined
