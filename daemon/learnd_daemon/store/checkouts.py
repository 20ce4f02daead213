"""Reads and writes the registered checkouts, and the keys that lead to their workspaces."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from apsw import Connection


class Registration(NamedTuple):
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
