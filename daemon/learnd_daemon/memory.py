"""Frees cyclic garbage without making queries pay for it.

The index is millions of objects that a collection would only walk, so Python's own collections are
made rare. Calls, closed checkouts and unloaded workspaces do leave cycles, which are freed here.
"""

import asyncio
import ctypes
import gc
import time

from learnd_daemon.model import words

_SHORTEST_GAP = 10.0
_GAP_PER_PAUSE = 2_000
_WORTH_A_PAUSE = 500


def release() -> None:
    """Give back what indexing a workspace needed only for a while."""
    words.forget()
    # glibc keeps freed memory unless it is told. Other allocators have no such call.
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


async def collect() -> None:
    """Runs for as long as the daemon does, and takes at most 0.05% of its time."""
    gc.freeze()
    gc.set_threshold(50_000, 20, 100)
    pause = 0.0
    while True:
        await asyncio.sleep(max(_SHORTEST_GAP, pause * _GAP_PER_PAUSE))
        new, young_collections, _ = gc.get_count()
        if new > _WORTH_A_PAUSE or young_collections:
            began = time.thread_time()
            gc.collect()
            pause = time.thread_time() - began
