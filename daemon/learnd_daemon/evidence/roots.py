"""Finds a checkout's root and its git directory from the markers on disk, with no process.

Git marks a root with `.git`, and Jujutsu (jj) with `.jj`.
"""

import contextlib
import os
from itertools import islice

from learnd_daemon.evidence import disk, files

MARKERS = (".git", ".jj")
_MOST_LOOKED_AT = 200


def is_root(folder: str) -> bool:
    return has_git(folder) or os.access(f"{folder}/.jj/repo", os.F_OK)


def has_git(folder: str) -> bool:
    """An empty `.git` folder does not count. Git passes it over, and sandboxes leave them."""
    marker = f"{folder}/.git"
    return os.access(marker, os.F_OK) and (
        os.path.isfile(marker) or os.path.lexists(f"{marker}/HEAD")
    )


def root_of(folder: str) -> str:
    """The nearest root at or above the absolute `folder`, or ""."""
    while not is_root(folder):
        if folder == (folder := os.path.dirname(folder)):
            return ""
    return folder


def roots_in(folder: str) -> list[str]:
    """The roots directly inside `folder`."""
    with os.scandir(folder) as entries:
        return sorted(e.path for e in islice(entries, _MOST_LOOKED_AT) if is_root(e.path))


def git_dir(root: str) -> str:
    """Where `.git` leads. In a linked worktree or a submodule it is a file that names a folder."""
    return _pointed_at(root, ".git", "gitdir: ")


def may_be_sparse(root: str) -> bool:
    return os.path.exists(f"{git_dir(root)}/info/sparse-checkout")


def jj_git_dir(root: str) -> str:
    """The git directory that stores the commits of the jj workspace at `root`."""
    return _pointed_at(f"{_pointed_at(f'{root}/.jj', 'repo')}/store", "git_target")


async def git_options(root: str) -> tuple[str, ...] | None:
    """What git needs in order to answer in `root`. None if it has no repository."""
    # The git directory may be on any mount.
    return await disk.aside(root, _git_options, root)


def _git_options(root: str) -> tuple[str, ...] | None:
    if has_git(root):
        return () if os.path.isdir(git_dir(root)) else None
    # A Jujutsu workspace follows the same rules, but git must be told of it.
    store = jj_git_dir(root)
    return (f"--git-dir={store}", "--work-tree=.") if os.path.isdir(store) else None


def _pointed_at(folder: str, name: str, prefix: str = "") -> str:
    """The real path that the file `name` holds, from `folder`. If it is no file, its own."""
    with contextlib.suppress(files.Unreadable):
        name = os.fsdecode(files.read(folder, name).data).removeprefix(prefix).rstrip("\r\n")
    return os.path.realpath(os.path.join(folder, name.replace("\0", "")))
