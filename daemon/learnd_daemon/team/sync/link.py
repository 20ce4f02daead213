"""Keeps one workspace in step with its hub, in the background, for as long as it is in the team.

An event waits in the outbox until it comes back in a pull, not merely until its push is
acknowledged. So each of this machine's events either waits or lies before the cursor, and the hub's
check of the cursor is enough to notice any restore that lost one.
"""

import asyncio
import contextlib
import random
import time
from collections.abc import Callable

import structlog
from apsw import Connection

from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.store import outbox, teams
from learnd_daemon.team import protocol
from learnd_daemon.team.sync import incoming
from learnd_daemon.team.sync.remote import Remote, said
from learnd_daemon.workspaces.sharing import Sharing
from learnd_daemon.workspaces.workspace import Workspace
from learnd_proto.v1 import hub_pb2

log = structlog.get_logger()

_FIRST_PAUSE = 0.2
_LONGEST_PAUSE = 10.0
_PUSH_PAUSE = 1.0


class Link:
    """Empties a workspace's outbox, and gives it what is pulled. The workspace never calls it."""

    def __init__(self, workspace: Workspace, sharing: Sharing) -> None:
        self.workspace = workspace
        self.sharing = sharing
        self.head = 0
        """The hub's last sequence number, when it was last heard from."""
        self._id = workspace.id
        self._database = workspace.database
        self._reached = 0
        self._caught_up = False
        self._attempts = 0
        """How many connections have been started."""
        self._failed = 0
        """The last of them that failed."""
        self._changed = asyncio.Event()
        self._task: asyncio.Task[None] | None = None

    def connect(self) -> None:
        """Connect afresh, at once, whatever the state of the old connection or the back-off."""
        if self._task:
            self._task.cancel()
        self._caught_up = False
        self._task = asyncio.create_task(self._run(self._task))

    async def close(self) -> None:
        task, self._task = self._task, None
        self._announce()
        if task:
            task.cancel()
            await asyncio.wait([task])

    async def tried(self, seconds: float) -> None:
        """Wait, that long at most, until it is known whether the hub answers."""
        await self._until(lambda: self.sharing.connected or self.sharing.failure, seconds)

    async def sync(self) -> None:
        """Return once the hub has all that may be sent, and this machine all that the hub had."""
        before = self._attempts
        if self._task:
            self.connect()
        while self._task:
            changed = self._changed
            if self.sharing.failure and self._failed > before:
                raise self.sharing.failure
            fresh = self._attempts > before and self._caught_up
            if fresh and not await self._next_batch() and self._reached >= self.head:
                return
            await changed.wait()
        raise Refusal(Code.UNAVAILABLE, "Sharing stopped meanwhile. Run `learnd team status`.")

    async def _run(self, previous: asyncio.Task[None] | None) -> None:
        if previous:
            await asyncio.wait([previous])
        pause = _FIRST_PAUSE
        while True:
            self._attempts += 1
            began = time.monotonic()
            try:
                await self._converse()
                continue
            except Refusal as refusal:
                self._fail(refusal)
            except Exception as error:
                log.exception("sync_failed", workspace=self._id)
                why = f"Sync failed ({type(error).__name__}). See the daemon's log."
                self._fail(Refusal(Code.UNAVAILABLE, why))
            if time.monotonic() - began > _LONGEST_PAUSE:
                pause = _FIRST_PAUSE
            # At random, so that a hub that returns is not met by everyone at once.
            await asyncio.sleep(random.uniform(pause / 2, pause))
            pause = min(2 * pause, _LONGEST_PAUSE)

    async def _converse(self) -> None:
        """One connection. It fails, or returns on finding that all must be pulled again."""
        self._caught_up = False
        async with contextlib.aclosing(Remote(self.sharing.membership.access)) as remote:
            tasks = [asyncio.create_task(job(remote)) for job in (self._pull, self._push)]
            try:
                done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
                done.pop().result()
            finally:
                for task in tasks:
                    task.cancel()
                await asyncio.gather(*tasks, return_exceptions=True)

    async def _pull(self, remote: Remote) -> None:
        sharing = self.sharing
        async with self.workspace.turn():  # The last connection's last page may still be stored.
            self._reached, stamp = await self._database.run(teams.cursor, self._id)
        async for page in remote.pull(hub_pb2.Cursor(sequence=self._reached, stamp=stamp)):
            if not sharing.connected:
                log.info("hub_connected", workspace=self._id)
            sharing.connected, sharing.failure, self.head = True, None, page.head
            if page.entries:
                await incoming.take(page, self.workspace, sharing)
            self._reached = page.cursor.sequence
            self._caught_up |= self._reached >= page.head
            sharing.may_push.set()
            self._announce()
        log.warning("hub_restored", workspace=self._id)
        self._caught_up = False
        await self._database.run(self._start_again)

    def _start_again(self, db: Connection) -> None:
        teams.save_cursor(db, self._id, 0, b"")
        outbox.send_again(db, self._id)

    async def _push(self, remote: Remote) -> None:
        sent: dict[str, hub_pb2.Entry] = {}
        while True:
            self.sharing.may_push.clear()
            batch = await self._next_batch()
            if not batch:
                await self.sharing.may_push.wait()
                continue
            if batch.keys() & sent.keys():  # Over the rate limit, or accepted and not sent back.
                await asyncio.sleep(_PUSH_PAUSE)
                sent = {}
                continue
            sent = batch
            try:
                await self._send(remote, batch)
            except Refusal as refusal:
                if refusal.code is not Code.LIMIT_EXCEEDED:
                    raise

    async def _send(self, remote: Remote, batch: dict[str, hub_pb2.Entry]) -> None:
        reply = await remote.push(list(batch.values()))
        ids = list(batch)
        if rejected := {ids[r.index]: r.message for r in reply.rejections if r.index < len(ids)}:
            await self._database.run(self._set_aside, rejected)
            self._announce()
        await self._until(lambda: self._reached >= reply.head, protocol.HEARTBEAT)

    def _set_aside(self, db: Connection, rejected: dict[str, str]) -> None:
        outbox.give_up(db, self._id, rejected)
        reasons = [f"The hub rejected event {id_[:8]}: {said(m)}" for id_, m in rejected.items()]
        teams.set_aside(db, self._id, reasons)

    async def _next_batch(self) -> dict[str, hub_pb2.Entry]:
        """Retractions never wait. The rest does, until a pull has shown what the hub lacks."""

        def read(db: Connection, only_retractions: bool) -> dict[str, hub_pb2.Entry]:
            ready = outbox.ready(db, self._id, only_retractions, protocol.BATCH_EVENTS)
            rows = protocol.batch(ready, lambda row: len(row[1]))
            return {id_: hub_pb2.Entry(event=body, receipt=receipt) for id_, body, receipt in rows}

        return await self._database.run(read, not self._caught_up)

    def _fail(self, refusal: Refusal) -> None:
        sharing = self.sharing
        if sharing.failure is None or sharing.failure.code is not refusal.code:
            log.warning("hub_lost", workspace=self._id, code=refusal.code, error=refusal.message)
        sharing.connected = self._caught_up = False
        sharing.failure, self._failed = refusal, self._attempts
        self._announce()

    def _announce(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    async def _until(self, condition: Callable[[], object], seconds: float) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not condition():
                    await self._changed.wait()
