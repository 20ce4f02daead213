"""Lists the files that a search of one folder covers, as they are now.

Git decides what is ignored, so that no rule of its is written twice. Links are not followed, and
other repositories inside the folder are not entered.
"""

import os
import stat
from collections.abc import Collection, Iterator

from learnd_daemon.evidence import disk, files, git, roots
from learnd_daemon.model import limits, paths
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.readings import OUTSIDE_SPARSE
from learnd_daemon.model.text import quoted


async def under(root: str, folder: str) -> list[str]:
    """Paths from `root`. Some may be gone, or no regular file. Raises `files.Unreadable`.

    `folder` is "." for the root.
    """
    prefix = "" if folder == "." else f"{folder}/"
    repository = await disk.run(root, _repository_prefix, root, prefix)
    # A worktree whose repository is not here, as in a container, has no rules either.
    options = await roots.git_options(f"{root}/{repository}".rstrip("/"))
    found: list[str] = []
    if options is None:
        await disk.steps(root, _walk(root, prefix, found))
    else:
        tagged = await _ask_git(root, repository, prefix, options)
        found = await disk.run(root, _of_this_checkout, root, prefix, tagged)
    return within_limit(found)


def within_limit(found: list[str]) -> list[str]:
    if len(found) > limits.SEARCH_FILES:
        raise files.Unreadable(Code.LIMIT_EXCEEDED, f"has more than {limits.SEARCH_FILES:,} files")
    return found


def folders_of(listed: Collection[str], prefix: str) -> set[str]:
    """Those at or below `prefix` that hold any of the paths, at any depth."""
    nearest = set(map(paths.folder, listed))
    return {f for f in nearest.union(*map(paths.ancestors, nearest)) if f"{f}/".startswith(prefix)}


def _repository_prefix(root: str, prefix: str) -> str:
    """That of the repository that holds the folder: a submodule's, or else ""."""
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


async def _ask_git(
    root: str, repository: str, prefix: str, options: tuple[str, ...]
) -> dict[str, str]:
    """Each path with its tag: "?" if it is untracked, and "S" if git may leave it off the disk."""
    below = f":(literal){prefix.removeprefix(repository) or '.'}"
    command = ("ls-files", "-tz", "--cached", "--others", "--exclude-standard", "--", below)
    try:
        code, output, errors = await git.run(f"{root}/{repository}", *options, *command)
    except Refusal as refusal:
        code, output, errors = 1, b"", refusal.message.rpartition(". ")[0].encode()
    # Git only warns of a folder that it cannot read.
    if code or b"could not open directory" in errors:
        said = quoted(os.fsdecode(errors).strip())
        raise files.Unreadable(Code.UNAVAILABLE, f"could not be listed by git ({said})")
    return {repository + row[2:]: row[0] for row in os.fsdecode(output).split("\0")[:-1]}


def _of_this_checkout(root: str, prefix: str, tagged: dict[str, str]) -> list[str]:
    if any(tag == "S" and not os.path.lexists(f"{root}/{path}") for path, tag in tagged.items()):
        raise files.Unreadable(Code.SOURCE_MISSING, OUTSIDE_SPARSE)
    # Git ends another git repository's path with a slash, but enters a Jujutsu workspace.
    untracked = folders_of([path for path, tag in tagged.items() if tag == "?"], prefix)
    others = [f"{f}/" for f in untracked - {prefix[:-1]} if roots.is_root(f"{root}/{f}")]
    passed_by = (*others, f"{prefix}.jj/")
    return [path for path, tag in tagged.items() if tag != "?" or not path.startswith(passed_by)]


def _walk(root: str, prefix: str, found: list[str]) -> Iterator[None]:
    def refuse(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):  # It went since its parent was listed.
            raise files.unreadable(error).inside(os.path.relpath(error.filename, root))

    for folder, inner, names in os.walk(f"{root}/{prefix}", onerror=refuse):
        inner[:] = [n for n in inner if n != ".git" and not roots.is_root(f"{folder}/{n}")]
        found += (os.path.join(folder, name)[len(root) + 1 :] for name in names)
        within_limit(found)
        yield
