"""A file's signature (inode, size and both times), and when it may stand in for reading the file.

On a local file system every write, rename, link and change of mode sets the inode's change time to
the present, and no program can set it back. The clock behind it ticks coarsely, so a write can hide
behind a change time that is very recent. A signature therefore counts only if it was *settled*: its
change time was already old before the content was read, so any later write gives a newer one.

A program that already had the file open can still write unseen: a store through a shared memory
mapping sets the time only if its page has been written back since the last. Linux does that within
about 35 s, so a search of a folder goes by a signature only once it is *flushed*. The gate always
reads a cited file. A remote file system's times may be cached, or come from another clock.
"""

import os
import stat
import time

SETTLED_NS = 2_000_000_000
FLUSHED_NS = 60_000_000_000

Signature = tuple[int, ...]


def of(status: os.stat_result) -> Signature:
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def if_settled(status: os.stat_result) -> Signature:
    """Ask before reading the content. The signature, or an empty one, which equals no file's."""
    return of(status) if time.time_ns() - status.st_ctime_ns > SETTLED_NS else ()


def is_flushed(status: os.stat_result) -> bool:
    return time.time_ns() - status.st_ctime_ns > FLUSHED_NS


class Signatures:
    """Takes signatures under one root, for one sweep or search. It follows no link."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._real_folders = {"": True}

    def is_still(self, path: str, known: Signature) -> bool:
        try:
            folder = path.rpartition("/")[0]
            return self._is_real(folder) and of(os.lstat(f"{self._root}/{path}")) == known
        except OSError:
            return False

    def _is_real(self, folder: str) -> bool:
        if folder not in self._real_folders:
            is_reached = self._is_real(folder.rpartition("/")[0])
            is_real = is_reached and stat.S_ISDIR(os.lstat(f"{self._root}/{folder}").st_mode)
            self._real_folders[folder] = is_real
        return self._real_folders[folder]
