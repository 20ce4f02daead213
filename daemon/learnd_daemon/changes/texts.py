"""Reads a file as it is today."""

from learnd_daemon.evidence import disk, files
from learnd_daemon.model.lines import split


async def today(root: str, path: str) -> bytes | None:
    """The file's bytes, or None if it cannot be read."""
    try:
        return (await disk.read(root, path)).data
    except files.Unreadable:
        return None


def lines(data: bytes) -> list[str]:
    return split(files.with_lf(data))
