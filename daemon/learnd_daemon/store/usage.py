"""Reads and writes each finding's counts, and the log of recent conversations."""

from collections.abc import Mapping, Sequence
from typing import Any

from apsw import Connection

_KEPT_MILLISECONDS = 30 * 24 * 3600 * 1000

Row = tuple[Any, ...]


def counts(db: Connection, workspace: str) -> list[Row]:
    """Each finding's id, followed by the fields of its `Use`."""
    query = "SELECT finding, count, characters, missed FROM deliveries WHERE workspace = ?"
    return list(db.execute(query, (workspace,)))


def save(db: Connection, workspace: str, entries: Sequence[Row], uses: Mapping[str, Row]) -> None:
    """`entries` are each a `LogEntry`, and `uses` each finding's `Use`."""
    db.executemany(
        "INSERT OR REPLACE INTO deliveries VALUES (?, ?, ?, ?, ?)",
        [(workspace, id_, *use) for id_, use in uses.items()],
    )
    db.executemany(
        "INSERT INTO conversation_log"
        " (workspace, conversation, finding, outcome, root, at, characters)"
        " VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET"
        " root = excluded.root, at = excluded.at, characters = characters + excluded.characters",
        [(workspace, *entry) for entry in entries],
    )
    db.execute(
        "DELETE FROM conversation_log WHERE workspace = ?1"
        " AND at < (SELECT max(at) FROM conversation_log WHERE workspace = ?1) - ?2",
        (workspace, _KEPT_MILLISECONDS),
    )


def log(db: Connection, workspace: str, most: int, finding: str) -> list[list[Row]]:
    """The latest conversations, or those that concern `finding`: each one's entries, in order."""
    latest = (
        "SELECT conversation FROM conversation_log WHERE workspace = ?1 AND ?2 IN ('', finding)"
        " GROUP BY conversation ORDER BY max(at) DESC LIMIT ?3"
    )
    entries = (
        "SELECT conversation, finding, outcome, root, at, characters FROM conversation_log"
        " WHERE workspace = ? AND conversation = ? ORDER BY at"
    )
    names = list(db.execute(latest, (workspace, finding, most)))
    return [list(db.execute(entries, (workspace, name))) for (name,) in names]
