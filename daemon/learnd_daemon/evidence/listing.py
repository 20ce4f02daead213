"""Lists the files that a search of one folder covers, as they are now.

Git decides what is ignored, so that no rule of its is written twice. Links are not followed, and
other repositories inside the folder are not entered.
"""

import os
import stat
from collections.abc import Container, Iterator
from itertools import islice
from typing import NamedTuple

from learnd_daemon.evidence import disk, files, git, roots
from learnd_daemon.model import limits, paths
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.readings import OUTSIDE_SPARSE
from learnd_daemon.model.text import quoted


class Folder(NamedTuple):
    """A prefix is a folder's path with a slash, or "" for the root. Raises `files.Unreadable`."""

    root: str
    prefix: str
    repository: str
    """The prefix of the repository that holds it, which may be a submodule."""
    options: tuple[str, ...] | None
    """For git. None where nothing is ignored, as in a worktree whose repository is not here."""

    @classmethod
    async def at(cls, root: str, path: str) -> "Folder":
        prefix = "" if path in ("", ".") else f"{path}/"
        repository = await disk.run(root, _repository_prefix, root, prefix)
        options = await roots.git_options(f"{root}/{repository}".rstrip("/"))
        return cls(root, prefix, repository, options)

    async def ignores(self, path: str) -> bool:
        # "./" keeps a leading colon from being read as pathspec magic.
        stdin = os.fsencode(f"./{path.removeprefix(self.repository)}\0")
        return bool(await self._git("check-ignore", "--stdin", "-z", stdin=stdin))

    async def tags(self, *which: str) -> dict[str, str]:
        """The paths that `ls-files` gives, each with its tag: "?" for what is untracked."""
        below = f":(literal){self.prefix.removeprefix(self.repository) or '.'}"
        rows = await self._git("ls-files", "-tz", "--exclude-standard", *which, "--", below)
        return {self.repository + row[2:]: row[0] for row in rows}

    async def _git(self, *args: str, stdin: bytes = b"") -> list[str]:
        if self.options is None:
            return []
        folder = f"{self.root}/{self.repository}"
        try:
            code, output, errors = await git.run(folder, *self.options, *args, stdin=stdin)
        except Refusal:
            code, output, errors = 2, b"", b"it did not start, or gave no answer"
        # Git exits with 1 if none is ignored, and only warns of a folder that it cannot read.
        if code not in (0, 1) or b"could not open directory" in errors:
            said = quoted(os.fsdecode(errors).strip())
            raise files.Unreadable(Code.UNAVAILABLE, f"could not be listed by git ({said})")
        return os.fsdecode(output).split("\0")[:-1]


async def under(root: str, folder: str) -> list[str]:
    """Paths from `root`. Some may be gone, or no regular file. Raises `files.Unreadable`.

    `folder` is "." for the root.
    """
    searched = await Folder.at(root, folder)
    if searched.options is None:
        found = (path for path in _walk(searched) if not path.endswith("/"))
        return within_limit(await disk.steps(root, islice(found, limits.SEARCH_FILES + 1)))
    tags = await searched.tags("--cached", "--others")
    return within_limit(await disk.run(root, _of_this_checkout, searched, tags))


async def folders(root: str, folder: str) -> set[str]:
    """Those to watch, empty ones too. Git takes one that has only ignored files for ignored."""
    searched = await Folder.at(root, folder)
    ignored = await searched.tags("--others", "--ignored", "--directory")
    found = await disk.steps(root, islice(_walk(searched, ignored), 2 * limits.SEARCH_FILES))
    return {searched.prefix[:-1], *map(paths.folder, found)}


def within_limit(found: list[str]) -> list[str]:
    if len(found) > limits.SEARCH_FILES:
        raise files.Unreadable(Code.LIMIT_EXCEEDED, f"has more than {limits.SEARCH_FILES:,} files")
    return found


def _repository_prefix(root: str, prefix: str) -> str:
    repository = folder = ""
    for name in prefix.split("/")[:-1]:
        try:
            mode = os.lstat(f"{root}/{folder}{name}").st_mode
        except OSError as error:
            raise files.unreadable(error) from None
        if not stat.S_ISDIR(mode):
            raise files.Unreadable(Code.SOURCE_FORBIDDEN, "is reached through a link")
        folder += f"{name}/"
        if roots.is_root(f"{root}/{folder}"):
            repository = folder
    return repository


def _of_this_checkout(searched: Folder, tags: dict[str, str]) -> list[str]:
    """Git's tag is "S" for what it may leave off the disk."""
    skipped = (path for path, tag in tags.items() if tag == "S")
    if not all(os.path.lexists(f"{searched.root}/{path}") for path in skipped):
        raise files.Unreadable(Code.SOURCE_MISSING, OUTSIDE_SPARSE)
    # Git passes another git repository by, but enters a Jujutsu workspace.
    untracked = paths.above(path for path, tag in tags.items() if tag == "?")
    inner = (folder for folder in untracked if folder and folder.startswith(searched.prefix))
    others = tuple(f"{folder}/" for folder in inner if _is_apart(searched.root, folder))
    return [path for path, tag in tags.items() if tag != "?" or not path.startswith(others)]


def _is_apart(root: str, folder: str) -> bool:
    return os.path.basename(folder) in roots.MARKERS or roots.is_root(f"{root}/{folder}")


def _walk(searched: Folder, ignored: Container[str] = ()) -> Iterator[str]:
    """The path of everything in it. That of a folder ends with a slash."""
    root, prefixes = searched.root, [searched.prefix]
    for prefix in prefixes:
        try:
            entries = list(os.scandir(f"{root}/{prefix}"))
        except FileNotFoundError:  # It went since its parent was listed.
            continue
        except OSError as error:
            raise files.unreadable(error).inside(prefix[:-1] or ".") from None
        for entry in entries:
            path = prefix + entry.name
            if not entry.is_dir(follow_symlinks=False):
                yield path
            elif f"{path}/" not in ignored and not _is_apart(root, path):
                prefixes.append(f"{path}/")
                yield f"{path}/"
