"""What git tracks in one checkout: which files may be cited, and which it has left off the disk."""

import asyncio
import os
import re

from learnd_daemon.evidence import disk, files, git, listing, roots, signatures
from learnd_daemon.model import paths
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.text import quoted


class Tracked:
    """Asks git again only once its index has changed, so most records start no process."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._options: tuple[str, ...] | None = None
        self._index = ""
        self._signature: signatures.Signature = ()
        self._listed = b""
        """Each tracked file's path, after its tag and a space, and before a NUL."""
        self._left_out: set[str] = set()
        self._asking = asyncio.Lock()

    async def is_left_out(self, missing: str) -> bool:
        """Whether a file or folder that is not on disk is outside a sparse checkout."""
        async with self._asking:  # A sweep asks about many at once, and one listing serves all.
            await self._refresh()
        return missing in self._left_out

    async def refuse_ignored(self, cited: set[str]) -> None:
        """Ignored files are private or generated, and no teammate has them."""
        await self._refresh()
        for path in sorted(cited) if self._options is not None else ():
            try:
                if not self._has(path):
                    await self._refuse_untracked(path)
            except files.Unreadable as fault:
                # Git answers for nothing beyond a link. Its target is checked in its place.
                if fault.code is not Code.SOURCE_FORBIDDEN:
                    raise Refusal(fault.code, f"{quoted(path)} {fault.problem}.") from None

    async def _refuse_untracked(self, path: str) -> None:
        folder = await listing.Folder.at(self._root, paths.folder(path))
        is_submodule = any(map(self._has, paths.ancestors(folder.repository)))
        if folder.repository and not is_submodule:
            other = quoted(f"{self._root}/{folder.repository[:-1]}", 400)
            raise Refusal(
                Code.SOURCE_FORBIDDEN,
                f"{quoted(path)} is in another checkout. Record it there: give {other} as cwd.",
            )
        if await folder.ignores(path):
            raise Refusal(
                Code.SOURCE_FORBIDDEN, f"{quoted(path)} is ignored by git. Cite tracked code."
            )

    def _has(self, path: str) -> bool:
        return any(b"\0%c %b\0" % (tag, os.fsencode(path)) in self._listed for tag in b"HSM")

    async def _refresh(self) -> None:
        if self._options is None:
            self._options = await roots.git_options(self._root)
        if (options := self._options) is None:
            return
        self._index = self._index or await git.line(
            self._root, *options, "rev-parse", "--git-path", "index"
        )
        index = os.path.join(self._root, self._index)
        try:
            signature = signatures.of(await disk.run(self._root, os.stat, index, also=[index]))
        except OSError:
            signature = ()
        if signature != self._signature:
            listed = b"\0" + (await git.git(self._root, *options, "ls-files", "-tz") or b"")
            skipped = [os.fsdecode(path) for path in re.findall(rb"\0S ([^\0]+)", listed)]
            self._left_out = {*skipped, *paths.above(skipped)}
            self._listed, self._signature = listed, signature
