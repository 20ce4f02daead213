"""Does the daemon's work on a checkout's disk, so that a mount that hangs delays nobody else.

On a local file system the work runs at once on the serving loop, since a hop to a thread costs more
than a query. Anywhere else it runs on that checkout's own thread, and the caller is refused once
the thread has been stuck for `DEADLINE` seconds. A stuck system call cannot be cancelled, so the
thread stays until the mount answers, and then serves again.
"""

import asyncio
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar, TypeVarTuple

from learnd_daemon.evidence import files, mounts
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.text import quoted

T = TypeVar("T")
Args = TypeVarTuple("Args")

DEADLINE = 2.0
_SLICE = 0.004
IDLE_SECONDS = 10.0


async def run(root: str, work: Callable[[*Args], T], *args: *Args, also: Iterable[str] = ()) -> T:
    """The result of `work`, which is short, and opens files only through `files.read`.

    `also` are the paths that it looks up which may lead out of `root`, by themselves or by links.
    """
    if not is_local(root):
        return await aside(root, work, *args)
    for path in also:
        # Not the checkout's own thread: the rest of its work need not wait for this mount.
        if mount := mounts.reached(root, path):
            return await aside(mount.point, work, *args)
    return work(*args)


async def read(root: str, path: str) -> files.Content:
    return await run(root, files.read, root, path)


async def steps(root: str, work: Iterator[T | None]) -> list[T]:
    """As `run`, for long work: what a generator yields. It yields None where it only may pause."""
    found: list[T] = []

    def advance() -> bool:
        until = time.monotonic() + _SLICE
        for result in work:
            if result is not None:
                found.append(result)
            if time.monotonic() > until:
                return True
        return False

    while await run(root, advance):
        await asyncio.sleep(0.001)  # Not 0: a gRPC call takes several turns of the loop.
    return found


async def aside(where: str, work: Callable[[*Args], T], *args: *Args) -> T:
    """As `run`, but always on a thread: for a path whose links may lead anywhere."""
    if where not in _lanes:
        for idle in [path for path, lane in _lanes.items() if lane.is_idle()]:
            del _lanes[idle]
        _lanes[where] = _Lane(where)
    return await _lanes[where].do(lambda: work(*args))


def is_local(root: str) -> bool:
    return mounts.remote(root) is None


def stalls() -> dict[str, str]:
    """For each path whose work is stuck, the cause and the next step."""
    return {where: lane.problem() for where, lane in _lanes.items() if lane.patience() <= 0}


class _Lane:
    """One thread that does one path's work in order. It ends when the lane is dropped."""

    def __init__(self, where: str) -> None:
        self._where = where
        self._thread = ThreadPoolExecutor(1, "disk")
        self._asked_at = time.monotonic()
        self._started_at: float | None = None
        """When the thread took up the job that it is in."""

    def is_idle(self) -> bool:
        return self._started_at is None and time.monotonic() - self._asked_at > IDLE_SECONDS

    def patience(self) -> float:
        """The seconds left before the thread counts as stuck."""
        started_at = self._started_at
        return DEADLINE - (0 if started_at is None else time.monotonic() - started_at)

    def problem(self) -> str:
        mount = mounts.remote(self._where)
        what = (
            f"{mount.kind} mount {quoted(mount.point)}" if mount else f"path {quoted(self._where)}"
        )
        return (
            f"The {what} has given no answer for {DEADLINE - self.patience():,.0f} s. "
            "Repair or unmount it, then try again."
        )

    async def do(self, work: Callable[[], T]) -> T:
        if self.patience() <= 0:  # Nothing is queued for a mount that may never answer.
            raise Refusal(Code.UNAVAILABLE, self.problem())
        self._asked_at = time.monotonic()
        result = asyncio.wrap_future(self._thread.submit(self._timed, work))
        try:
            while not result.done():
                if (patience := self.patience()) <= 0:
                    raise Refusal(Code.UNAVAILABLE, self.problem())
                await asyncio.wait([result], timeout=patience)
            return result.result()
        finally:
            result.cancel()

    def _timed(self, work: Callable[[], T]) -> T:
        self._started_at = time.monotonic()
        try:
            return work()
        finally:
            self._started_at = None


_lanes: dict[str, _Lane] = {}
