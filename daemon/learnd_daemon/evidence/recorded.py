"""Gets from git the text that evidence was taken from. learnd itself keeps no code."""

import os
from collections.abc import Collection

from learnd_daemon.evidence import disk, files, git, roots
from learnd_daemon.model.events import Source


async def texts(root: str, sources: Collection[Source]) -> dict[str, bytes]:
    """The recorded texts that git has, by their fingerprint, with LF line ends."""
    ids = {id_ for source in sources for id_ in (source.blob, source.crlf_blob) if id_}
    copies = await git.blobs(await _store(root), sorted(ids)) if ids else {}
    return {files.fingerprint(copy): files.with_lf(copy) for copy in copies.values()}


async def _store(root: str) -> str:
    """Where to ask git for blobs. A jj workspace's git directory may be anywhere."""
    if await disk.run(root, os.path.isdir, f"{root}/.jj"):
        return await disk.aside(root, roots.jj_git_dir, root)
    return root
