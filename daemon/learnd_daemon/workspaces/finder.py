"""Finds the checkout that a folder or a typed path lies in. It registers and opens nothing."""

import contextlib
import errno
import os
import sys
from collections.abc import Awaitable, Callable, Container, Sequence
from pathlib import PurePath

from learnd_daemon.evidence import discovery, disk, mounts, repository, roots
from learnd_daemon.evidence.discovery import Discovery
from learnd_daemon.evidence.locate import absolute
from learnd_daemon.model import limits
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.text import quoted

_MOST_DISCOVERIES = 1_000
_MOST_PATHS = 16
_MOST_NAMED = 5


class Finder:
    """Remembers each folder's discovery for as long as a few stat calls show it to be good."""

    def __init__(self, registered: Callable[[], Awaitable[Container[str]]]) -> None:
        """`registered` gives the identities of the registered checkouts."""
        self._registered = registered
        self._discoveries: dict[str, Discovery] = {}

    def forget(self) -> None:
        self._discoveries.clear()

    async def around(self, cwd: str, any_folder: bool = False) -> Discovery:
        """The checkout around `cwd`. With `any_folder`, a folder that is in none counts as one."""
        if known := await self._remembered(cwd):
            return known
        try:
            found = await self._discover(cwd, any_folder)
        except OSError as error:
            raise Refusal(Code.NOT_A_CHECKOUT, _cannot_open(cwd, error)) from None
        if len(self._discoveries) > _MOST_DISCOVERIES:
            self.forget()
        self._discoveries[cwd] = found
        return found

    async def maybe_around(self, cwd: str) -> Discovery | None:
        """As `around`, but None, with no process started, for a folder that is in no checkout.

        A checkout that cannot be read is still refused, or the caller would go on in another.
        """
        if known := await self._remembered(cwd):
            return known
        try:
            root = await self._root_around(await disk.aside(cwd, discovery.real_folder, cwd))
        except OSError:
            return None
        return await self.around(cwd) if root else None

    async def holding(self, typed: Sequence[str], near: str, strict: bool) -> list[Discovery]:
        """The checkouts that the absolute paths among `typed` lie in, in order.

        `near` is the root of the caller's own checkout, or "". The list is empty if a path lies in
        that one. A file of a submodule lies in the checkouts around the submodule too. A checkout
        that cannot be read is passed over, unless `strict`.
        """
        paths = [path for path in map(absolute, typed[: limits.QUERY_PATHS]) if path][:_MOST_PATHS]
        if not paths:
            return []
        folders = await disk.run(near or paths[0], _real_folders, paths, near, also=paths)
        distinct = dict.fromkeys([await self._root_around(folder) for folder in folders])
        if near and near in distinct:
            return []
        found = []
        for root in filter(None, distinct):
            with contextlib.nullcontext() if strict else contextlib.suppress(Refusal):
                found.append(await self.around(root))
        for checkout in found:
            while outer := checkout.superproject:
                if outer == near:
                    return []
                checkout = await self.around(outer)
                if outer in distinct:
                    return [checkout]
        return found

    async def _remembered(self, cwd: str) -> Discovery | None:
        known = self._discoveries.get(cwd)
        if known is None:
            return None
        return known if await disk.run(known.place.root, known.is_good, also=known.probes) else None

    async def _discover(self, cwd: str, any_folder: bool) -> Discovery:
        mounts.reread()
        folder = await disk.aside(cwd, discovery.real_folder, cwd)
        marked = await disk.run(folder, roots.root_of, folder)
        if found := await discovery.of_repository(cwd, folder, marked):
            return found
        root = await self._added_folder(folder, marked) or (
            (marked or folder) if any_folder else ""
        )
        if root:
            return await disk.run(folder, discovery.of_folder, cwd, folder, root)
        raise Refusal(Code.NOT_A_CHECKOUT, await disk.run(folder, _no_checkout, folder, marked))

    async def _root_around(self, folder: str) -> str:
        marked = await disk.run(folder, roots.root_of, folder)
        return marked or await self._added_folder(folder, marked)

    async def _added_folder(self, folder: str, marked: str) -> str:
        """The registered folder around `folder`. One above `marked` is another checkout."""
        registered = await self._registered()
        for root in map(str, (folder, *PurePath(folder).parents)):
            if await disk.run(folder, repository.identity, root) in registered:
                return root
            if root == marked:
                break
        return ""


def _real_folders(paths: Sequence[str], near: str) -> list[str]:
    """The folder of each path that is really absolute, unlike `/src/a.py` from a root."""
    folders = []
    for path in paths:
        folder = path if os.path.isdir(path) else os.path.dirname(path)
        # A deleted file, or `a.py::name`, does not exist as typed. Its folder decides.
        from_root = near and os.path.isdir(near + folder) and not os.path.lexists(path)
        if os.path.isdir(folder) and not from_root:
            folders.append(folder)
    return [os.path.realpath(folder) for folder in dict.fromkeys(folders)]


def _no_checkout(folder: str, marked: str) -> str:
    if marked:
        return (
            f"The repository of {quoted(marked, 400)} cannot be found. In a container, mount the "
            "repository at its path on the host too, or run `learnd checkout add` here to go on "
            "without git."
        )
    if inside := roots.roots_in(folder):
        named = ", ".join(quoted(root, 400) for root in inside[:_MOST_NAMED])
        return (
            f"{quoted(folder, 400)} is not in a checkout, but has some, such as {named}. Give the "
            "one that you mean as cwd, or name its files by their absolute paths."
        )
    return (
        f"{quoted(folder, 400)} is not in a git checkout. Give a cwd that is, or run "
        "`learnd checkout add` in the project's top folder."
    )


def _cannot_open(cwd: str, error: OSError) -> str:
    advice = "Check cwd."
    # A file's own permissions give EACCES.
    if error.errno == errno.EPERM:
        advice = (
            "macOS keeps background programs out of Documents, Desktop and Downloads. Move the "
            f"checkout, or give {os.path.realpath(sys.executable)} Full Disk Access in System "
            "Settings and run `learnd daemon stop`."
        )
    return f"{quoted(cwd)} cannot be opened: {error.strerror}. {advice}"
