"""A workspace's place in a team: which of its events go into the outbox, and which of them wait.

Only the member's own events leave, and none about a private finding: one that this machine has
and the team does not. The exception is a retraction that bears the hub's receipt, which goes back
to a hub that lost it.

A checkout with a new origin may be another project by now. What is made there is *paused* until
the user confirms that origin, and so is all that is said about a paused finding.

Nothing here connects: `team.sync` empties the outbox, and sets `connected` and `failure`.
"""

import asyncio
from collections.abc import Iterable, Sequence

from apsw import Connection

from learnd_daemon.model import events
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.events import Corrected, Event, Related, Retracted
from learnd_daemon.model.ledger import Ledger
from learnd_daemon.model.text import quoted
from learnd_daemon.store import outbox, teams
from learnd_daemon.store.checkouts import Registration
from learnd_daemon.store.outbox import Pause
from learnd_daemon.store.teams import Membership


class Sharing:
    """Methods that take `db` run in a transaction. `queue` and `release` need a turn too."""

    def __init__(self, workspace: str, membership: Membership, ledger: Ledger) -> None:
        self.membership = membership
        self.member = membership.member
        self.connected = False
        self.failure: Refusal | None = None
        """Why the last connection ended, until the next one works."""
        self.may_push = asyncio.Event()
        """Set when the outbox may have more to send."""
        self.workspace = workspace
        self._ledger = ledger

    def queue(self, db: Connection, fresh: Sequence[Event], by: Registration | None) -> None:
        """For events made or imported in the checkout `by`, which the ledger does not have yet."""
        claims = [event for event in fresh if events.claim_of(event)]
        imported = {event.finding for event in claims if event.author != self.member}
        outbox.keep_private(db, self.workspace, [id_ for id_ in imported if not self._record(id_)])
        origin = teams.new_origin(db, by) if by else ""
        self._add(db, fresh, Pause(origin, teams.storable(by.root)) if by and origin else None)

    def release(self, db: Connection, findings: Iterable[str]) -> int:
        """Share the member's events about those of `findings` that were private. Counts them."""
        released = outbox.release(db, self.workspace, findings)
        known = filter(None, map(self._ledger.by_id.get, released))
        self._add(db, [event for finding in known for event in finding.events], None)
        return len(released)

    def resume(self, db: Connection, entry: Registration) -> None:
        """Confirm the origins that pause this checkout, or if none does, all that pause events."""
        pauses = outbox.pauses(db, self.workspace)
        origins = _pausing(db, entry, pauses) or {pause.origin for pause in pauses}
        teams.confirm_origins(db, self.workspace, origins)
        outbox.resume(db, self.workspace, origins)

    def waiting_note(self, db: Connection, written: Sequence[Event]) -> str:
        """Why these events are not on their way to the team, or "" if they are, or are private."""
        unsent = outbox.unsent(db, self.workspace, [event.id for event in written])
        if pause := next(filter(None, unsent.values()), None):
            return (
                f"Saved, but waiting to be shared: sharing is paused for {quoted(pause.origin)}, a "
                "new origin. If that is the team's code, the user can run `learnd team resume`."
            )
        if unsent and self.failure:
            return "Saved, but waiting to be shared: `learnd team status` says why."
        return ""

    def state(self, db: Connection, entry: Registration | None) -> tuple[str, str]:
        """How sharing stands for a checkout, in a word; and what is wrong, with the next step."""
        pauses = outbox.pauses(db, self.workspace)
        if self.failure and self.failure.code is Code.NOT_AUTHOR:
            return "refused", self.failure.message
        if entry and (pausing := _pausing(db, entry, pauses)):
            return "paused", (
                f"This checkout has had a new origin, {quoted(min(pausing))}, so what is made here "
                "waits. If that is the team's code, run `learnd team resume`."
            )
        if not self.connected:
            return "offline", self.failure.message if self.failure else "Connecting."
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
        private = outbox.private(db, self.workspace, about)
        for event in own:
            if private.isdisjoint(_about(event)):
                inherited = next(filter(None, map(paused.get, _about(event))), None)
                its_pause = None if isinstance(event, Retracted) else pause or inherited
                outbox.add(db, self.workspace, event, its_pause)

    def _paused(self, db: Connection, findings: set[str]) -> dict[str, Pause]:
        """Those of `findings` whose record is paused."""
        records = {self._record(finding): finding for finding in findings}
        unsent = outbox.unsent(db, self.workspace, records)
        return {records[id_]: pause for id_, pause in unsent.items() if pause}

    def _withdraw(self, db: Connection, id_: str) -> None:
        """A paused finding that is retracted need never leave, nor wait any longer."""
        history = self._ledger.history(self._ledger.by_id[id_])
        paused = outbox.unsent(db, self.workspace, [e.id for e in history if id_ in _about(e)])
        outbox.remove(db, self.workspace, [event for event, pause in paused.items() if pause])


def _pausing(db: Connection, entry: Registration, pauses: list[Pause]) -> set[str]:
    """The unconfirmed origins that the checkout has, or had when it made events."""
    here = "", teams.storable(entry.root)
    origins = {pause.origin for pause in pauses if pause.checkout in here}
    return (origins | {teams.new_origin(db, entry)}) - {""}


def _about(event: Event) -> tuple[str, ...]:
    """A correction with a claim is a new finding's record. Of the old one it has only ids."""
    if isinstance(event, Related | Corrected) and not events.claim_of(event):
        return event.finding, event.named
    return (event.finding,)
