"""Refuses the files that git ignores: they are private or generated, and no teammate has them."""

import os

from learnd_daemon.evidence import files, git
from learnd_daemon.model import paths
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.text import quoted


class Ignores:
    """A tracked file is never ignored, so citing one starts no process until the index changes."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._index = ""
        self._signature: tuple[int, ...] = ()
        self._tracked = b""

    async def refuse(self, cited: set[str]) -> None:
        tracked = await self._tracked_files()
        by_repository: dict[str, list[str]] = {}
        for path in cited:
            if b"\0%b\0" % os.fsencode(path) in tracked:
                continue
            # Git will not answer for a path beyond a link, or inside a submodule.
            above = list(paths.ancestors(path))[:-1]
            if not any(os.path.islink(f"{self._root}/{folder}") for folder in above):
                nested = [f for f in above if os.path.lexists(f"{self._root}/{f}/.git")]
                inner = nested[0] if nested else ""
                if inner and b"\0%b\0" % os.fsencode(nested[-1]) not in tracked:
                    raise Refusal(
                        Code.SOURCE_FORBIDDEN,
                        f"{quoted(path)} is in another checkout. Record it there: give "
                        f"{quoted(f'{self._root}/{inner}', 400)} as cwd.",
                    )
                by_repository.setdefault(inner, []).append(os.path.relpath(path, inner or "."))
        for inner, names in by_repository.items():
            await self._ask(inner, names)

    async def _ask(self, inner: str, names: list[str]) -> None:
        # "./" keeps a leading colon from being read as pathspec magic.
        asked = b"".join(b"./%b\0" % os.fsencode(name) for name in names)
        folder = f"{self._root}/{inner}"
        code, ignored, errors = await git.run(folder, "check-ignore", "--stdin", "-z", stdin=asked)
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

    async def _tracked_files(self) -> bytes:
        self._index = self._index or await git.line(self._root, "rev-parse", "--git-path", "index")
        try:
            signature = files.signature(os.stat(os.path.join(self._root, self._index)))
        except OSError:
            return b""
        if signature != self._signature:
            self._tracked = b"\0" + (await git.git(self._root, "ls-files", "-z") or b"")
            self._signature = signature
        return self._tracked
