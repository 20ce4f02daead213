"""Decides when a hook launches upkeep, when a run may spend, and when the person is told."""

import asyncio
import contextlib
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from learnd_daemon import json_files
from learnd_daemon.evidence import head
from learnd_daemon.index.states import UNJUDGED
from learnd_daemon.model import reasons
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.states import HELD, State
from learnd_daemon.upkeep import due, logbook
from learnd_daemon.upkeep.logbook import Consent, Logbook, Run, is_today
from learnd_daemon.workspaces.checkout import Checkout

_LARGE_SHARE = 0.25
_FEWEST_TO_TELL = 5
# While upkeep has run this recently, it is doing what a message would ask for.
_QUIET_DAYS = 3
# A hook waits no longer for a count. One that takes more is told with the next prompt.
_COUNT_PATIENCE = 0.05
# For so long, a count is not made again, nor a run launched again on the same commit.
_REPEAT_SECONDS = 600
# A conversation with less time than this would be paid for and then cut short.
_SHORTEST_RUN_SECONDS = 60
_LEFT_KEPT = 10_000


class Opening(NamedTuple):
    """What a conversation's hook does about held findings."""

    message: str
    """For the person, and never for the model."""
    launch: bool
    """Whether to start `learnd upkeep run`."""


class Summary(NamedTuple):
    """As `UpkeepSummary` in learnd.proto."""

    held: int
    total: int
    wanted: int
    state: str
    message: str
    command: str


class _Recent:
    """What hooks have lately set going in one checkout."""

    counted_at = launched_at = 0.0
    counting: asyncio.Task[Summary | None] | None = None
    launched_on = ""
    """The commit."""


