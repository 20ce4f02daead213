"""An exhibit as text for an agent, in pieces small enough that a page can end between any two."""

import json
import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple
from zlib import crc32

from learnd_daemon.changes.review import diffs
from learnd_daemon.changes.review.exhibits import Exhibit, Hunk, Target
from learnd_daemon.model.lines import Row
from learnd_daemon.model.text import visible
from learnd_proto.framing import inert

_PIECE_CHARS = 2_500
_LINE_CHARS = 12_000
_BASE64 = re.compile(r"[A-Za-z0-9+/]{1000,}")
_FEWEST_KINDS_OF_BASE64 = 48


class Heading(NamedTuple):
    """What pieces that are shown together have in common."""

    target: Target
    field: Literal["diff", "code"]
    """The field of the protocol's `Source` that their text goes in."""
    note: str


class Piece(NamedTuple):
    """A hunk or part of one. With no text, it only carries its heading's note."""

    heading: Heading
    title: str
    text: str
    changes: frozenset[Hashable]
    """Names what it shows in today's version of the file, so that no change is shown twice."""


def size(text: str) -> int:
    """The most characters that `text` takes for an agent: as a string in JSON that is all ASCII."""
    return len(json.dumps(inert(text)))


def of_exhibit(exhibit: Exhibit) -> list[Piece]:
    note = " ".join(filter(None, (*exhibit.notes, exhibit.problem)))
    version = exhibit.target, exhibit.fingerprint
    if not exhibit.hunks:
        return [Piece(Heading(exhibit.target, "diff", note), "", "", frozenset([(version, note)]))]
    pieces = []
    for hunk in exhibit.hunks:
        heading = Heading(exhibit.target, "diff" if hunk.kind == "diff" else "code", note)
        readable = [row._replace(text=_BASE64.sub(_abridged, row.text)) for row in hunk.rows]
        for rows in _batches(readable):
            telling = [row for row in rows if row.mark != " "] or rows
            for number, text in enumerate(_split("\n".join(as_lines(hunk, rows)))):
                # Without the old line number, since evidence of any age may have lost that line.
                changes = ((version, hunk.path, r.mark, r.new, r.text, number) for r in telling)
                pieces.append(Piece(heading, hunk.title, text, frozenset(changes)))
    return pieces


def joined(pieces: Iterable[Piece]) -> dict[Heading, str]:
    texts: dict[Heading, list[str]] = {}
    for piece in pieces:
        texts.setdefault(piece.heading, []).append(piece.text)
    return {heading: "\n".join(filter(None, some)) for heading, some in texts.items()}


def as_lines(hunk: Hunk, rows: Sequence[Row]) -> list[str]:
    """Some neighbouring `rows` of `hunk`."""
    if hunk.kind == "code":
        return [f"{row.new}: {visible(row.text)}" for row in rows]
    if hunk.kind == "matches":
        return [visible(f"{row.mark} {hunk.path}:{row.new}: {row.text}") for row in rows]
    head = f"{diffs.head(rows)} {hunk.title}".rstrip()
    return [head, *(row.mark + visible(row.text) for row in rows)]


def _abridged(run: re.Match[str]) -> str:
    """Nobody can judge a picture by its base64. The checksum tells whether that part changed."""
    if len(set(run[0])) < _FEWEST_KINDS_OF_BASE64:
        return run[0]
    return f"[{len(run[0]):,} characters of base64, checksum {crc32(run[0].encode()):08x}]"


def _batches(rows: Sequence[Row]) -> Iterator[Sequence[Row]]:
    first = used = 0
    for place, row in enumerate(rows):
        needed = len(row.text) + 3 if row.text.isascii() else size(row.text)
        if used and used + needed > _PIECE_CHARS:
            yield rows[first:place]
            first, used = place, 0
        used += needed
    yield rows[first:]


def _split(text: str) -> list[str]:
    """A line that no page has room for goes on after a backslash."""
    if size(text) <= _LINE_CHARS:
        return [text]
    middle = len(text) // 2
    return _split(text[:middle]) + _split("\\" + text[middle:])
