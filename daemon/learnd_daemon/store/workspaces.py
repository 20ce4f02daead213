"""Reads and writes what a workspace keeps: its event log and lapsed citations."""

from collections.abc import Iterable, Mapping

import msgspec
from apsw import Connection

from learnd_daemon.model import events, validation
from learnd_daemon.model.citations import Citation, Lapse
from learnd_daemon.model.errors import Refusal
from learnd_daemon.model.ledger import Admission


def bodies(db: Connection, workspace: str, after: int, most: int) -> list[tuple[int, bytes]]:
    """The next events in the order they were stored, each with its sequence number."""
    query = (
        "SELECT sequence, body FROM events WHERE workspace = ? AND sequence > ?"
        " ORDER BY sequence LIMIT ?"
    )
    return list(db.execute(query, (workspace, after, most)))


def append(
    db: Connection, workspace: str, admission: Admission, imported_at: int | None = None
) -> None:
    db.executemany(
        "INSERT OR IGNORE INTO events (workspace, id, body, imported_at) VALUES (?, ?, ?, ?)",
        [(workspace, event.id, events.encode(event), imported_at) for event in admission.fresh],
    )
    db.executemany(
        "UPDATE events SET body = ? WHERE workspace = ? AND id = ?",
        [(events.encode(event), workspace, event.id) for event in admission.erased],
    )


def imported(db: Connection, workspace: str, since: int, until: int) -> set[str]:
    query = "SELECT id FROM events WHERE workspace = ? AND imported_at BETWEEN ? AND ?"
    return {id_ for (id_,) in db.execute(query, (workspace, since, until))}


def drop_unsound(db: Connection) -> None:
    """Of the events that an earlier release could not check, drop what would not be let in now."""
    query = "SELECT workspace, id, body FROM unchecked CROSS JOIN events USING (sequence)"
    unchecked: list[tuple[str, str, bytes]] = list(db.execute(query))
    unsound = [(workspace, id_) for workspace, id_, body in unchecked if not _is_sound(body)]
    if unchecked:
        db.executemany("DELETE FROM events WHERE workspace = ? AND id = ?", unsound)
        db.executemany("DELETE FROM outbox WHERE workspace = ? AND event = ?", unsound)
        db.execute("DELETE FROM unchecked")


def _is_sound(body: bytes) -> bool:
    try:
        return not events.is_stub(validation.parse(body))
    except Refusal:
        return False


def names(db: Connection) -> set[str]:
    """Those that this machine's user has written under, in any workspace."""
    return {name for (name,) in db.execute("SELECT name FROM names")}


def add_names(db: Connection, new: Iterable[str]) -> None:
    db.executemany("INSERT OR IGNORE INTO names VALUES (?)", [(name,) for name in new])


def lapses(db: Connection, workspace: str) -> dict[Citation, Lapse]:
    rows = db.execute("SELECT citation, lapse FROM lapses WHERE workspace = ?", (workspace,))
    return {
        msgspec.json.decode(citation, type=Citation): msgspec.json.decode(lapse, type=Lapse)
        for citation, lapse in rows
    }


def save_lapses(db: Connection, workspace: str, seen: Mapping[Citation, Lapse | None]) -> None:
    for citation, lapse in seen.items():
        key = workspace, msgspec.json.encode(citation)
        db.execute("DELETE FROM lapses WHERE workspace = ? AND citation = ?", key)
        if lapse:
            db.execute("INSERT INTO lapses VALUES (?, ?, ?)", (*key, msgspec.json.encode(lapse)))
