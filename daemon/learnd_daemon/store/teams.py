"""Reads and writes a workspace's place in its team: membership, cursor and confirmed origins."""

import json
import time
from collections.abc import Iterable

import msgspec
from apsw import Connection

from learnd_daemon.store import checkouts
from learnd_daemon.store.checkouts import Registration

_SET_ASIDE_KEPT = 10
_SET_ASIDE_SECONDS = 7 * 24 * 3600


class Access(msgspec.Struct, frozen=True):
    """How to reach a hub."""

    hub: str
    token: str
    tls: bool
    ca: bytes

    def __repr__(self) -> str:
        return f"Access({self.hub})"


class Membership(msgspec.Struct, frozen=True):
    """Which team a workspace is in, and as whom."""

    access: Access
    team: str
    name: str
    """Of the workspace, on the hub."""
    member: str


def joined(db: Connection) -> list[str]:
    """The workspaces that are in a team."""
    return [workspace for (workspace,) in db.execute("SELECT workspace FROM teams")]


def membership(db: Connection, workspace: str) -> Membership | None:
    found = db.execute("SELECT membership FROM teams WHERE workspace = ?", (workspace,)).get
    return msgspec.json.decode(found, type=Membership) if found else None


def save(db: Connection, workspace: str, given: Membership) -> None:
    db.execute(
        "INSERT INTO teams (workspace, membership) VALUES (?, ?)"
        " ON CONFLICT DO UPDATE SET membership = excluded.membership",
        (workspace, msgspec.json.encode(given)),
    )


def forget(db: Connection, workspace: str) -> None:
    for table in ("teams", "outbox", "private", "set_aside"):
        db.execute(f"DELETE FROM {table} WHERE workspace = ?", (workspace,))


def cursor(db: Connection, workspace: str) -> tuple[int, bytes]:
    """The sequence number and stamp of the last of the hub's events that this machine has."""
    query = "SELECT sequence, stamp FROM teams WHERE workspace = ?"
    return db.execute(query, (workspace,)).get or (0, b"")


def save_cursor(db: Connection, workspace: str, sequence: int, stamp: bytes) -> None:
    query = "UPDATE teams SET sequence = ?, stamp = ? WHERE workspace = ?"
    db.execute(query, (sequence, stamp, workspace))


def new_origin(db: Connection, entry: Registration) -> str:
    """The checkout's origin, if the user has yet to confirm that it is the team's code; or ""."""
    origin = storable(entry.origin)
    if not origin or origin in _confirmed(db, entry.workspace):
        return ""
    return "" if entry.origin in _checkouts(db, entry.workspace) else origin


def origins(db: Connection, workspace: str) -> set[str]:
    """Those of all its checkouts. A clone of another of them adds none."""
    by_root = _checkouts(db, workspace)
    return {storable(e.origin) for e in by_root.values() if e.origin and e.origin not in by_root}


def confirm_origins(db: Connection, workspace: str, new: set[str]) -> None:
    confirmed = json.dumps(sorted(_confirmed(db, workspace) | new))
    db.execute("UPDATE teams SET origins = ? WHERE workspace = ?", (confirmed, workspace))


def _confirmed(db: Connection, workspace: str) -> set[str]:
    found = db.execute("SELECT origins FROM teams WHERE workspace = ?", (workspace,)).get
    return set(json.loads(found or "[]"))


def _checkouts(db: Connection, workspace: str) -> dict[str, Registration]:
    return {entry.root: entry for entry in checkouts.everything(db) if entry.workspace == workspace}


def storable(path: str) -> str:
    """A TEXT column refuses the bytes of a path that is not UTF-8."""
    return path.encode(errors="replace").decode()


def set_aside(db: Connection, workspace: str, reasons: Iterable[str]) -> None:
    if rows := [(workspace, int(time.time()), why) for why in reasons]:
        db.executemany("INSERT INTO set_aside VALUES (?, ?, ?)", rows)
        db.execute(
            "DELETE FROM set_aside WHERE rowid IN (SELECT rowid FROM set_aside"
            " WHERE workspace = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?)",
            (workspace, _SET_ASIDE_KEPT),
        )


def lately_set_aside(db: Connection, workspace: str) -> list[str]:
    query = "SELECT why FROM set_aside WHERE workspace = ? AND at > ? ORDER BY rowid DESC"
    return [why for (why,) in db.execute(query, (workspace, time.time() - _SET_ASIDE_SECONDS))]
