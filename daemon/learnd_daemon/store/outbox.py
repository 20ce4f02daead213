"""Reads and writes the outbox, and the list of findings that never go into it.

The outbox names events and holds no copy of them, so a retraction erases what waits there too.
"""

import json
import time
from collections.abc import Iterable, Iterator

from apsw import Connection

from learnd_daemon.model.events import Event, Retracted

_WAITING = "outbox.workspace = ? AND waiting_since IS NOT NULL"
_AMONG = "workspace = ? AND finding IN (SELECT value FROM json_each(?))"


def add(db: Connection, workspace: str, batch: Iterable[Event]) -> None:
    now = int(time.time())
    db.executemany(
        "INSERT OR IGNORE INTO outbox VALUES (NULL, ?, ?, ?, x'', ?)",
        [(workspace, event.id, isinstance(event, Retracted), now) for event in batch],
    )


def arrived(db: Connection, workspace: str, batch: Iterable[tuple[Event, bytes]]) -> None:
    """The hub has these events, each with its receipt."""
    db.executemany(
        "INSERT INTO outbox VALUES (NULL, ?, ?, ?, ?, NULL)"
        " ON CONFLICT DO UPDATE SET waiting_since = NULL, receipt = excluded.receipt",
        [(workspace, e.id, isinstance(e, Retracted), receipt) for e, receipt in batch],
    )


def give_up(db: Connection, workspace: str, ids: Iterable[str]) -> None:
    db.executemany(
        "UPDATE outbox SET waiting_since = NULL WHERE workspace = ? AND event = ?",
        [(workspace, id_) for id_ in ids],
    )


def send_again(db: Connection, workspace: str) -> None:
    db.execute(
        "UPDATE outbox SET waiting_since = ? WHERE workspace = ? AND waiting_since IS NULL",
        (int(time.time()), workspace),
    )


def waiting(
    db: Connection, workspace: str, only_retractions: bool, most: int
) -> Iterator[tuple[str, bytes, bytes]]:
    """Each event's id, body and receipt: retractions first, and then in the order made."""
    return db.execute(
        "SELECT event, body, receipt FROM outbox"
        " JOIN events ON events.workspace = outbox.workspace AND events.id = event"
        f" WHERE {_WAITING} AND is_retraction >= ? ORDER BY is_retraction DESC, position LIMIT ?",
        (workspace, only_retractions, most),
    )


def backlog(db: Connection, workspace: str) -> tuple[int, int]:
    """How many events wait, and since which second."""
    query = f"SELECT count(*), coalesce(min(waiting_since), 0) FROM outbox WHERE {_WAITING}"
    count, since = db.execute(query, (workspace,)).get
    return count, since


def private(db: Connection, workspace: str, findings: Iterable[str]) -> set[str]:
    """Those of `findings` that the team does not have."""
    return _findings(db, f"SELECT finding FROM private WHERE {_AMONG}", workspace, findings)


def keep_private(db: Connection, workspace: str, findings: Iterable[str]) -> None:
    rows = [(workspace, finding) for finding in findings]
    db.executemany("INSERT OR IGNORE INTO private VALUES (?, ?)", rows)


def release(db: Connection, workspace: str, findings: Iterable[str]) -> set[str]:
    """These are private no more. Gives those that were."""
    query = f"DELETE FROM private WHERE {_AMONG} RETURNING finding"
    return _findings(db, query, workspace, findings)


def _findings(db: Connection, query: str, workspace: str, findings: Iterable[str]) -> set[str]:
    return {finding for (finding,) in db.execute(query, (workspace, json.dumps([*findings])))}
