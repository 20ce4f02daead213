"""What git tracks in one checkout: which files may be cited, and which it has left off the disk."""

import os
import re

from learnd_daemon.evidence import disk, git, listing, roots, signatures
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

    async def is_left_out(self, missing: str) -> bool:
        """Whether a file or folder that is not on disk is outside a sparse checkout."""
        await self._refresh()
        return missing in self._left_out

    async def refuse_ignored(self, cited: set[str]) -> None:
        """Ignored files are private or generated, and no teammate has them."""
        await self._refresh()
        if (options := self._options) is None:
            return
        by_repository: dict[str, list[str]] = {}
        for path in cited:
            if self._has(path):
                continue
            nested = await disk.run(self._root, self._repositories_above, path)
            if nested is None:
                continue
            inner = nested[0] if nested else ""
            if inner and not self._has(nested[-1]):
                raise Refusal(
                    Code.SOURCE_FORBIDDEN,
                    f"{quoted(path)} is in another checkout. Record it there: give "
                    f"{quoted(f'{self._root}/{inner}', 400)} as cwd.",
                )
            by_repository.setdefault(inner, []).append(os.path.relpath(path, inner or "."))
        for inner, names in by_repository.items():
            await self._ask(inner, names, () if inner else options)

    def _repositories_above(self, path: str) -> list[str] | None:
        """Nearest first, since only that one can answer. None beyond a link, where none will."""
        above = list(paths.ancestors(path))[:-1]
        if any(os.path.islink(f"{self._root}/{folder}") for folder in reversed(above)):
            return None
        return [folder for folder in above if roots.is_root(f"{self._root}/{folder}")]

    async def _ask(self, inner: str, names: list[str], options: tuple[str, ...]) -> None:
        # "./" keeps a leading colon from being read as pathspec magic.
        asked = b"".join(b"./%b\0" % os.fsencode(name) for name in names)
        folder = f"{self._root}/{inner}"
        code, ignored, errors = await git.run(
            folder, *options, "check-ignore", "--stdin", "-z", stdin=asked
        )
        if ignored:
            path = os.path.normpath(os.path.join(inner, os.fsdecode(ignored).partition("\0")[0]))
            raise Refusal(
                Code.SOURCE_FORBIDDEN, f"{quoted(path)} is ignored by git. Cite tracked code."
            )
        if code != 1:
            raise Refusal(
                Code.UNAVAILABLE,
                f"git could not say which files it ignores: {quoted(os.fsdecode(errors))}.",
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
            self._left_out = {*skipped, *listing.folders_of(skipped, "")}
            self._listed, self._signature = listed, signature
