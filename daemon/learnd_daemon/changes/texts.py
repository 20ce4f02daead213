"""Reads a file as it is today, and measures how alike two texts are."""

from collections import Counter
from collections.abc import Sequence

from learnd_daemon.evidence import disk, files
from learnd_daemon.evidence.recorded import texts
from learnd_daemon.model.lines import split

recorded = texts


async def today(root: str, path: str) -> bytes | None:
    """The file's bytes, or None if it cannot be read."""
    try:
        return (await disk.read(root, path)).data
    except files.Unreadable:
        return None


def lines(data: bytes) -> list[str]:
    return split(files.with_lf(data))


def likeness(one: Sequence[str], other: Sequence[str]) -> float:
    """The share of their pieces that two texts have in common, in any order, from 0 to 1."""
    first, second = (Counter(filter(None, map(str.strip, side))) for side in (one, other))
    return 2 * (first & second).total() / (first.total() + second.total() or 1)
