"""Works out which repository a folder belongs to, by what it is and never by what it is called."""

import ctypes
import errno
import os
import struct
import sys
from typing import NamedTuple

from learnd_daemon.evidence import disk, git, remotes, roots
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.text import quoted

_LIBC = ctypes.CDLL(None)


class Repository(NamedTuple):
    """A checkout's root, and what git knows of it. Outside git there is only the root."""

    root: str
    git_dir: str = ""
    """The one that all its worktrees share."""
    object_format: str = ""
    """Empty if git cannot be run in `root`."""
    url: str = ""
    """The origin as git has it. It may hold a credential, so it is never stored or shown."""
    origin: str = ""
    """Normalised, without credentials; a local origin is a real path; "" if there is none."""
    superproject: str = ""

    @property
    def git_folder(self) -> str:
        """Where to run git."""
        return self.root if self.object_format else self.git_dir


async def around(folder: str, marked: str) -> Repository | None:
    """The checkout around `folder`, whose root on disk is `marked`. None with no repository."""
    if marked and not await disk.run(marked, roots.has_git, marked):
        # Git knows nothing of a jj workspace, and would answer for a repository above it.
        git_dir = await disk.aside(marked, roots.jj_git_dir, marked)
        is_there = await disk.run(git_dir, os.path.isdir, git_dir)
        found = Repository(marked, git_dir) if is_there else None
    else:
        found = await _ask_git(folder)
    if found is None:
        return None
    url = await git.line(found.git_folder, "ls-remote", "--get-url", "origin")
    url = "" if url == "origin" else url  # With no such remote, git answers with the name.
    origin = await disk.aside(found.root, remotes.normalise, url, found.root)
    return found._replace(url=url, origin=origin)


async def _ask_git(folder: str) -> Repository | None:
    wanted = ("--show-toplevel", "--git-common-dir", "--show-object-format")
    code, output, errors = await git.run(
        folder, "rev-parse", *wanted, "--show-superproject-working-tree"
    )
    if code:
        _refuse_unless_absent(folder, os.fsdecode(errors))
        return None
    if output.count(b"\n") < len(wanted):  # Before 2.25, git prints no root where it would fail.
        _refuse_unless_absent(folder, "this operation must be run in a work tree")
    # The last option prints nothing outside a submodule.
    root, git_dir, object_format, *outer = os.fsdecode(output).split("\n")[:-1]
    if len(outer) > 1:  # A path holds a line break.
        return None
    root, git_dir = [await _real(folder, path) for path in (root, git_dir)]
    # A git from before SHA-256 repeats the option.
    object_format = "sha1" if object_format == wanted[2] else object_format
    superproject = await _real(folder, outer[0]) if outer else ""
    return Repository(root, git_dir, object_format, superproject=superproject)


async def _real(folder: str, path: str) -> str:
    return await disk.aside(folder, os.path.realpath, os.path.join(folder, path))


def _refuse_unless_absent(folder: str, errors: str) -> None:
    if "Operation not permitted" in errors:
        raise OSError(errno.EPERM, os.strerror(errno.EPERM))
    if "option: --no-optional-locks" in errors:
        raise Refusal(
            Code.UNAVAILABLE,
            "learnd needs git 2.20 or later. Put one on PATH and run `learnd daemon stop`.",
        )
    if "dubious ownership" in errors:
        raise Refusal(
            Code.NOT_A_CHECKOUT,
            f"Git does not trust {quoted(folder)}: another user owns it. See safe.directory.",
        )
    # Newer releases have the second wording for a `.git` file that leads nowhere.
    if not ("not a git repository" in errors or "not point to a valid repository" in errors):
        said = errors.strip().rpartition("\n")[2].removeprefix("fatal: ")
        raise Refusal(
            Code.NOT_A_CHECKOUT,
            f"Git cannot read {quoted(folder)} as a checkout: {quoted(said, 200)}. Check cwd.",
        )


async def root_commit(folder: str) -> str:
    return await git.line(folder, "rev-list", "--max-parents=0", "--first-parent", "HEAD", "--")


def identity(folder: str) -> str:
    """Stays the same when `folder` is moved, and differs for one made in its place.

    File systems hand a deleted folder's inode to the next one, so the birth time is part of it.
    """
    status = os.stat(folder)
    return f"{status.st_ino}:{_birth(folder, status) or f'device {status.st_dev}'}"


def is_still(folder: str, known: str) -> bool:
    """Whether the folder with that identity is at this path."""
    try:
        return identity(folder) == known
    except OSError:
        return False


def _birth(folder: str, status: os.stat_result) -> int:
    if sys.platform == "darwin":
        return int(status.st_birthtime * 1e6)
    # Python has no binding for statx(2). Its stx_btime is at byte 80, and zero where not kept.
    here, birth_time, found = -100, 0x800, ctypes.create_string_buffer(256)
    _LIBC.statx(here, os.fsencode(folder), 0, birth_time, found)
    seconds, nanoseconds = struct.unpack_from("qI", found, 80)
    return int(seconds * 10**9 + nanoseconds)
