"""What the hub needs of a database, and its tables. SQLite and PostgreSQL run the same SQL."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar

T = TypeVar("T")

Row = tuple[Any, ...]
Wake = Callable[[str | None], None]
"""Told which workspace may have changed, or None for any."""

_FORMAT_1 = """
CREATE TABLE workspaces (
  name TEXT PRIMARY KEY,
  team TEXT NOT NULL,
  receipt_key {blob} NOT NULL,
  head {integer} NOT NULL
) {strict};

CREATE TABLE tokens (
  hash TEXT PRIMARY KEY,
  workspace TEXT NOT NULL REFERENCES workspaces,
  member TEXT NOT NULL,
  created_at {integer} NOT NULL,
  revoked_at {integer}
) {strict};
CREATE INDEX tokens_by_member ON tokens (workspace, member);

CREATE TABLE events (
  workspace TEXT NOT NULL,
  sequence {integer} NOT NULL,
  stamp {blob} NOT NULL,
  id TEXT NOT NULL,
  finding TEXT NOT NULL,
  author TEXT NOT NULL,
  -- Set on a claim and on a retraction. Empty on an event of a newer version, which may be either.
  statement_hash TEXT,
  receipt {blob} NOT NULL,
  body {blob} NOT NULL,
  PRIMARY KEY (workspace, sequence),
  UNIQUE (workspace, id)
) {strict};
CREATE INDEX events_by_finding ON events (workspace, finding) WHERE statement_hash IS NOT NULL;
CREATE INDEX events_by_statement ON events (statement_hash, workspace);
"""

# From now on, an event with cues and no claim has 'cues' for its statement_hash. An empty one has
# `log.reread` look at the event again: here, to erase the copies that format 1 let live.
_FORMAT_2 = """
UPDATE events SET statement_hash = '' WHERE length(receipt) > 0;
"""

# The tables are the same. A hub that cannot erase a reason or an edit must not open them.
_FORMAT_3 = """
UPDATE workspaces SET head = head;
"""


def migrations(*, blob: str, integer: str, strict: str) -> list[str]:
    """The SQL that leads to format 1, 2 and so on. A released one never changes."""
    formats = [_FORMAT_1, _FORMAT_2, _FORMAT_3]
    return [sql.format(blob=blob, integer=integer, strict=strict) for sql in formats]


class Transaction(Protocol):
    """Parameters are written `?`. Each statement sees at least what was committed before the first.

    A transaction that writes must start with a write, which takes the lock.
    """

    def query(self, sql: str, *values: object) -> list[Row]: ...

    def each(self, sql: str, rows: Sequence[Row]) -> None: ...

    def announce(self, workspace: str) -> None:
        """On commit, wake every other hub's streams of this workspace."""


class Storage(Protocol):
    """Every fault is an `unavailable` refusal, worded for the operator."""

    name: str
    """Without any password."""

    async def run(self, work: Callable[[Transaction], T]) -> T:
        """Run `work` in one transaction, off the serving loop. It is durable on return."""

    async def listen(self, wake: Wake) -> None:
        """Report what other processes change, until cancelled or the database fails."""

    async def scrub(self) -> None:
        """Remove such copies of erased text as are in the hub's power."""

    async def close(self) -> None: ...
