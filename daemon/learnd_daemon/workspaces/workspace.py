"""A workspace in memory, and the one way to write to it: first to disk, then to every index."""

import asyncio
import contextlib
import getpass
import hashlib
import os
import socket
import time
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from pathlib import Path

import msgspec
from apsw import Connection

from learnd_daemon.index.ranking import Ranking
from learnd_daemon.index.usage import Usage
from learnd_daemon.model import events, retracting
from learnd_daemon.model.authoring import Actor
from learnd_daemon.model.citations import Citation, Lapse
from learnd_daemon.model.events import Event, Source
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.ledger import Admission, Ledger
from learnd_daemon.store import outbox, teams, usage
from learnd_daemon.store import workspaces as stored
from learnd_daemon.store.checkouts import Registration
from learnd_daemon.store.database import Database
from learnd_daemon.store.teams import Membership
from learnd_daemon.workspaces.sharing import Sharing

_PAGE = 1_000

Follower = Callable[[set[Finding] | None, Sequence[Source]], None]
"""Told which states may have changed (None for all), and of the new evidence."""


class Workspace:
    """The findings that some checkouts share, and the team that they are shared with, if any."""

    def __init__(self, id_: str, database: Database) -> None:
        self.id = id_
        self.ledger = Ledger()
        self.usage = Usage()
        self.ranking = Ranking(self.ledger)
        self.sharing: Sharing | None = None
        self.followers: list[Follower] = []
        self.database = database
        self._local_name = _local_name(database.path)
        self._turn = asyncio.Lock()
        self._storing: set[asyncio.Task[None]] = set()

    @property
    def names(self) -> set[str]:
        """The authors whose findings this machine's user may retract."""
        local = {name for name in self.ledger.own_names if name.startswith(events.LOCAL)}
        return local | {self.actor().author}

    @property
    def is_in_use(self) -> bool:
        return bool(self.followers or self.sharing or self._turn.locked() or self._storing)

    def actor(self) -> Actor:
        author = self.sharing.member if self.sharing else self._local_name
        return Actor(author, time.time_ns() // 1_000_000)

    async def load(self) -> None:
        run = self.database.run
        if membership := await run(teams.membership, self.id):
            self.sharing = Sharing(self.id, membership, self.ledger)
        self.ledger.own_names = await run(stored.names) | {self._local_name, self.actor().author}
        if events.LOCAL in self.ledger.own_names:  # learnd 0.1 wrote here, under the bare login.
            self.ledger.own_names.add(events.LOCAL + getpass.getuser())
        await run(stored.drop_unsound)
        erased: list[Event] = []
        async for bodies in self.pages():
            erased += await asyncio.to_thread(self._fold, bodies)
        if erased:
            await run(stored.append, self.id, Admission([], erased))
            await self.database.scrub()
        await asyncio.to_thread(self.ranking.update, self.ledger.findings)
        self.ledger.lapses = await run(stored.lapses, self.id)
        self.usage = Usage(await run(usage.counts, self.id))

    async def pages(self) -> AsyncIterator[list[bytes]]:
        """Its stored events, in the order in which they came."""
        after = 0
        while page := await self.database.run(stored.bodies, self.id, after, _PAGE):
            after, _ = page[-1]
            yield [body for _, body in page]

    def _fold(self, bodies: list[bytes]) -> list[Event]:
        try:
            return self.ledger.load(list(map(events.decode, bodies)))
        except (msgspec.MsgspecError, ValueError):
            raise self.database.damaged("an event cannot be read") from None

    @contextlib.asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """A write is decided and stored in one turn, so that no other comes in between."""
        async with self._turn:
            if self._storing:  # Its caller gave up.
                await asyncio.wait(self._storing)
            yield

    async def store(
        self, batch: Sequence[Event], by: Registration | None, imported_at: int | None = None
    ) -> list[Event]:
        """In a turn: store events from the checkout `by`, and queue them. Gives the new ones."""
        admission = self.ledger.admit(batch)

        def write(db: Connection) -> None:
            stored.append(db, self.id, admission, imported_at)
            stored.add_names(db, [self.actor().author])
            if self.sharing:
                self.sharing.queue(db, admission.fresh, by)

        await self.carry_out(admission, write)
        return admission.fresh

    async def carry_out(self, admission: Admission, write: Callable[[Connection], None]) -> None:
        """In a turn: run the transaction that stores `admission`, and then fold it in."""
        task = asyncio.create_task(self._carry_out(admission, write))
        self._storing.add(task)
        task.add_done_callback(self._storing.discard)
        # A caller that gives up must not leave something on disk and not in memory.
        await asyncio.shield(task)

    async def _carry_out(self, admission: Admission, write: Callable[[Connection], None]) -> None:
        await self.database.run(write)
        touched, affected = self.ledger.add(*admission)
        self.ranking.update(sorted(touched, key=lambda finding: finding.slot))
        sources = [s for f in touched if f.live for event in f.evidence for s in event.sources]
        for follower in self.followers:
            follower(affected, sources)
        if self.sharing:
            self.sharing.may_push.set()
        if admission.erased:
            await self.database.scrub()

    async def import_events(self, batch: Sequence[Event], by: Registration | None) -> list[Event]:
        """Store events from an export or another workspace. None revives a retracted statement."""
        async with self.turn():
            ledger, actor = self.ledger, self.actor()
            fresh = ledger.admit(list(ledger.without_revivals(batch, ledger.retractions))).fresh
            own = retracting.follow_suit(ledger, fresh, actor) if self.sharing else []
            await self.store(fresh + own, by, actor.at)
        return fresh

    async def imported(self, since: int, until: int) -> set[str]:
        """The ids of the events that were imported between these times, in milliseconds."""
        return await self.database.run(stored.imported, self.id, since, until)

    async def adopt_names(self, authors: Iterable[str]) -> None:
        """The user says that these are theirs. A member's name comes only with a token."""
        local = {author for author in authors if author.startswith(events.LOCAL)}
        await self.database.run(stored.add_names, local)
        self.ledger.own_names |= local

    async def join(self, membership: Membership) -> None:
        """From now on its writes are queued. All that it has so far is private. Shield the call."""

        def save(db: Connection) -> None:
            teams.forget(db, self.id)
            teams.save(db, self.id, membership)
            teams.confirm_origins(db, self.id, teams.origins(db, self.id))
            outbox.keep_private(db, self.id, self.ledger.by_id)
            stored.add_names(db, [membership.member])

        async with self.turn():
            await self.database.run(save)
            self.ledger.own_names.add(membership.member)
            self.sharing = Sharing(self.id, membership, self.ledger)

    async def leave(self) -> None:
        """Shield the call."""
        async with self.turn():
            await self.database.run(teams.forget, self.id)
            self.sharing = None

    async def note_lapses(self, seen: Mapping[Citation, Lapse | None]) -> None:
        """Keep what a read of GitHub showed of these citations. None means that one is intact."""
        known = self.ledger.lapses
        if news := {cited: lapse for cited, lapse in seen.items() if known.get(cited) != lapse}:
            await self.database.run(stored.save_lapses, self.id, news)
            self.ledger.lapses = await self.database.run(stored.lapses, self.id)
            for follower in self.followers:
                follower(None, ())

    async def save_usage(self) -> None:
        entries, uses = self.usage.take_unsaved()
        if entries:
            await self.database.run(usage.save, self.id, entries, uses)


def _local_name(database_path: str) -> str:
    """The author outside a team: the login, and a mark of this home, as many people are `ubuntu`.

    The mark is derived, not drawn at random, so that a home which is lost and filled again from an
    export still knows its own findings.
    """
    machine = b""
    with contextlib.suppress(OSError):  # macOS and many containers have none.
        machine = Path("/etc/machine-id").read_bytes()
    place = os.fsencode(f"{socket.gethostname()}\0{os.path.realpath(database_path)}\0")
    return f"{events.LOCAL}{getpass.getuser()}@{hashlib.sha256(place + machine).hexdigest()[:8]}"
