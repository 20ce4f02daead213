"""Reads and writes the registered checkouts, and the keys that lead to their workspaces."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from apsw import Connection


class Registration(NamedTuple):
    """A checkout that the daemon knows: where it is, its workspace and its mode."""

    identity: str
    """Of the root folder, so that a registration follows it when it is moved."""
    root: str
    workspace: str
    object_format: str
    """The hash that git uses here; "" for a folder outside git."""
    origin: str
    keys: list[str]
    """What led to its workspace when it was last seen."""
    mode: str = "on"
    used_at: int = 0


def everything(db: Connection) -> list[Registration]:
    rows = db.execute("SELECT registration FROM checkouts").fetchall()
    return [Registration(**json.loads(str(row[0]))) for row in rows]


def save(db: Connection, entry: Registration) -> None:
    """A key that already leads to a workspace keeps doing so."""
    # json escapes the bytes of a path that is not UTF-8, which a TEXT column would refuse.
    row = entry.identity, json.dumps(entry._asdict())
    db.execute("INSERT OR REPLACE INTO checkouts VALUES (?, ?)", row)
    db.executemany(
        "INSERT OR IGNORE INTO workspace_keys VALUES (?, ?)",
        [(key, entry.workspace) for key in entry.keys],
    )


def remove(db: Connection, identity: str) -> None:
    """Its keys stay, so that it finds its workspace if it comes back."""
    db.execute("DELETE FROM checkouts WHERE identity = ?", (identity,))


def workspace_for(db: Connection, keys: Sequence[str]) -> str:
    """The workspace that the first known key leads to, or ""."""
    query = "SELECT workspace FROM workspace_keys WHERE key = ?"
    return next((str(row[0]) for key in keys for row in db.execute(query, (key,)).fetchall()), "")


def workspaces(db: Connection) -> list[str]:
    return [id_ for (id_,) in db.execute("SELECT DISTINCT workspace FROM workspace_keys")]


def knows_as_much(db: Connection, one: str, other: str) -> bool:
    """Whether the workspace `one` has events, and no fewer than `other`."""
    query = (
        "SELECT 1 FROM events WHERE workspace = ?"
        " LIMIT 1 OFFSET (SELECT max(count(*) - 1, 0) FROM events WHERE workspace = ?)"
    )
    return bool(db.execute(query, (one, other)).fetchall())


def move(db: Connection, source: str, target: str) -> None:
    """Lead all that led to the workspace `source` to `target`, which has its events by now."""
    db.execute("UPDATE workspace_keys SET workspace = ? WHERE workspace = ?", (target, source))
    for entry in everything(db):
        if entry.workspace == source:
            save(db, entry._replace(workspace=target))
    for table in ("events", "deliveries", "conversation_log", "lapses"):
        db.execute(f"DELETE FROM {table} WHERE workspace = ?", (source,))
