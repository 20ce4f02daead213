"""An open checkout: its index, and what keeps that true."""

import asyncio
import contextlib
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple, TypeVar, cast
from weakref import WeakSet

from learnd_daemon.evidence import disk, repository
from learnd_daemon.evidence.locate import Place
from learnd_daemon.freshness import sweep
from learnd_daemon.freshness.gate import Gate
from learnd_daemon.freshness.tracker import Tracker
from learnd_daemon.index.states import StateIndex
from learnd_daemon.model.errors import Refusal
from learnd_daemon.model.events import Event, Source
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.states import State
from learnd_daemon.model.text import quoted
from learnd_daemon.store.checkouts import Registration
from learnd_daemon.symbols.parser import SymbolParser
from learnd_daemon.watch.worker import Worker
from learnd_daemon.workspaces.workspace import Workspace

T = TypeVar("T")


class Checkout:
    """One working copy of a workspace's code, with the states that the findings have in it."""

    def __init__(
        self,
        entry: Registration,
        workspace: Workspace,
        parser: SymbolParser,
        watch: bool,
        all_open: Collection["Checkout"],
    ) -> None:
        self.entry = entry
        self.parser = parser
        self._all_open = all_open
        self.workspace = workspace
        self.ledger = workspace.ledger
        self.index = StateIndex(workspace.ledger)
        self.judge = self.index.judge
        self.tracker = Tracker(entry.root, self.index, parser)
        self.worker = Worker(self.tracker, watch)
        # Being reopened is no use of it, or a daemon that restarts daily would never let go.
        self.used_at: float = entry.used_at
        self.closed = asyncio.Event()
        self.callers: WeakSet[asyncio.Task[object]] = WeakSet()
        """The tasks that were given it."""
        self._parts: dict[object, Any] = {}
        self._looking: asyncio.Task[bool | None] | None = None
        workspace.followers.append(self._follow)

    def part(self, kind: Callable[[], T]) -> T:
        """The one `kind` that a higher layer keeps for as long as this checkout is open."""
        if kind not in self._parts:
            self._parts[kind] = kind()
        return cast(T, self._parts[kind])

    def siblings(self) -> list["Checkout"]:
        """The other open checkouts of its workspace."""
        return [c for c in self._all_open if c.workspace is self.workspace and c is not self]

    def is_gone(self) -> bool:
        """Whether its folder is gone. On a remote mount, that is the word of the last look."""
        if disk.is_local(self.entry.root):
            return not repository.is_still(self.entry.root, self.entry.identity)
        last = self._looking
        if last is None or last.done():
            self._looking = asyncio.create_task(is_there(self.entry))
        return last is not None and last.done() and last.result() is False

    async def close(self) -> None:
        """It goes on following its workspace until the calls that were given it have ended."""
        if callers := list(self.callers):
            await asyncio.wait(callers)
        self.workspace.followers.remove(self._follow)
        self.worker.close()
        self.tracker.close()

    async def gated(self, choose: Callable[[Gate], T], edited: Collection[str] | None = None) -> T:
        """Run `choose` until every state that it asks the gate for is true of the disk."""
        gate, version = Gate(self.tracker, edited), self.index.version
        try:
            return await gate.decide(lambda: choose(gate))
        finally:
            if self.index.version != version:
                self.worker.wake()

    async def state(self, finding: Finding) -> State:
        return await self.gated(lambda gate: gate.state(finding))

    async def store(self, batch: Sequence[Event]) -> list[str]:
        """Call it in the workspace's turn. Gives a note if the events cannot go to the team yet."""
        fresh, sharing = await self.workspace.store(batch, self.entry), self.workspace.sharing
        note = await self.workspace.database.run(sharing.waiting_note, fresh) if sharing else ""
        return [note] if note else []

    async def sweep(self) -> None:
        """Judge every finding by what timestamps say has changed. To deliver one, use the gate."""
        await sweep.sweep(self.tracker)

    async def judge_all(self) -> None:
        """Judge every finding by the readings that there are."""
        await sweep.judge_all(self.tracker)

    def stalls(self) -> list[str]:
        """What its calls wait for or are refused for, each with the next step."""
        return list(filter(None, [disk.stalls().get(self.entry.root), self.parse_problem()]))

    def parse_problem(self) -> str:
        if not (slow := self.tracker.slow_parses()):
            return ""
        more = f" and {len(slow) - 1:,} more files" if len(slow) > 1 else ""
        return (
            f"Parsing {quoted(slow[0])}{more} is slow, and findings on their symbols are held "
            "until it ends. Wait, or cite code that is not generated."
        )

    def _follow(self, affected: set[Finding] | None, sources: Sequence[Source]) -> None:
        self.index.invalidate(affected)
        self.tracker.expect(sources)
        if affected is None:
            self.worker.rest()
        self.worker.wake(source.path for source in sources)


class Call(NamedTuple):
    """Where a request comes from."""

    checkout: Checkout
    place: Place


async def is_there(entry: Registration) -> bool | None:
    """Whether the registered folder is still at its path. None if its disk does not answer."""
    with contextlib.suppress(Refusal):
        return await disk.run(entry.root, repository.is_still, entry.root, entry.identity)
    return None
