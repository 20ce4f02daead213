"""A workspace's events in order: what may be added, what a retraction erases, and reading on.

A writer holds its workspace's row until it commits, so sequence numbers become visible in order
and without gaps, however many hubs write.
"""

import hmac
import secrets
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from learnd_daemon.model import events, validation
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.events import Event, Newer, Retracted
from learnd_daemon.model.ledger import Ledger
from learnd_daemon.model.text import quoted
from learnd_daemon.team import protocol
from learnd_daemon.team.hub import members
from learnd_daemon.team.hub.members import Member
from learnd_daemon.team.hub.storage import Row, Storage, Transaction
from learnd_proto.v1 import hub_pb2

# Verdicts and most confirmations have no text, and a finding may have any number of them.
_ABOUT_TEXT = "statement_hash IS NOT NULL"
_OTHER_WORDS = "cues"
"""In place of a statement's hash, on an event that has no claim but cues, an edit or a reason."""


class Outcome(NamedTuple):
    """Of a push."""

    reply: hub_pb2.PushReply
    added: int
    has_retraction: bool


def push(tx: Transaction, member: Member, entries: Iterable[hub_pb2.Entry]) -> Outcome:
    """A bad event is rejected alone. They are parsed before the workspace is locked."""
    parsed, rejected = {}, {}
    for place, entry in enumerate(entries):
        try:
            parsed[place] = validation.parse(entry.event), entry.receipt
        except Refusal as refusal:
            rejected[place] = refusal
    writer = Writer(tx, member.workspace)
    if member.token_hash not in members.valid_hashes(tx, member.workspace):
        raise members.unknown_token()
    query = "SELECT id, finding, author FROM events WHERE workspace = ? AND id"
    ids = [event.id for event, _ in parsed.values()]
    owners = {row[0]: row[1:] for row in _among(tx, query, member.workspace, ids)}
    stored, accepted = set(owners), []
    for place, (event, receipt) in parsed.items():
        owner = event.finding, event.author
        if not writer.may_push(member, event, receipt):
            rejected[place] = Refusal(
                Code.NOT_AUTHOR,
                f"The token is {member.name}'s, and the event is not: it names "
                f"{quoted(event.author)}, or the hub's operator.",
            )
        elif owners.setdefault(event.id, owner) != owner:
            rejected[place] = Refusal(Code.INVALID_ARGUMENT, "Another event has its id.")
        elif event.id in stored:
            continue
        elif events.is_stub(event):
            rejected[place] = Refusal(Code.RETRACTED, "Its finding was retracted and erased.")
        else:
            accepted.append(event)
    added = writer.append(accepted)
    reply = hub_pb2.PushReply(head=writer.head)
    for place, why in sorted(rejected.items()):
        reply.rejections.add(index=place, code=why.code, message=why.message)
    return Outcome(reply, added, any(isinstance(event, Retracted) for event, _ in parsed.values()))


