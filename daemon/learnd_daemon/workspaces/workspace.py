"""A workspace in memory, and the one way to write to it: first to disk, then to every index."""

import asyncio
import functools
import os
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from typing import TypeVar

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
from learnd_daemon.workspaces import identity
from learnd_daemon.workspaces.sharing import Sharing

T = TypeVar("T")

_PAGE = 1_000

Decide = Callable[[], Awaitable[Sequence[Event]]]
"""Makes the events of one write, with no other write in between."""
Follower = Callable[[set[Finding] | None, Sequence[Source]], None]
"""Told which states may have changed (None for all), and of the new evidence."""


class Workspace:
    """The findings that some checkouts share, and the team that they are shared with, if any."""

    def __init__(self, id_: str, database: Database) -> None:
        self.id = id_
        self.home = os.path.dirname(database.path)
        self.ledger = Ledger()
        self.usage = Usage()
        self.ranking = Ranking(self.ledger)
        self.sharing: Sharing | None = None
        self.followers: list[Follower] = []
        self._database = database
        self._local_name = identity.local_name(database.path)
        self._saved_names: set[str] = set()
        self._writing = asyncio.Lock()

    @property
    def names(self) -> set[str]:
        """The authors whose findings this machine's user may retract."""
        local = {name for name in self.ledger.own_names if name.startswith(events.LOCAL)}
        return local | {self.actor().author}

    @property
    def is_writing(self) -> bool:
        return self._writing.locked()

    def actor(self) -> Actor:
        author = self.sharing.member if self.sharing else self._local_name
        return Actor(author, time.time_ns() // 1_000_000)

    async def load(self) -> None:
        run = self._database.run
        if membership := await run(lambda db: teams.membership(db, self.id)):
            self.sharing = Sharing(self.id, membership, self.ledger, self._database)
        self._saved_names = await run(stored.names)
        present = {self._local_name, self.actor().author}
        if events.LOCAL in self._saved_names:
            present.add(identity.unmarked_name())
        self.ledger.own_names = self._saved_names | present
        await self._load_events()
        await asyncio.to_thread(self.ranking.update, self.ledger.findings)
        self.ledger.lapses = await run(lambda db: stored.lapses(db, self.id))
        self.usage = Usage(await run(lambda db: usage.counts(db, self.id)))

    async def _load_events(self) -> None:
        run, after = self._database.run, 0
        await run(stored.drop_unsound)
        erased: list[Event] = []
        while page := await run(lambda db: stored.bodies(db, self.id, after, _PAGE)):  # noqa: B023
            after, _ = page[-1]
            erased += await asyncio.to_thread(self._fold, [body for _, body in page])
        if erased:
            await run(lambda db: stored.append(db, self.id, Admission([], erased)))
            await self._database.scrub()

    def _fold(self, bodies: list[bytes]) -> list[Event]:
        try:
            return self.ledger.load(list(map(events.decode, bodies)))
        except (msgspec.MsgspecError, ValueError):
            raise self._database.damaged("an event cannot be read") from None

    async def commit(self, decide: Decide, by: Registration | None) -> list[Event]:
        """Store the events that `decide` makes in the checkout `by`. Gives the new ones."""
        queue = functools.partial(self._queue, by=by)
        return await self._in_turn(lambda: self._commit(decide, queue))

    def _queue(self, db: Connection, fresh: Sequence[Event], by: Registration | None) -> None:
        if self.sharing:
            self.sharing.queue(db, fresh, by)

    async def commit_pulled(self, decide: Decide, note: Callable[[Connection], None]) -> None:
        """Store events from the hub, and queue none. `note` runs in their transaction."""
        await self._in_turn(lambda: self._commit(decide, lambda db, _: note(db), from_hub=True))

    async def import_events(self, batch: Sequence[Event], by: Registration | None) -> list[Event]:
        """Store events from an export or another workspace. None revives a retracted statement."""

        async def decide() -> list[Event]:
            ledger = self.ledger
            fresh = ledger.admit(list(ledger.without_revivals(batch, ledger.retractions))).fresh
            own = retracting.follow_suit(ledger, fresh, self.actor()) if self.sharing else []
            return fresh + own

        def note(db: Connection, fresh: Sequence[Event]) -> None:
            stored.mark_imported(db, self.id, [event.id for event in fresh], self.actor().at)
            self._queue(db, fresh, by)

        given = {event.id for event in batch}
        fresh = await self._in_turn(lambda: self._commit(decide, note))
        return [event for event in fresh if event.id in given]

    async def imported(self, since: int, until: int) -> set[str]:
        """The ids of the events that were imported between these times, in milliseconds."""
        return await self._database.run(lambda db: stored.imported(db, self.id, since, until))

    async def transact(self, work: Callable[[Connection], T]) -> T:
        """Run `work` in its turn among the workspace's writes."""
        return await self._in_turn(lambda: self._database.run(work))

    async def waiting_note(self, written: Sequence[Event]) -> str:
        """For a write's reply: a sentence if what it stored cannot go to the team yet, or ""."""
        return await self.sharing.waiting_note(written) if self.sharing and written else ""

    async def adopt_names(self, authors: Iterable[str]) -> None:
        """The user says that these are theirs. A member's name comes only with a token."""
        local = {author for author in authors if author.startswith(events.LOCAL)}
        await self.transact(lambda db: stored.add_names(db, local))
        self.ledger.own_names |= local

    async def join(self, membership: Membership) -> Sharing:
        """From now on its writes are queued. All that it has so far is private."""

        def save(db: Connection) -> None:
            teams.forget(db, self.id)
            teams.save(db, self.id, membership)
            teams.confirm_origins(db, self.id, teams.origins(db, self.id))
            outbox.keep_private(db, self.id, self.ledger.by_id)
            stored.add_names(db, [membership.member])

        async def join() -> Sharing:
            await self._database.run(save)
            self.ledger.own_names.add(membership.member)
            self.sharing = Sharing(self.id, membership, self.ledger, self._database)
            return self.sharing

        return await self._in_turn(join)

    async def leave(self) -> None:
        async def leave() -> None:
            await self._database.run(lambda db: teams.forget(db, self.id))
            self.sharing = None

        await self._in_turn(leave)

    async def _in_turn(self, write: Callable[[], Awaitable[T]]) -> T:
        async def locked() -> T:
            async with self._writing:
                return await write()

        # A caller that gives up must not leave something on disk and not in memory.
        return await asyncio.shield(locked())

    async def _commit(
        self,
        decide: Decide,
        alongside: Callable[[Connection, Sequence[Event]], None],
        from_hub: bool = False,
    ) -> list[Event]:
        admission = self.ledger.admit(await decide(), from_hub)
        author = {self.actor().author}

        def write(db: Connection) -> None:
            stored.append(db, self.id, admission)
            stored.add_names(db, author - self._saved_names)
            alongside(db, admission.fresh)

        await self._database.run(write)
        self._saved_names |= author
        self._apply(admission)
        if self.sharing:
            self.sharing.may_push.set()
        if admission.erased:
            await self._database.scrub()
        return admission.fresh

    def _apply(self, admission: Admission) -> None:
        touched, affected = self.ledger.add(*admission)
        self.ranking.update(sorted(touched, key=lambda finding: finding.slot))
        sources = [s for f in touched if f.live for event in f.evidence for s in event.sources]
        for follower in self.followers:
            follower(affected, sources)

    async def note_lapses(self, seen: Mapping[Citation, Lapse | None]) -> None:
        """Keep what a read of GitHub showed of these citations. None means that one is intact."""
        lapses = self.ledger.lapses
        if news := {
            citation: lapse for citation, lapse in seen.items() if lapses.get(citation) != lapse
        }:
            await self._database.run(lambda db: stored.save_lapses(db, self.id, news))
            self.ledger.lapses = {
                c: lapse for c, lapse in (self.ledger.lapses | news).items() if lapse
            }
            for follower in self.followers:
                follower(None, ())

    async def save_usage(self) -> None:
        entries, uses = self.usage.take_unsaved()
        if entries:
            await self._database.run(lambda db: usage.save(db, self.id, entries, uses))
