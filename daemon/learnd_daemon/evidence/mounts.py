"""Knows which paths lie on a file system that can hang, from the kernel's table of mounts.

Asking never hangs. A kind of file system counts as remote unless it is known to be local: that
mistake costs a little time, and the other would stall every checkout.
"""

import errno
import functools
import os
import stat
import time
from typing import NamedTuple

import psutil

# These answer without a server, and keep a change time that no program can set.
_LOCAL = {
    *("apfs", "bcachefs", "btrfs", "ecryptfs", "erofs", "ext2", "ext3", "ext4", "f2fs", "hfs"),
    *("jfs", "overlay", "ramfs", "rootfs", "squashfs", "tmpfs", "xfs", "zfs"),
}
# The kernel's own, which hold no code. Counting them as remote would give every machine some.
_LOCAL |= {
    *("binfmt_misc", "bpf", "cgroup", "cgroup2", "configfs", "debugfs", "devfs", "devpts"),
    *("devtmpfs", "efivarfs", "fusectl", "hugetlbfs", "mqueue", "nsfs", "proc", "pstore"),
    *("securityfs", "selinuxfs", "sysfs", "tracefs"),
}
_REREAD_AFTER = 1.0
_MOST_LINKS = 40


class Mount(NamedTuple):
    """A mounted file system."""

    point: str
    kind: str


_UNKNOWN = Mount("/", "unknown")
_mounts: dict[str, Mount] = {}
_read_at = -_REREAD_AFTER


def remote(path: str, below: bool = True) -> Mount | None:
    """The remote mount that holds the absolute `path`, or else one `below` it. Blind to links."""
    if time.monotonic() - _read_at > _REREAD_AFTER:
        reread()
    return _remote(path, below)


def _holding(path: str) -> Mount:
    while path and path not in _mounts:
        path = path.rpartition("/")[0]
    return _mounts.get(path or "/", _UNKNOWN)


def follow(root: str, path: str) -> str:
    """As a strict `os.path.realpath`, for a path from the real `root`. Raises OSError.

    From a local `root` it stops at the first step onto a remote mount, which it leaves untouched.
    """
    if path.startswith(f"{root}/"):
        path = path.removeprefix(f"{root}/")
    real, left, links = "/" if path.startswith("/") else root, path.split("/")[::-1], 0
    while left:
        step = os.path.normpath(os.path.join(real, left.pop()))
        if remote(step, below=False) and not remote(root):
            return step
        if not stat.S_ISLNK(os.lstat(step).st_mode):
            real = step
        elif (links := links + 1) > _MOST_LINKS:
            raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))
        else:
            target = os.readlink(step)
            real = "/" if target.startswith("/") else real
            left += target.split("/")[::-1]
    return real


def reached(root: str, path: str) -> Mount | None:
    """The remote mount that looking up `path` from the local `root` would touch, links and all."""
    if not remote("/"):
        return None
    try:
        return remote(follow(root, os.path.expanduser(path)), below=False)
    except (OSError, ValueError):  # The look-up ends on this side.
        return None


def reread() -> None:
    global _mounts, _read_at
    # With `all`, psutil asks no file system. Of several mounts on one point, the last counts.
    table = psutil.disk_partitions(all=True)
    mounts = {each.mountpoint: Mount(each.mountpoint, each.fstype) for each in table}
    _read_at = time.monotonic()
    if mounts != _mounts:
        _mounts = mounts
        _remote.cache_clear()


@functools.lru_cache(4_096)
def _remote(path: str, below: bool) -> Mount | None:
    path = os.path.normpath(path)
    prefix = os.path.join(path, "")
    inside = [each for each in _mounts.values() if each.point.startswith(prefix)] if below else []
    return next((mount for mount in (_holding(path), *inside) if mount.kind not in _LOCAL), None)
