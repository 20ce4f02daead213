"""Works out which repository a folder belongs to, by what it is and never by what it is called."""

import ctypes
import os
import re
import struct
import sys
from typing import NamedTuple
from urllib.parse import unquote

from learnd_daemon.evidence import git
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.text import clean, quoted

_HOST = r"(\[[^]/]*\]|[^/:@?#]*)"
_HELPER = re.compile(r"^[\w+.-]+::")
# A password may hold any character, so after "user:" everything up to the last "@" goes.
_URL = re.compile(rf"[\w+.-]+://(?:[^/:]*:.*@|[^/]*@)?{_HOST}[^/?#]*(.*)", re.S)
_SCP = re.compile(rf"(?:[^/]*@)?{_HOST}:(.*)", re.S)
_LIBC = ctypes.CDLL(None)


class Repository(NamedTuple):
    root: str
    common_dir: str
    object_format: str
    origin: str
    """Normalised, without credentials; a local origin is a real path; "" if there is none."""


async def discover(folder: str) -> Repository | None:
    """The git checkout around `folder`, if there is one."""
    wanted = ("--show-toplevel", "--git-common-dir", "--show-object-format")
    code, output, errors = await git.run(folder, "rev-parse", *wanted)
    if b"dubious ownership" in errors:
        raise Refusal(
            Code.NOT_A_CHECKOUT,
            f"Git does not trust {quoted(folder)}: another user owns it. See safe.directory.",
        )
    if code and b"not a git repository (or any" not in errors:
        said = os.fsdecode(errors).strip().rpartition("\n")[2].removeprefix("fatal: ")
        raise Refusal(
            Code.NOT_A_CHECKOUT,
            f"Git cannot read {quoted(folder)} as a checkout: {quoted(said, 200)}. Check cwd.",
        )
    fields = os.fsdecode(output).split("\n")[:-1]
    if code or len(fields) != len(wanted):
        return None
    root, common_dir = (os.path.realpath(os.path.join(folder, path)) for path in fields[:2])
    # With no such remote, git answers with the name.
    url = await git.line(root, "ls-remote", "--get-url", "origin")
    origin = "" if url == "origin" else normalise(url, root)
    # A git from before SHA-256 repeats the option.
    return Repository(root, common_dir, "sha1" if fields[2] == wanted[2] else fields[2], origin)


async def root_commit(root: str) -> str:
    return await git.line(root, "rev-list", "--max-parents=0", "--first-parent", "HEAD", "--")


def normalise(url: str, root: str) -> str:
    """One spelling for a remote's SSH, scp-like and HTTPS addresses."""
    url = _HELPER.sub("", url.strip())
    if not url:
        return ""
    if not url.startswith("file://") and (remote := _URL.fullmatch(url) or _SCP.fullmatch(url)):
        path = re.split("[?#]", remote[2].lower())[0].strip("/").removesuffix(".git")
        host = remote[1].lower().removeprefix("ssh.").removeprefix("www.")
        return clean(f"{host or 'localhost'}/{path}")
    local = unquote(url.removeprefix("file://")) if url.startswith("file://") else url
    return os.path.realpath(os.path.join(root, local.replace("\0", ""))).removesuffix("/.git")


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
