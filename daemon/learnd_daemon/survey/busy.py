"""Finds the folders whose code changes most and has no findings, for `status` to point at."""

import asyncio
import os
from collections import defaultdict
from itertools import islice
from weakref import WeakKeyDictionary

from learnd_daemon.evidence import disk, git, signatures
from learnd_daemon.model import paths
from learnd_daemon.model.errors import Refusal
from learnd_daemon.survey import coverage, history, kinds, listing
from learnd_daemon.workspaces.checkout import Checkout

_SHOWN = 3
_KEPT = 50
# One commit is an event, and not yet a habit.
_BUSY_COMMITS = 2
# In seconds. Past this, the last answer is given, and the new one is ready for the next call.
_PATIENCE = 1.0


class _BusyFolders:
    """One checkout's most-changed folders. Git is asked again only after its index changed."""

    def __init__(self) -> None:
        self.code: dict[str, list[str]] = {}
        """The code files directly in each folder, the most changed folder first."""
        self._index = ""
        self._signature: tuple[int, ...] | None = None
        self._head = ""
        self._reading: asyncio.Task[None] | None = None

    async def update(self, checkout: Checkout) -> None:
        signature = await disk.run(checkout.entry.root, self._index_signature)
        idle = self._reading is None or self._reading.done()
        if idle and signature != self._signature:
            self._reading = asyncio.create_task(self._read(checkout))
            await asyncio.wait([self._reading], timeout=_PATIENCE)

    def _index_signature(self) -> tuple[int, ...]:
        try:
            return signatures.of(os.stat(self._index))
        except OSError:
            return ()

    async def _read(self, checkout: Checkout) -> None:
        root = checkout.entry.root
        try:
            index = await git.line(root, "rev-parse", "--git-path", "index")
            self._index = os.path.join(root, index)
            self._signature = await disk.run(root, self._index_signature)
            head = await git.line(root, "rev-parse", "--verify", "--quiet", "HEAD")
            if head != self._head:
                self.code, self._head = await _busiest(checkout), head
        except Refusal:  # Git is slow or missing, which `status` has better ways to report.
            self._signature = None


_known: WeakKeyDictionary[Checkout, _BusyFolders] = WeakKeyDictionary()


async def uncovered(checkout: Checkout) -> list[str]:
    """Up to three folders, as scopes such as "/src/pay", the most changed first."""
    if not checkout.entry.object_format:
        return []
    busy = _known.setdefault(checkout, _BusyFolders())
    await busy.update(checkout)
    bare = (
        f"/{folder}"
        for folder, code in busy.code.items()
        if not any(coverage.has_findings(checkout, path) for path in code)
    )
    return list(islice(bare, _SHOWN))


async def _busiest(checkout: Checkout) -> dict[str, list[str]]:
    changes = await history.recent(checkout)
    changed: dict[str, list[str]] = defaultdict(list)
    for path in await asyncio.to_thread(list, filter(kinds.is_code, changes.by_path)):
        changed[paths.folder(path)].append(path)
    busy = {folder for folder, code in changed.items() if changes.commits(code) >= _BUSY_COMMITS}
    if not busy:
        return {}
    tracked = await git.records(checkout.entry.root, "ls-files", "-z")
    listed = await listing.code_among(checkout, [p for p in tracked if paths.folder(p) in busy])
    code: dict[str, list[str]] = defaultdict(list)
    for path in listed.sizes:
        code[paths.folder(path)].append(path)
    commits = {folder: changes.commits(inside) for folder, inside in code.items()}
    ranked = sorted(commits, key=commits.__getitem__, reverse=True)[:_KEPT]
    return {folder: code[folder] for folder in ranked if commits[folder] >= _BUSY_COMMITS}
