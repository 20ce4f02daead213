"""A change as text, in pieces small enough that a page can end between any two."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from msgspec import Struct

from learnd_daemon.changes.review import diffs
from learnd_daemon.model.lines import Row
from learnd_daemon.model.text import visible
from learnd_proto.framing import inert

PAGE_CHARS = 20_000
_PIECE_CHARS = 2_500
_LINE_CHARS = 12_000


class Change(Struct, frozen=True):
    """What became of some recorded code, in the file or search that has it today."""

    path: str
    kind: Literal["diff", "code"]
    pieces: Sequence[str]
    search: str = ""
    note: str = ""
    digest: str = ""
    """Set on the last change of a file or search, if all that was asked for is shown."""

    @property
    def text(self) -> str:
        return "\n".join(self.pieces)


def size(text: str) -> int:
    """The most characters that `text` takes for an agent: as a string in JSON that is all ASCII."""
    return len(json.dumps(inert(text)))


def of_hunk(hunk: Sequence[Row], title: str = "") -> Iterator[str]:
    """Each piece is a hunk of its own, except the rest of a line too long for any page."""
    lines = [row.mark + visible(row.text) for row in hunk]
    for first, end in _batches(lines):
        head = f"{diffs.head(hunk[first:end])} {title}".rstrip()
        text, *rest = _split("\n".join(lines[first:end]))
        yield from (f"{head}\n{text}", *rest)


def of_lines(lines: Iterable[str]) -> Iterator[str]:
    shown = list(map(visible, lines))
    for first, end in _batches(shown):
        yield from _split("\n".join(shown[first:end]))


def _batches(lines: Sequence[str]) -> Iterator[tuple[int, int]]:
    first = used = 0
    for place, line in enumerate(lines):
        needed = len(line) + 2 if line.isascii() else size(line)
        if used and used + needed > _PIECE_CHARS:
            yield first, place
            first, used = place, 0
        used += needed
    if lines:
        yield first, len(lines)


def _split(text: str) -> list[str]:
    """A line that no page has room for goes on after a backslash."""
    if size(text) <= _LINE_CHARS:
        return [text]
    middle = len(text) // 2
    return _split(text[:middle]) + _split("\\" + text[middle:])
