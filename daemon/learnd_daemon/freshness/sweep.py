"""Brings a whole index up to date, in short slices, for the calls that count or list findings.

Timestamps choose what a sweep reads, so it is no substitute for the gate.
"""

import asyncio
from collections.abc import Iterable

from learnd_daemon.evidence import disk
from learnd_daemon.evidence.signatures import Signatures
from learnd_daemon.freshness.pace import Pace
from learnd_daemon.freshness.tracker import Tracker
from learnd_daemon.index.states import UNJUDGED

# Enough to keep every parser busy, and few enough that the contents in memory stay small.
_WAITS_AT_ONCE = 16


async def sweep(tracker: Tracker) -> None:
    """Read every cited path that may have changed, and judge every finding."""
    await refresh(tracker, await suspects(tracker, list(tracker.index.ledger.by_path)))
    await judge_all(tracker)


async def suspects(tracker: Tracker, paths: Iterable[str]) -> list[str]:
    """Those of `paths` that are worth reading."""
    signatures = Signatures(tracker.root)
    found = (path if tracker.is_suspect(path, signatures) else None for path in paths)
    return await disk.steps(tracker.root, found)


async def refresh(tracker: Tracker, paths: Iterable[str]) -> None:
    """Read `paths`. One that has to wait does not hold up the next."""
    pace, waiting = Pace(), set[asyncio.Future[None]]()
    try:
        for path in paths:
            if unfinished := tracker.read(path, tracker.next_turn()):
                waiting.add(asyncio.ensure_future(unfinished()))
            if len(waiting) == _WAITS_AT_ONCE:
                done, waiting = await asyncio.wait(waiting, return_when=asyncio.FIRST_COMPLETED)
                await asyncio.gather(*done)
            await pace()
        await asyncio.gather(*waiting)
    finally:
        for each in waiting:
            each.cancel()


async def judge_all(tracker: Tracker) -> None:
    """Return with every finding judged, reading only what has never been read."""
    pace = Pace()
    while tracker.incomplete or UNJUDGED in tracker.index.states:
        if tracker.incomplete:
            await refresh(tracker, list(tracker.incomplete))
        else:
            tracker.index.judge_some(20)
        await pace()
