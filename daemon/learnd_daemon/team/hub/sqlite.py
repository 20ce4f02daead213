"""The hub's embedded storage: one SQLite file, which commands may change while the hub runs."""

import asyncio
import os
import tempfile
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import apsw

from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.text import quoted
from learnd_daemon.store.database import Database, Schema, copy
from learnd_daemon.team.hub.storage import Row, Transaction, Wake, migrations

T = TypeVar("T")

SCHEMA = Schema(
    int.from_bytes(b"lrnh"), migrations(blob="BLOB", integer="INTEGER", strict="STRICT")
)
_POLL_SECONDS = 0.1


class _Transaction:
    def __init__(self, db: apsw.Connection) -> None:
        self._db = db

    def query(self, sql: str, *values: Any) -> list[Row]:
        return self._db.execute(sql, values).fetchall()

    def each(self, sql: str, rows: Sequence[Row]) -> None:
        self._db.executemany(sql, rows)

    def announce(self, workspace: str) -> None:
        """`listen` sees every commit."""


class Sqlite:
    """`Storage` on one file."""

    def __init__(self, path: str) -> None:
        self.name = path
        self._database = Database(path, SCHEMA)

    async def run(self, work: Callable[[Transaction], T]) -> T:
        return await self._database.run(lambda db: work(_Transaction(db)))

    async def listen(self, wake: Wake) -> None:
        seen = None
        while True:
            # It changes only when another connection commits.
            version = await self._database.run(lambda db: db.pragma("data_version"))
            if version != seen:
                seen = version
                wake(None)
            await asyncio.sleep(_POLL_SECONDS)

    async def scrub(self) -> None:
        await self._database.scrub()

    async def back_up(self, path: str) -> None:
        """A whole copy appears at `path`, or nothing does."""
        parent = os.path.dirname(os.path.abspath(path))
        if os.path.lexists(path) or not os.access(parent, os.W_OK):
            raise Refusal(
                Code.INVALID_ARGUMENT,
                f"{quoted(path)} cannot be made. Name a new file in a folder that you can write.",
            )
        with tempfile.TemporaryDirectory(dir=parent) as folder:
            partial = os.path.join(folder, "backup")
            await self._database.run(copy, partial)
            os.rename(partial, path)

    async def close(self) -> None:
        await self._database.close()
