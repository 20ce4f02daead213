"""Reads and writes a workspace's place in its team: membership, cursor and confirmed origins."""

import json
import time
from collections.abc import Iterable
from typing import NamedTuple

import msgspec
from apsw import Connection

from learnd_daemon.store import checkouts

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
    access: Access
    team: str
    name: str
    """Of the workspace, on the hub."""
    member: str


class Cursor(NamedTuple):
    sequence: int = 0
    stamp: bytes = b""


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


def cursor(db: Connection, workspace: str) -> Cursor:
    query = "SELECT sequence, stamp FROM teams WHERE workspace = ?"
    return Cursor(*db.execute(query, (workspace,)).get or ())


def save_cursor(db: Connection, workspace: str, reached: Cursor) -> None:
    query = "UPDATE teams SET sequence = ?, stamp = ? WHERE workspace = ?"
    db.execute(query, (*reached, workspace))


def new_origin(db: Connection, workspace: str) -> str:
    """An origin that pauses sharing until the user confirms it, or ""."""
    query = "SELECT origins, paused_by FROM teams WHERE workspace = ?"
    for confirmed, paused_by in db.execute(query, (workspace,)).fetchall():
        new = _origins(db, workspace).difference(json.loads(str(confirmed)))
        return str(paused_by) or min(new, default="")
    return ""


def keep_paused(db: Connection, workspace: str) -> None:
    """What was made under a new origin waits for the user, even if that origin goes again."""
    if origin := new_origin(db, workspace):
        db.execute("UPDATE teams SET paused_by = ? WHERE workspace = ?", (origin, workspace))


def confirm_origins(db: Connection, workspace: str) -> None:
    db.execute(
        "UPDATE teams SET origins = ?, paused_by = '' WHERE workspace = ?",
        (json.dumps(sorted(_origins(db, workspace))), workspace),
    )


def _origins(db: Connection, workspace: str) -> set[str]:
    """A clone of another of its checkouts adds none."""
    entries = [entry for entry in checkouts.everything(db) if entry.workspace == workspace]
    origins = {entry.origin for entry in entries} - {"", *(entry.root for entry in entries)}
    return {origin.encode(errors="replace").decode() for origin in origins}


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
