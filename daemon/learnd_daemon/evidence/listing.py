"""Lists the files that a search of one folder covers, as they are now.

Git decides what is ignored, so that no rule of its is written twice. Links are not followed, and
other repositories inside the folder are not entered.
"""

import contextlib
import os
import stat
from collections.abc import Collection, Iterator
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

    async def ignored(self, asked: set[str]) -> set[str]:
        """Those of some paths in its repository that git ignores."""
        if self.options is None or not asked:
            return set()
        # "./" keeps a leading colon from being read as pathspec magic.
        spelled = {f"./{path.removeprefix(self.repository)}": path for path in asked}
        stdin = os.fsencode("".join(f"{path}\0" for path in spelled))
        ignored = await self.git("check-ignore", "--stdin", "-z", stdin=stdin)
        return {spelled[path] for path in ignored}

    async def git(self, *args: str, stdin: bytes = b"") -> list[str]:
        folder, options = f"{self.root}/{self.repository}", self.options or ()
        try:
            code, output, errors = await git.run(folder, *options, *args, stdin=stdin)
        except Refusal as refusal:
            code, output, errors = 2, b"", refusal.message.rpartition(". ")[0].encode()
        # Git exits with 1 if none is ignored, and only warns of a folder that it cannot read.
        if code not in (0, 1) or b"could not open directory" in errors:
            said = quoted(os.fsdecode(errors).strip())
            raise files.Unreadable(Code.UNAVAILABLE, f"could not be listed by git ({said})")
        return os.fsdecode(output).split("\0")[:-1]


async def under(root: str, folder: str) -> list[str]:
    """Paths from `root`. Some may be gone, or no regular file. Raises `files.Unreadable`.

    `folder` is "." for the root.
    """
    searched, found = await Folder.at(root, folder), list[str]()
    if searched.options is None:
        await disk.steps(root, _walk(searched, found))
        return found
    below = f":(literal){searched.prefix.removeprefix(searched.repository) or '.'}"
    rows = await searched.git("ls-files", "-tz", "-co", "--exclude-standard", "--", below)
    tags = {searched.repository + row[2:]: row[0] for row in rows}
    return within_limit(await disk.run(root, _of_this_checkout, searched, tags))


async def folders(root: str, folder: str, listed: Collection[str]) -> set[str]:
    """Those in which a file would be searched, given some that are. Git lists no empty ones."""
    searched = await Folder.at(root, folder)
    found = {searched.prefix[:-1], *folders_of(listed, searched.prefix)}
    new = set(found)
    while new and len(found) <= limits.SEARCH_FILES:
        inner: set[str] = set()
        await disk.steps(root, _find_inner(root, new, found, inner))
        new = inner - await searched.ignored(inner)
        found |= new
    return found


def within_limit(found: list[str]) -> list[str]:
    if len(found) > limits.SEARCH_FILES:
        raise files.Unreadable(Code.LIMIT_EXCEEDED, f"has more than {limits.SEARCH_FILES:,} files")
    return found


def folders_of(listed: Collection[str], prefix: str) -> set[str]:
    """Those at or below `prefix` that hold any of the paths, at any depth."""
    nearest = set(map(paths.folder, listed))
    return {f for f in nearest.union(*map(paths.ancestors, nearest)) if f"{f}/".startswith(prefix)}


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
    """Git's tag is "?" for what is untracked, and "S" for what it may leave off the disk."""
    if any(
        tag == "S" and not os.path.lexists(f"{searched.root}/{path}") for path, tag in tags.items()
    ):
        raise files.Unreadable(Code.SOURCE_MISSING, OUTSIDE_SPARSE)
    # Git passes another git repository by, but enters a Jujutsu workspace.
    untracked = folders_of([path for path, tag in tags.items() if tag == "?"], searched.prefix)
    others = tuple(
        f"{f}/" for f in untracked - {searched.prefix[:-1]} if _is_apart(searched.root, f)
    )
    return [path for path, tag in tags.items() if tag != "?" or not path.startswith(others)]


def _is_apart(root: str, folder: str) -> bool:
    return os.path.basename(folder) in roots.MARKERS or roots.is_root(f"{root}/{folder}")


def _walk(searched: Folder, found: list[str]) -> Iterator[None]:
    def refuse(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):  # It went since its parent was listed.
            raise files.unreadable(error).inside(os.path.relpath(error.filename, searched.root))

    for folder, inner, names in os.walk(f"{searched.root}/{searched.prefix}", onerror=refuse):
        inner[:] = [name for name in inner if not _is_apart(folder, name)]
        found += (os.path.join(folder, name)[len(searched.root) + 1 :] for name in names)
        within_limit(found)
        yield


def _find_inner(root: str, outer: set[str], known: set[str], found: set[str]) -> Iterator[None]:
    for folder in outer:
        with contextlib.suppress(OSError), os.scandir(f"{root}/{folder}") as entries:
            inner = {
                os.path.join(folder, e.name) for e in entries if e.is_dir(follow_symlinks=False)
            }
            found.update(path for path in inner - known if not _is_apart(root, path))
        yield
