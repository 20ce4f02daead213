"""Cuts code into pieces that each fit one conversation, keeping folders together."""

import math
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from learnd_daemon.model import paths

# About 30,000 tokens. A small context window then has room for as much again of code that the
# piece leads to, and for the findings.
PIECE_BYTES = 120_000
PIECE_FILES = 40
PART_BYTES = 30_000
"""What every client shows in one read, line numbers included. Codex stops at 40,000."""
# A cut may move back by this much, to fall between two definitions.
_SLACK = PART_BYTES // 5
# A picture or an archive in a source file: one huge line, or many lines of base64. It starts with
# the line break before them, which is found many times faster than the start of a line.
# The lookahead is implied by the rest, and rules out most lines at once.
_BASE64_LINE = rb"(?=.{12}[A-Za-z0-9+/=]{48}).{0,12}?[A-Za-z0-9+/=]{60}.{0,99}(?=\n)"
_DATA = re.compile(rb"\n(?:.{2000,}|%b(?:\n%b){24,})" % (_BASE64_LINE, _BASE64_LINE))
_AFTER_A_BLANK_LINE = re.compile(rb"\n\r?\n([ \t]*)(?=\S)")
_HOSTS_TRIED = 3
_NAMED = 3


class Part(NamedTuple):
    """A file, or a stretch of one that is too large for one read."""

    path: str
    size: int
    file_size: int
    lines: tuple[int, int] | None = None


Piece = list[Part]


def split(path: str, data: bytes) -> list[Part]:
    """A file that is too large for one read, in even stretches, less any data embedded in it."""
    embedded = (found.span() for found in _DATA.finditer(b"\n" + data))
    edges = [0, *(min(edge, len(data)) for span in embedded for edge in span), len(data)]
    parts, line, counted = [], 1, 0
    for begin, stop in zip(edges[::2], edges[1::2], strict=True):
        count = math.ceil((stop - begin) / (PART_BYTES - _SLACK))
        cuts = {_cut_before(data, begin + (stop - begin) * n // count) for n in range(1, count)}
        for start, end in pairwise(sorted({begin, *cuts, stop})):
            line, counted = line + data.count(b"\n", counted, start), start
            last = line + data.count(b"\n", start, end - 1)
            parts.append(Part(path, end - start, len(data), (line, last)))
    return parts


def _cut_before(data: bytes, offset: int) -> int:
    """The start of the least indented paragraph near `offset`, or else of its line."""
    starts = _AFTER_A_BLANK_LINE.finditer(data, offset - _SLACK, offset)
    best = max(starts, key=lambda start: (-len(start[1]), start.start()), default=None)
    return best.start(1) if best else data.rfind(b"\n", 0, offset) + 1


def pack(parts: Iterable[Part]) -> list[Piece]:
    """A folder or file that fits a piece is never divided."""
    packed: list[Piece] = []
    for together in _undivided(sorted(parts, key=lambda part: part.path)):
        # The latest is the nearest by name, and looking no further back keeps this linear.
        latest = reversed(packed[-_HOSTS_TRIED:])
        if host := next((piece for piece in latest if _fits(piece + together)), None):
            host += together
        else:
            packed.append(together)
    return packed


def _undivided(parts: list[Part], start: int = 0) -> Iterator[list[Part]]:
    """`parts` are in order, and share the first `start` characters of their paths."""
    for name, group in groupby(parts, lambda part: part.path[start:].partition("/")[0]):
        inside = list(group)
        if _fits(inside):
            yield inside
        elif name:
            yield from _undivided(inside, start + len(name) + 1)
        else:
            yield from ([part] for part in inside)


def _fits(parts: Sequence[Part]) -> bool:
    return len(parts) <= PIECE_FILES and sum(part.size for part in parts) <= PIECE_BYTES


def name(piece: Piece) -> str:
    """Its largest file, and the next largest in that folder."""
    sizes: Counter[str] = Counter()
    for part in piece:
        sizes[part.path] += part.size
    first, last = piece[0], piece[-1]
    if len(sizes) == 1 and first.lines and last.lines and sizes.total() < first.file_size:
        return f"{first.path}:{first.lines[0]}-{last.lines[1]}"
    largest, *others = (path for path, _ in sizes.most_common())
    beside = [path for path in others if paths.folder(path) == paths.folder(largest)][: _NAMED - 1]
    more = f" and {len(others) - len(beside)} more" if len(others) > len(beside) else ""
    return ", ".join([largest, *map(posixpath.basename, beside)]) + more