class Writer:
    """Takes the workspace's lock, so it must come first in its transaction."""

    def __init__(self, tx: Transaction, workspace: str) -> None:
        self._tx = tx
        self._workspace = workspace
        rows = tx.query(
            "UPDATE workspaces SET head = head WHERE name = ? RETURNING head, receipt_key",
            workspace,
        )
        if not rows:
            raise Refusal(
                Code.NOT_FOUND, f"There is no workspace {workspace}. See `learnd hub members`."
            )
        [(self.head, self._key)] = rows

    def append(self, batch: Sequence[Event]) -> int:
        """Add new events, and erase what they retract by the daemon's own rules. Counts them."""
        if not batch:
            return 0
        ledger = Ledger()
        ledger.load(self._bearing_on(batch))
        retracted = {e.statement_hash for e in batch if isinstance(e, Retracted)}
        retracted.update(ledger.retractions)
        admission = ledger.admit(list(ledger.without_revivals(batch, retracted)))
        stamp = secrets.token_bytes(8)
        self._tx.each(
            "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [
                (self._workspace, sequence, stamp, *self._columns(event))
                for sequence, event in enumerate(admission.fresh, self.head + 1)
            ],
        )
        self._overwrite(admission.erased)
        self.head += len(admission.fresh)
        self._tx.query("UPDATE workspaces SET head = ? WHERE name = ?", self.head, self._workspace)
        self._tx.announce(self._workspace)
        return len(admission.fresh)

    def reread(self) -> bool:
        """Index what an earlier release stored, and erase what it missed. Tells if it erased."""
        rows = self.where("statement_hash", [""], "id, finding, author, body")
        unread = [_checked(*row) for row in rows]
        readable = [e for e in unread if events.is_stub(e) or not isinstance(e, Newer)]
        self._overwrite(list(filter(events.is_stub, readable)))
        self._tx.each(
            "UPDATE events SET statement_hash = ? WHERE workspace = ? AND id = ?",
            [(_statement_hash(event), self._workspace, event.id) for event in readable],
        )
        missed = Ledger().load(self._bearing_on(readable))
        self._overwrite(missed)
        return bool(missed)

    def _overwrite(self, erased: Sequence[Event]) -> None:
        self._tx.each(
            "UPDATE events SET body = ? WHERE workspace = ? AND id = ?",
            [(events.encode(event), self._workspace, event.id) for event in erased],
        )

    def may_push(self, member: Member, event: Event, receipt: bytes) -> bool:
        if not isinstance(event, Retracted):
            return event.author == member.name
        own = event.author == member.name and not event.by_operator
        return own or hmac.compare_digest(receipt, self._receipt(event))

    def _receipt(self, event: Event) -> bytes:
        is_retraction = isinstance(event, Retracted)
        return hmac.digest(self._key, event.id.encode(), "sha256") if is_retraction else b""

    def _columns(self, event: Event) -> tuple[object, ...]:
        keys = event.id, event.finding, event.author, _statement_hash(event)
        return *keys, self._receipt(event), events.encode(event)

    def _bearing_on(self, batch: Sequence[Event]) -> list[Event]:
        """The stored events that decide what `batch` erases, and what of it is erased."""
        statements = set(map(events.statement_of, batch)) - {""}
        findings = {event.finding for event in batch}
        findings.update(id_ for (id_,) in self.where("statement_hash", statements, "finding"))
        return [events.decode(body) for (body,) in self.where("finding", findings, "body")]

    def where(self, column: str, values: Iterable[str], wanted: str) -> list[Row]:
        """Of the events that have or erase text, those whose `column` is among `values`."""
        query = f"SELECT {wanted} FROM events WHERE {_ABOUT_TEXT} AND workspace = ? AND {column}"
        return list(_among(self._tx, query, self._workspace, list(values)))


def _among(tx: Transaction, query: str, workspace: str, values: list[str]) -> Iterator[Row]:
    """For a query that ends `workspace = ? AND column`. A statement takes only so many values."""
    for first in range(0, len(values), protocol.BATCH_EVENTS):
        some = values[first : first + protocol.BATCH_EVENTS]
        yield from tx.query(f"{query} IN ({', '.join('?' * len(some))})", workspace, *some)


def _checked(id_: str, finding: str, author: str, body: bytes) -> Event:
    """A stored event. One that would not be let in now becomes a stub, as a log has no gaps."""
    try:
        return validation.parse(body)
    except Refusal:
        return events.erased(Newer(events.VERSION, id_, finding, author))


def _statement_hash(event: Event) -> str | None:
    """What the event is indexed by. None for one that has no text and erases none."""
    if isinstance(event, Newer):
        return None if events.is_stub(event) else ""
    return events.statement_of(event) or (_OTHER_WORDS if events.words_of(event) else None)


async def reread(storage: Storage) -> None:
    """Run it on opening the database, which an earlier release may have written to."""
    query = "SELECT DISTINCT workspace FROM events WHERE statement_hash = ''"
    for (workspace,) in await storage.run(lambda tx: tx.query(query)):
        if await storage.run(lambda tx: Writer(tx, workspace).reread()):  # noqa: B023
            await storage.scrub()


def page(tx: Transaction, workspace: str, after: hub_pb2.Cursor) -> hub_pb2.Page:
    """The next events. One statement reads them and the cursor's own, so both are of one past."""
    span = "FROM events WHERE workspace = ? AND sequence BETWEEN ? AND ? ORDER BY sequence"
    first = max(0, min(after.sequence, 2**62))
    sizes = tx.query(
        f"SELECT sequence, length(body) {span}", workspace, first + 1, first + protocol.BATCH_EVENTS
    )
    last = max((row[0] for row in protocol.batch(sizes, lambda row: row[1])), default=first)
    rows = tx.query(f"SELECT sequence, stamp, body, receipt {span}", workspace, first, last)
    if after.sequence and (not rows or rows.pop(0)[:2] != (after.sequence, after.stamp)):
        return hub_pb2.Page(restored=True)
    heads = tx.query("SELECT head FROM workspaces WHERE name = ?", workspace)
    return hub_pb2.Page(
        entries=[hub_pb2.Entry(event=body, receipt=receipt) for _, _, body, receipt in rows],
        cursor=hub_pb2.Cursor(sequence=rows[-1][0], stamp=rows[-1][1]) if rows else after,
        head=heads[0][0] if heads else 0,
        event_version=events.VERSION,
    )