class Upkeep:
    """The upkeep of every workspace. It starts no agent."""

    def __init__(self, home: str) -> None:
        self._folder = Path(home, "upkeep")
        self._logbooks: dict[str, Logbook] = {}
        self._left = dict.fromkeys(json_files.load(self._folder / "left.json", list[str]))
        """What agents looked at and left held. It names no workspace, so that CI can cache it."""

    def logbook(self, checkout: Checkout) -> Logbook:
        id_ = checkout.workspace.id
        if id_ not in self._logbooks:
            self._logbooks[id_] = json_files.load(self._folder / f"{id_}.json", Logbook)
        return self._logbooks[id_]

    async def opening(self, checkout: Checkout) -> Opening:
        """For a conversation's start or prompt. Call `told` once the message has been shown."""
        return Opening(await self._message(checkout), await self._launches(checkout))

    def told(self, checkout: Checkout) -> None:
        self.logbook(checkout).told_at = logbook.now()
        with contextlib.suppress(OSError):  # A full disk must not cost the agent its findings.
            self._save(checkout)

    async def summary(self, checkout: Checkout, held: Sequence[Finding] | None = None) -> Summary:
        """`held` is `due.held_here`, for a caller that has it."""
        if held is None:
            held = await due.held_here(checkout)
        held = [each for each in held if not reasons.is_outside_sparse(checkout.judge, each)]
        book = self.logbook(checkout)
        total = len(held) + len(checkout.index.slots_in([State.CURRENT]))
        wanted = sum(checkout.workspace.usage.of(finding).missed for finding in held)
        state, message, command = book.state(), "", ""
        if state == "stopped":
            message = f"Upkeep has stopped after {logbook.FAILURES_IN_A_ROW} failed runs."
            message, command = f"{message} {book.problem()}", "learnd upkeep on"
        elif _is_many(len(held), total):
            times = "once" if wanted == 1 else f"{wanted:,} times"
            message = f"{len(held):,} of {total:,} findings are held until they are rechecked"
            message += f", and agents have wanted one {times}." if wanted else "."
            command = "learnd upkeep on" if state == "off" else "learnd upkeep status"
        return Summary(len(held), total, wanted, state, message, command)

    def agree(self, checkout: Checkout, consent: Consent | None) -> None:
        self.logbook(checkout).consent = consent
        recent = checkout.part(_Recent)
        recent.counted_at = recent.launched_at = 0
        self._save(checkout)

    def begin(self, checkout: Checkout, pid: int) -> tuple[float, str]:
        """The seconds that the process `pid` may spend from now, or else why it may spend none."""
        book = self.logbook(checkout)
        state, seconds = book.state(), book.seconds_left_today()
        if book.consent is None:
            raise Refusal(Code.INVALID_ARGUMENT, "Upkeep is off here. Run `learnd upkeep on`.")
        if state == "stopped":
            problem = f"Upkeep has stopped. {book.problem()} Then run `learnd upkeep on`."
            raise Refusal(Code.INVALID_ARGUMENT, problem)
        if state == "running":
            return 0, "A run is under way already."
        if seconds < min(_SHORTEST_RUN_SECONDS, book.consent.minutes * 30):
            return 0, f"Today's {book.consent.minutes:g} min are used up."
        book.add(Run(pid=pid, seconds=seconds))
        self._save(checkout)
        return seconds, ""

    def end(self, checkout: Checkout, run: Run) -> None:
        """A run that found nothing to do is forgotten, and so does not use up the day."""
        book = self.logbook(checkout)
        begun = book.running()
        if begun is None or begun.pid != run.pid:
            return
        book.runs.pop()
        run.at = begun.at
        if run.end != "done" or run.conversations:
            run.seconds = (logbook.now() - begun.at).total_seconds()
            book.add(run)
        self._save(checkout)

    async def due(self, checkout: Checkout, left_ids: Sequence[str] = ()) -> due.Due:
        """`left_ids` are findings that an agent has just looked at and left held."""
        found = await due.due(checkout, self._left)
        if left := [finding for finding in found.findings if finding.id in left_ids]:
            self._left |= dict.fromkeys(due.version_of(checkout, finding) for finding in left)
            json_files.save(self._folder / "left.json", list(self._left)[-_LEFT_KEPT:])
            return await self.due(checkout)
        return found

    async def _launches(self, checkout: Checkout) -> bool:
        """Whether anything may be due. The run asks git, which a hook has no time for."""
        book, recent = self.logbook(checkout), checkout.part(_Recent)
        if book.state() != "on" or (book.runs and is_today(book.runs[-1].at)):
            return False
        held = (checkout.ledger.findings[slot] for slot in checkout.index.slots_in(HELD))
        is_judged = UNJUDGED not in checkout.index.states
        if is_judged and all(due.version_of(checkout, each) in self._left for each in held):
            return False
        commit = await head.commit(checkout.entry.root) if checkout.entry.object_format else ""
        if commit == recent.launched_on and time.time() - recent.launched_at < _REPEAT_SECONDS:
            return False
        recent.launched_on, recent.launched_at = commit, time.time()
        return True

    async def _message(self, checkout: Checkout) -> str:
        book, recent = self.logbook(checkout), checkout.part(_Recent)
        if is_today(book.told_at):
            return ""
        if book.state() != "stopped":
            count = checkout.index.states.count
            held = sum(map(count, HELD))
            if _is_looked_after(book) or not _is_many(held, held + count(State.CURRENT)):
                return ""
        if recent.counting is None or time.time() - recent.counted_at > _REPEAT_SECONDS:
            recent.counted_at = time.time()
            recent.counting = asyncio.create_task(self._count(checkout))
            await asyncio.wait([recent.counting], timeout=_COUNT_PATIENCE)
        summary = recent.counting.result() if recent.counting.done() else None
        if summary and summary.message:
            return f"learnd: {summary.message} Run `{summary.command}`."
        return ""

    async def _count(self, checkout: Checkout) -> Summary | None:
        try:
            return await self.summary(checkout)
        except Refusal:  # The checkout cannot be read just now.
            return None

    def _save(self, checkout: Checkout) -> None:
        json_files.save(self._folder / f"{checkout.workspace.id}.json", self.logbook(checkout))


def _is_many(held: int, total: int) -> bool:
    return held >= max(_FEWEST_TO_TELL, _LARGE_SHARE * total)


def _is_looked_after(book: Logbook) -> bool:
    if book.consent is None:
        return False
    latest = max([book.consent.at, *(run.at for run in book.runs)])
    return (logbook.now() - latest).days < _QUIET_DAYS
