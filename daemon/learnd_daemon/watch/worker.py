"""Keeps one checkout's index warm, so that each state is ready before anyone asks.

It works on the serving loop in short slices. A right answer never depends on it.
"""

import asyncio
import sys
import time
from collections import Counter
from collections.abc import Iterable

import structlog

from learnd_daemon import memory
from learnd_daemon.evidence import disk
from learnd_daemon.freshness import sweep
from learnd_daemon.freshness.tracker import Tracker
from learnd_daemon.index.states import UNJUDGED
from learnd_daemon.model import paths
from learnd_daemon.model.errors import Refusal
from learnd_daemon.model.events import ROOT
from learnd_daemon.watch.hints import Hints

if sys.platform == "linux":
    from learnd_daemon.watch.inotify import Watches
else:
    from learnd_daemon.watch.recursive import Watches

log = structlog.get_logger()

_SETTLE = 0.004  # An editor's truncate and write should count as one change.
_REST = 2.0
_BULK = 2_000
_RECONCILE_EVERY = 300.0
_POLL_EVERY = 2.0
_POLL_REMOTE_EVERY = 15.0
# A build or a log in a searched folder makes events without end.
_SEARCH_EVERY = 0.25


class Worker:
    """Watches the folders that hold cited files or are searched, and reads what they report."""

    def __init__(self, tracker: Tracker, watch: bool) -> None:
        self._tracker = tracker
        self._cited = tracker.index.ledger.by_path
        self._folders: set[str] = set()
        self._hints = Hints(self._cited, self._folders)
        self.watches = Watches(tracker.root, self._hints)
        self._watch = watch
        self.problem = ""
        """Why some cited folders are polled rather than watched."""
        self.reconciles: Counter[str] = Counter()
        self._working = False
        self._findings_at_release = 0
        self._resting_until = 0.0
        self._reconciled = time.monotonic()
        self._searched_at = 0.0
        self._hints.reconcile("start")
        self._task = asyncio.create_task(self._run())

    @property
    def busy(self) -> bool:
        return self._working or self._hints.rung or bool(self._hints.stirred)

    @property
    def polling(self) -> bool:
        return bool(self.problem or not self._watch or (self._cited and not self.watches))

    def close(self) -> None:
        self._task.cancel()
        self.watches.close()

    def wake(self, cited: Iterable[str] = ()) -> None:
        """There are states to judge, and perhaps new evidence at these paths."""
        self._hints.dirty.update(cited)
        self._hints.ring()

    def rest(self) -> None:
        """Every state was just unjudged. More such batches may follow, and would undo the work."""
        self._resting_until = time.monotonic() + _REST

    def tick(self) -> None:
        """Called about once a second."""
        poll_every = _POLL_EVERY if disk.is_local(self._tracker.root) else _POLL_REMOTE_EVERY
        every = poll_every if self.polling else _RECONCILE_EVERY
        if self.watches.died or time.monotonic() - self._reconciled > every:
            self._hints.reconcile("timer")
        elif self._hints.stirred or UNJUDGED in self._tracker.index.states:
            # An event came as the last were taken, or a parse has ended that nobody waited for.
            self._hints.ring()

    async def _run(self) -> None:
        while True:
            await self._hints.wait()
            self._working = True
            await asyncio.sleep(_SETTLE)
            try:
                await self._work()
            except Refusal as refusal:  # A hung mount. The next poll starts over.
                log.warning("worker_refused", root=self._tracker.root, why=refusal.message)
            except Exception:
                log.exception("worker_failed", root=self._tracker.root)
            self._working = False

    async def _work(self) -> None:
        tracker, hints = self._tracker, self._hints
        # Watch first: a write between a read and its watch would be lost.
        due = set(_drain(hints.dirty))
        if reasons := _drain(hints.reasons):
            self.reconciles.update(reasons)
            self._reconciled = time.monotonic()
            self._folders.update(paths.above(self._cited))
            self.problem = self._arm(self._folders)
            due.update(await sweep.suspects(tracker, list(self._cited)))
        else:
            self._watch_more(paths.above(due))
        due |= self._stirred_searches() | tracker.incomplete
        await sweep.refresh(tracker, due)
        for searches in [each for path, each in tracker.searched.items() if path in due]:
            await searches.find_folders()
        # A call that needs every state judges them itself, and that ends the rest.
        while time.monotonic() < self._resting_until and UNJUDGED in tracker.index.states:
            await asyncio.sleep(_REST / 20)
        await sweep.judge_all(tracker)
        self._follow_citations()
        self._release_memory()

    def _stirred_searches(self) -> set[str]:
        """The searched folders in which something has happened, unless it is too soon to look."""
        if not self._hints.stirred:
            return set()
        if (wait := self._searched_at + _SEARCH_EVERY - time.monotonic()) > 0:
            asyncio.get_running_loop().call_later(wait, self._hints.ring)
            return set()
        self._searched_at, stirred = time.monotonic(), set()
        for path in _drain(self._hints.stirred):
            for folder in paths.ancestors(path):
                if searches := self._tracker.searched.get(folder or ROOT):
                    searches.touched.add(path)
                    stirred.add(folder or ROOT)
        return stirred

    def _follow_citations(self) -> None:
        """Watch the folders that searches have reached, and let go of those no longer needed."""
        uncited = self._tracker.forget_uncited()
        searches = self._tracker.searched
        searched = {folder for each in searches.values() for folder in each.folders}
        before, self._hints.searched = self._hints.searched, searched
        if reached := searched - before:
            self._watch_more(reached)
            # They were listed before they were watched.
            self.wake(path for path, each in searches.items() if reached.intersection(each.folders))
        if uncited or before - searched:
            needless = self._folders - searched - paths.above(self._cited)
            self._folders -= needless
            self.watches.disarm(needless)

    def _watch_more(self, folders: set[str]) -> None:
        if new := folders - self._folders:
            self._folders.update(new)
            self.problem = self._arm(new) or self.problem

    def _arm(self, folders: set[str]) -> str:
        if self.watches.died:
            # Its replacement starts with no watch at all, whichever folders were asked for.
            self.reconciles["watcher died"] += 1
            self._hints.reconcile("folder")
        try:
            # Arming a watch on a hung mount would hang, and other machines' writes make no events.
            if self._watch and disk.is_local(self._tracker.root):
                self.watches.arm(folders)
        except OSError as error:
            if not self.problem:
                log.warning("watch_failed", root=self._tracker.root, error=error.strerror)
            return str(error.strerror)
        return ""

    def _release_memory(self) -> None:
        """Loading or importing many findings leaves much behind."""
        findings = len(self._tracker.index.states)
        if findings - self._findings_at_release > _BULK and not self._hints.rung:
            self._findings_at_release = findings
            memory.release()


def _drain(items: set[str]) -> list[str]:
    """Take what is there now, while another thread may be adding more."""
    return [items.pop() for _ in range(len(items))]
