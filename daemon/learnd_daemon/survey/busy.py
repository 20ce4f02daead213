"""Finds the folders whose code changes most and has no findings, for `status` to point at."""

import asyncio
import contextlib
from collections import defaultdict
from itertools import chain, islice

from learnd_daemon.evidence import head
from learnd_daemon.model import paths
from learnd_daemon.model.errors import Refusal
from learnd_daemon.survey import coverage, history, listing
from learnd_daemon.workspaces.checkout import Checkout

_SHOWN = 3
_KEPT = 50
# One commit is an event, and not yet a habit.
_BUSY_COMMITS = 2
# In seconds. Past this, the last answer is given, and the new one is ready for the next call.
_PATIENCE = 1.0


class _BusyFolders:
    """One checkout's most-changed folders. Git is asked again only after a commit."""

    def __init__(self) -> None:
        self.code: dict[str, list[str]] = {}
        """The code that has lately changed directly in each folder, the busiest folder first."""
        self._commit = ""
        self._reading: asyncio.Task[None] | None = None

    async def update(self, checkout: Checkout) -> None:
        commit = await head.commit(checkout.entry.root)
        if commit != self._commit and (self._reading is None or self._reading.done()):
            self._reading = asyncio.create_task(self._read(checkout, commit))
            await asyncio.wait([self._reading], timeout=_PATIENCE)

    async def _read(self, checkout: Checkout, commit: str) -> None:
        changes, code = await history.recent(checkout), defaultdict(list)
        with contextlib.suppress(Refusal):  # Git is slow, which `status` has better ways to say.
            for path in (await listing.code_files(checkout, among=list(changes.by_path))).sizes:
                code[paths.folder(path)].append(path)
            ranked = sorted(code.items(), key=lambda item: -changes.commits(item[1]))[:_KEPT]
            self.code = {f: own for f, own in ranked if changes.commits(own) >= _BUSY_COMMITS}
            self._commit = commit


async def uncovered(checkout: Checkout) -> list[str]:
    """Up to three folders, as scopes such as "/src/pay", the most changed first."""
    if not checkout.entry.object_format:
        return []
    busy = checkout.part(_BusyFolders)
    with contextlib.suppress(Refusal):
        await busy.update(checkout)
    bare = (f"/{folder}" for folder, code in busy.code.items() if _is_bare(checkout, folder, code))
    return list(islice(bare, _SHOWN))


def _is_bare(checkout: Checkout, folder: str, code: list[str]) -> bool:
    """Its own `code` is tried first, since that mostly settles it."""
    prefix = f"{folder}/" if folder else ""
    beneath = (path for path in checkout.ledger.by_path if path.startswith(prefix))
    return not coverage.has_findings(checkout, chain(code, beneath))
