"""What a page from the hub does to this machine's copy of the workspace."""

import asyncio

from apsw import Connection

from learnd_daemon.model import events, retracting, validation
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.events import Corrected, Event, Retracted
from learnd_daemon.model.ledger import Ledger
from learnd_daemon.store import outbox, teams
from learnd_daemon.store import workspaces as stored
from learnd_daemon.workspaces.sharing import Sharing
from learnd_daemon.workspaces.workspace import Workspace
from learnd_proto.v1 import hub_pb2


async def take(page: hub_pb2.Page, workspace: Workspace, sharing: Sharing) -> None:
    """Store the page's events, the cursor after them, and the retractions that they call for."""
    checked, set_aside = await asyncio.to_thread(_check, page)
    ledger, pulled = workspace.ledger, [event for event, _ in checked]
    # This machine would push these again to a restored hub.
    answered_for = [(e, receipt) for e, receipt in checked if receipt or e.author == sharing.member]
    async with workspace.turn():
        twins = _unpulled_twins(ledger, pulled, sharing.member)
        late = await workspace.database.run(outbox.unsent, workspace.id, twins) if twins else {}
        # The hub will get these after the retraction, which makes them revivals.
        arriving = [*pulled, *(events.erased(twins[id_]) for id_ in late)]
        retractions = retracting.follow_suit(ledger, arriving, workspace.actor())
        admission = ledger.admit(pulled + retractions, from_hub=True)

        def write(db: Connection) -> None:
            stored.append(db, workspace.id, admission)
            stored.add_names(db, [sharing.member])
            sharing.release(db, [event.finding for event in pulled if events.claim_of(event)])
            outbox.arrived(db, workspace.id, answered_for)
            sharing.queue(db, retractions, None)
            teams.set_aside(db, workspace.id, set_aside)
            teams.save_cursor(db, workspace.id, page.cursor.sequence, page.cursor.stamp)

        await workspace.carry_out(admission, write)


def _check(page: hub_pb2.Page) -> tuple[list[tuple[Event, bytes]], list[str]]:
    """The valid events, each with its receipt, and why each other one is set aside."""
    checked, set_aside = [], []
    for entry in page.entries:
        try:
            event = validation.parse(entry.event)
            if event.author.startswith(events.LOCAL):
                raise Refusal(Code.NOT_AUTHOR, "Its author is not a member.")
            checked.append((event, entry.receipt[:64] if isinstance(event, Retracted) else b""))
        except Refusal as refusal:
            set_aside.append(f"An event from the hub: {refusal.message}")
    return checked, set_aside


def _unpulled_twins(ledger: Ledger, page: list[Event], member: str) -> dict[str, Event]:
    """By id, the member's records that are not in the page, of statements that it retracts.

    Copies are left out, since they go or stay with what they came from.
    """
    records: dict[str, Event] = {}
    for statement in {event.statement_hash for event in page if isinstance(event, Retracted)}:
        twins = {twin.id: twin for twin in ledger.by_statement.get(statement, ()) if twin.live}
        for record in (twin.record for twin in twins.values()):
            is_copy = isinstance(record, Corrected) and record.replaces in twins
            if record and record.author == member and not is_copy:
                records[record.id] = record
    for event in page:
        records.pop(event.id, None)
    return records
