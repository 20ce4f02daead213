"""The two texts that a change lies between: git's copy of the recorded one, and today's."""

import os
from collections import Counter
from collections.abc import Collection, Sequence

from learnd_daemon.evidence import disk, files, git, roots
from learnd_daemon.model.events import Source
from learnd_daemon.model.lines import split


async def recorded(root: str, sources: Collection[Source]) -> dict[str, bytes]:
    """The recorded texts that git has, by their fingerprint, with LF line ends."""
    ids = {id_ for source in sources for id_ in (source.blob, source.crlf_blob) if id_}
    copies = await git.blobs(await _store(root), sorted(ids)) if ids else {}
    return {files.fingerprint(copy): files.with_lf(copy) for copy in copies.values()}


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


async def _store(root: str) -> str:
    """Where to ask git for blobs. A jj workspace's git directory may be anywhere."""
    if await disk.run(root, os.path.isdir, f"{root}/.jj"):
        return await disk.aside(root, roots.jj_git_dir, root)
    return root
