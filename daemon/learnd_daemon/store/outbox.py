"""Reads and writes the outbox, and the list of findings that never go into it.

The outbox names events and holds no copy of them, so a retraction erases what waits there too.
"""

import json
import time
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from apsw import Connection

from learnd_daemon.model.events import Event, Retracted

_WAITING = "outbox.workspace = ? AND waiting_since IS NOT NULL"
_AMONG = "workspace = ? AND finding IN (SELECT value FROM json_each(?))"
_EVENTS = "workspace = ? AND event IN (SELECT value FROM json_each(?))"


class Pause(NamedTuple):
    """Why an event is not sent yet: it was made under an origin that the user has not confirmed."""

    origin: str
    checkout: str
    """The root of the checkout that it was made in, or "" if that is not known."""


def add(db: Connection, workspace: str, event: Event, pause: Pause | None) -> None:
    row = workspace, event.id, isinstance(event, Retracted), int(time.time()), *(pause or ("", ""))
    db.execute("INSERT OR IGNORE INTO outbox VALUES (NULL, ?, ?, ?, x'', ?, ?, ?)", row)


def remove(db: Connection, workspace: str, ids: Iterable[str]) -> None:
    db.execute(f"DELETE FROM outbox WHERE {_EVENTS}", (workspace, json.dumps([*ids])))


def arrived(db: Connection, workspace: str, batch: Iterable[tuple[Event, bytes]]) -> None:
    """The hub has these events, each with its receipt."""
    db.executemany(
        "INSERT INTO outbox VALUES (NULL, ?, ?, ?, ?, NULL, '', '') ON CONFLICT DO UPDATE"
        " SET waiting_since = NULL, receipt = excluded.receipt, paused_origin = ''",
        [(workspace, e.id, isinstance(e, Retracted), receipt) for e, receipt in batch],
    )


def give_up(db: Connection, workspace: str, ids: Iterable[str]) -> None:
    query = f"UPDATE outbox SET waiting_since = NULL WHERE {_EVENTS}"
    db.execute(query, (workspace, json.dumps([*ids])))


def send_again(db: Connection, workspace: str) -> None:
    db.execute(
        "UPDATE outbox SET waiting_since = ? WHERE workspace = ? AND waiting_since IS NULL",
        (int(time.time()), workspace),
    )


def ready(db: Connection, workspace: str, only_retractions: bool, most: int) -> Iterator[Any]:
    """The id, body and receipt of each event that waits and is not paused, retractions first."""
    return db.execute(
        "SELECT event, body, receipt FROM outbox"
        " JOIN events ON events.workspace = outbox.workspace AND events.id = event"
        f" WHERE {_WAITING} AND paused_origin = '' AND is_retraction >= ?"
        " ORDER BY is_retraction DESC, position LIMIT ?",
        (workspace, only_retractions, most),
    )


def unsent(db: Connection, workspace: str, ids: Iterable[str]) -> dict[str, Pause | None]:
    """Those of these events that wait, each with its pause if it has one."""
    rows = db.execute(
        "SELECT event, paused_origin, paused_checkout FROM outbox"
        f" WHERE {_EVENTS} AND +waiting_since IS NOT NULL",
        (workspace, json.dumps([*ids])),
    )
    return {id_: Pause(origin, root) if origin else None for id_, origin, root in rows}


def pauses(db: Connection, workspace: str) -> list[Pause]:
    query = "SELECT DISTINCT paused_origin, paused_checkout FROM outbox"
    rows = db.execute(f"{query} WHERE {_WAITING} AND paused_origin > ''", (workspace,))
    return sorted(map(Pause._make, rows))


def resume(db: Connection, workspace: str, origins: Iterable[str]) -> None:
    db.executemany(
        f"UPDATE outbox SET paused_origin = '' WHERE {_WAITING} AND paused_origin = ?",
        [(workspace, origin) for origin in origins],
    )


def backlog(db: Connection, workspace: str) -> tuple[int, int]:
    """How many events wait, and since which second."""
    query = f"SELECT count(*), coalesce(min(waiting_since), 0) FROM outbox WHERE {_WAITING}"
    count, since = db.execute(query, (workspace,)).get
    return count, since


def private(db: Connection, workspace: str, findings: Iterable[str]) -> set[str]:
    """Those of `findings` that the team does not have."""
    query = f"SELECT finding FROM private WHERE {_AMONG}"
    return {finding for (finding,) in db.execute(query, (workspace, json.dumps([*findings])))}


def keep_private(db: Connection, workspace: str, findings: Iterable[str]) -> None:
    rows = [(workspace, finding) for finding in findings]
    db.executemany("INSERT OR IGNORE INTO private VALUES (?, ?)", rows)


def release(db: Connection, workspace: str, findings: Iterable[str]) -> set[str]:
    """These are private no more. Gives those that were."""
    query = f"DELETE FROM private WHERE {_AMONG} RETURNING finding"
    return {finding for (finding,) in db.execute(query, (workspace, json.dumps([*findings])))}
