"""Finds the folders whose code changes most and has no findings, for `status` to point at."""

import asyncio
import contextlib
from collections import defaultdict
from itertools import islice

from learnd_daemon.evidence import git, head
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
    """One checkout's most-changed folders. Git is asked again only after a commit."""

    def __init__(self) -> None:
        self.code: dict[str, list[str]] = {}
        """The code files directly in each folder, the most changed folder first."""
        self._commit = ""
        self._reading: asyncio.Task[None] | None = None

    async def update(self, checkout: Checkout) -> None:
        commit = await head.commit(checkout.entry.root)
        if commit != self._commit and (self._reading is None or self._reading.done()):
            self._reading = asyncio.create_task(self._read(checkout, commit))
            await asyncio.wait([self._reading], timeout=_PATIENCE)

    async def _read(self, checkout: Checkout, commit: str) -> None:
        with contextlib.suppress(Refusal):  # Git is slow, which `status` has better ways to say.
            self.code, self._commit = await _busiest(checkout), commit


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
    return not (coverage.has_findings(checkout, code) or coverage.has_findings(checkout, beneath))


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
