"""Tells the commit that a checkout is on. Every write asks, so git is started only if need be."""

import os
import re

from learnd_daemon.evidence import disk, files, git, roots

_COMMIT = re.compile(r"[0-9a-f]{40}(?:[0-9a-f]{24})?")


async def commit(root: str) -> str:
    """The id of HEAD in the git checkout at `root`, or "" before its first commit."""
    found = await disk.run(root, _from_files, root)
    return found or await git.line(root, "rev-parse", "--verify", "--quiet", "HEAD")


def _from_files(root: str) -> str:
    """Reads the layout of gitrepository-layout(5). Gives "" for any other, such as reftable."""
    own = roots.git_dir(root)
    value = _text(own, "HEAD")
    if value.startswith("ref: refs/heads/") and ".." not in value:
        branch = value.removeprefix("ref: ")
        shared = os.path.normpath(os.path.join(own, _text(own, "commondir")))
        value = _text(shared, branch) or _packed(shared, branch)
    return value if _COMMIT.fullmatch(value) else ""


def _packed(git_dir: str, branch: str) -> str:
    before, found, _ = f"{_text(git_dir, 'packed-refs')}\n".partition(f" {branch}\n")
    return before.rpartition("\n")[2] if found else ""


def _text(folder: str, name: str) -> str:
    try:
        return os.fsdecode(files.read(folder, name).data).strip()
    except files.Unreadable:
        return ""
