"""A workspace's place in a team: which of its events go into the outbox, and which of them wait.

Only the member's own events leave, and none about a private finding: one that this machine has
and the team does not. The exception is a retraction that bears the hub's receipt, which goes back
to a hub that lost it.

A checkout with a new origin may be another project by now. What is made there is *paused* until
the user confirms that origin, and so is all that is said about a paused finding.

Nothing here connects to anything: `team.sync` empties the outbox, and reports in `Contact`.
"""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from apsw import Connection

from learnd_daemon.model import events
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.events import Corrected, Event, Related, Retracted
from learnd_daemon.model.ledger import Ledger
from learnd_daemon.model.text import quoted
from learnd_daemon.store import outbox, teams
from learnd_daemon.store.checkouts import Registration
from learnd_daemon.store.database import Database
from learnd_daemon.store.outbox import Pause
from learnd_daemon.store.teams import Membership

State = Literal["connected", "offline", "paused", "refused"]


@dataclass
class Contact:
    """What was last heard of the hub."""

    connected: bool = False
    failure: Refusal | None = None


class Status(NamedTuple):
    """How sharing stands, seen from one checkout."""

    membership: Membership
    state: State
    problem: str
    """What is wrong, and the next step."""
    waiting: int
    waiting_since: int
    """Seconds since the epoch."""
    set_aside: list[str]


class Sharing:
    """Methods that take `db` run in a transaction, in their turn among the workspace's writes."""

    def __init__(
        self, workspace: str, membership: Membership, ledger: Ledger, database: Database
    ) -> None:
        self.membership = membership
        self.contact = Contact()
        self.may_push = asyncio.Event()
        """Set when the outbox may have more to send."""
        self._workspace = workspace
        self._ledger = ledger
        self._database = database

    @property
    def member(self) -> str:
        return self.membership.member

    def queue(self, db: Connection, fresh: Sequence[Event], by: Registration | None) -> None:
        """For events made or imported in the checkout `by`, which the ledger does not have yet."""
        claims = [event for event in fresh if events.claim_of(event)]
        imported = {event.finding for event in claims if event.author != self.member}
        outbox.keep_private(db, self._workspace, [id_ for id_ in imported if not self._record(id_)])
        origin = teams.new_origin(db, by) if by else ""
        self._add(db, fresh, Pause(origin, teams.storable_root(by)) if by and origin else None)

    def release(self, db: Connection, findings: Iterable[str]) -> int:
        """Share the member's events about those of `findings` that were private. Counts them."""
        released = outbox.release(db, self._workspace, findings)
        known = filter(None, map(self._ledger.by_id.get, released))
        self._add(db, [event for finding in known for event in finding.events], None)
        return len(released)

    def resume(self, db: Connection, entry: Registration) -> None:
        """Confirm the origins that pause this checkout, or if none does, all that pause events."""
        pauses = outbox.pauses(db, self._workspace)
        origins = _pausing(db, entry, pauses) or {pause.origin for pause in pauses}
        teams.confirm_origins(db, self._workspace, origins)
        outbox.resume(db, self._workspace, origins)

    async def status(self, entry: Registration | None) -> Status:
        def read(db: Connection) -> Status:
            pauses = outbox.pauses(db, self._workspace)
            state, problem = self._state(_pausing(db, entry, pauses) if entry else set(), pauses)
            waiting, since = outbox.backlog(db, self._workspace)
            set_aside = teams.lately_set_aside(db, self._workspace)
            return Status(self.membership, state, problem, waiting, since, set_aside)

        return await self._database.run(read)

    async def waiting_note(self, written: Sequence[Event]) -> str:
        """Why these events are not on their way to the team, or "" if they are, or are private."""
        ids = [event.id for event in written]
        unsent = await self._database.run(lambda db: outbox.unsent(db, self._workspace, ids))
        if pause := next(filter(None, unsent.values()), None):
            return (
                f"Saved, but waiting to be shared: sharing is paused for {quoted(pause.origin)}, a "
                "new origin. If that is the team's code, the user can run `learnd team resume`."
            )
        if unsent and self.contact.failure:
            return "Saved, but waiting to be shared: `learnd team status` says why."
        return ""

    def _state(self, pausing: set[str], pauses: list[Pause]) -> tuple[State, str]:
        failure = self.contact.failure
        if failure and failure.code is Code.NOT_AUTHOR:
            return "refused", failure.message
        if pausing:
            return "paused", (
                f"This checkout has had a new origin, {quoted(min(pausing))}, so what is made here "
                "waits. If that is the team's code, run `learnd team resume`."
            )
        if not self.contact.connected:
            return "offline", failure.message if failure else "Connecting."
        if pauses:
            return "connected", (
                f"What was made in a checkout with a new origin, {quoted(pauses[0].origin)}, "
                "waits. If that is the team's code, run `learnd team resume`."
            )
        return "connected", ""

    def _record(self, finding: str) -> str:
        """The id of the event that recorded it, or ""."""
        known = self._ledger.by_id.get(finding)
        return known.record.id if known and known.record else ""

    def _add(self, db: Connection, batch: Sequence[Event], pause: Pause | None) -> None:
        own = [
            event
            for event in batch
            if event.author == self.member
            and not (isinstance(event, Retracted) and event.by_operator)
        ]
        if not own:
            return
        about = {id_ for event in own for id_ in _about(event)}
        paused = self._paused(db, about)
        for event in own:
            if isinstance(event, Retracted) and event.finding in paused:
                self._withdraw(db, event.finding)
        private = outbox.private(db, self._workspace, about)
        by_pause: dict[Pause | None, list[Event]] = {}
        for event in own:
            if private.isdisjoint(_about(event)):
                inherited = next(filter(None, map(paused.get, _about(event))), None)
                its_pause = None if isinstance(event, Retracted) else pause or inherited
                by_pause.setdefault(its_pause, []).append(event)
        for its_pause, alike in by_pause.items():
            outbox.add(db, self._workspace, alike, its_pause)

    def _paused(self, db: Connection, findings: set[str]) -> dict[str, Pause]:
        """Those of `findings` whose record is paused."""
        records = {self._record(finding): finding for finding in findings}
        unsent = outbox.unsent(db, self._workspace, records)
        return {records[id_]: pause for id_, pause in unsent.items() if pause}

    def _withdraw(self, db: Connection, id_: str) -> None:
        """A paused finding that is retracted need never leave, nor wait any longer."""
        history = self._ledger.history(self._ledger.by_id[id_])
        paused = outbox.unsent(db, self._workspace, [e.id for e in history if id_ in _about(e)])
        outbox.remove(db, self._workspace, [event for event, pause in paused.items() if pause])


def _pausing(db: Connection, entry: Registration, pauses: list[Pause]) -> set[str]:
    """The unconfirmed origins that the checkout has, or had when it made events."""
    here = "", teams.storable_root(entry)
    origins = {pause.origin for pause in pauses if pause.checkout in here}
    return (origins | {teams.new_origin(db, entry)}) - {""}


def _about(event: Event) -> tuple[str, ...]:
    """A correction with a claim is a new finding's record. Of the old one it has only ids."""
    if isinstance(event, Related | Corrected) and not events.claim_of(event):
        return event.finding, event.named
    return (event.finding,)
