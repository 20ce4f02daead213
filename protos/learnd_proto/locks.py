"""The two locks of a home. The kernel frees each when its holder dies.

The daemon's is on the folder itself, so there is no lock file to delete and no pid to trust.
"""

import contextlib
import fcntl
import os
import time
from collections.abc import Iterator

_TURN_PATIENCE = 15.0


def hold(folder: str) -> int | None:
    """Become the folder's daemon. Gives its descriptor, locked, or None if it has a daemon."""
    os.makedirs(folder, exist_ok=True)
    fd = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    # A client that asks whether a daemon runs holds the lock for an instant.
    return fd if _take(fd, fcntl.LOCK_EX, patience=0.2) else None


def has_daemon(folder: str) -> bool:
    """Whether a daemon holds the folder. It may be starting or stopping."""
    try:
        fd = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    except FileNotFoundError:
        return False
    try:
        return not _take(fd, fcntl.LOCK_SH)
    finally:
        os.close(fd)


@contextlib.contextmanager
def starting(folder: str) -> Iterator[None]:
    """Take turns to start or replace the daemon.

    The daemon's own lock is what keeps it single, so a client that was suspended in its turn is
    not waited for long.
    """
    os.makedirs(folder, 0o700, exist_ok=True)
    fd = os.open(os.path.join(folder, "start.lock"), os.O_RDWR | os.O_CREAT, 0o600)
    try:
        _take(fd, fcntl.LOCK_EX, _TURN_PATIENCE)
        yield
    finally:
        os.close(fd)


def _take(fd: int, kind: int, patience: float = 0) -> bool:
    deadline = time.monotonic() + patience
    while True:
        with contextlib.suppress(BlockingIOError):
            fcntl.flock(fd, kind | fcntl.LOCK_NB)
            return True
        if time.monotonic() >= deadline:
            return False
        time.sleep(0.01)
