"""Opens a versioned SQLite database and runs transactions on it, off the serving loop.

A transaction that has returned is on disk. A file that is damaged, foreign or of a newer format is
refused and left as it is.
"""

import asyncio
import contextlib
import glob
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypeVar

import apsw

from learnd_daemon.model.errors import Code, Refusal

T = TypeVar("T")

_WRITABLE = "Make it and its folder writable."
_RESTORE = "Stop learnd, move the file aside, and restore a backup or an export."
_ADVICE: dict[type[Exception], str] = {
    apsw.FullError: "Free some space on its disk.",
    apsw.IOError: "Check that its disk has space and works.",
    apsw.BusyError: "Close the other program that has it open.",
    apsw.ReadOnlyError: _WRITABLE,
    apsw.CantOpenError: _WRITABLE,
    PermissionError: _WRITABLE,
    apsw.CorruptError: _RESTORE,
    apsw.NotADBError: _RESTORE,
}


class Schema(NamedTuple):
    application_id: int
    migrations: Sequence[str]
    """The SQL that leads to format 1, 2 and so on. A released one never changes."""


class Database:
    def __init__(self, path: str, schema: Schema) -> None:
        self.path = path
        self.problem = ""
        """What went wrong, until a write succeeds."""
        self._schema = schema
        self._thread = ThreadPoolExecutor(1, "database")
        self._connection: apsw.Connection | None = None
        self._inode = 0

    async def run(self, work: Callable[[apsw.Connection], T]) -> T:
        """Run `work` in one transaction. It opens the file first, if that has not worked yet."""
        return await self._call(lambda db: self._transact(db, work))

    async def checkpoint(self) -> None:
        """Move the WAL into the database and empty it."""
        await self._call(lambda db: db.wal_checkpoint(mode=apsw.SQLITE_CHECKPOINT_TRUNCATE))

    async def scrub(self) -> None:
        """Leave no copy of overwritten rows: not in the WAL, nor in a backup from a migration."""
        for backup in glob.glob(glob.escape(self.path) + ".format-*"):
            os.unlink(backup)
        await self.checkpoint()

    async def close(self) -> None:
        if self._connection:
            await asyncio.wrap_future(self._thread.submit(self._connection.close))
        self._thread.shutdown()

    def damaged(self, how: str) -> Refusal:
        return self._fault(f"is damaged: {how}. {_RESTORE}")

    async def _call(self, work: Callable[[apsw.Connection], T]) -> T:
        try:
            return await asyncio.wrap_future(self._thread.submit(lambda: work(self._open())))
        except (apsw.Error, OSError) as error:
            advice = _ADVICE.get(type(error), "")
            raise self._fault(f"failed: {error}. {advice}".strip()) from error

    def _transact(self, db: apsw.Connection, work: Callable[[apsw.Connection], T]) -> T:
        changes = db.total_changes()
        with db:
            result = work(db)
        if db.total_changes() != changes:
            self.problem = ""
        return result

    def _fault(self, what: str) -> Refusal:
        self.problem = f"The database {self.path} {what}"
        return Refusal(Code.UNAVAILABLE, self.problem)

    def _open(self) -> apsw.Connection:
        if self._connection:
            # SQLite would go on writing to a deleted file, and call that durable.
            if not os.path.exists(self.path) or os.stat(self.path).st_ino != self._inode:
                raise self._fault("was moved or deleted while in use. Restart learnd.")
            return self._connection
        os.close(os.open(self.path, os.O_RDWR | os.O_CREAT, 0o600))
        db = apsw.Connection(self.path)
        try:
            self._prepare(db)
        except BaseException:
            db.close()
            raise
        self._connection, self._inode, self.problem = db, os.stat(self.path).st_ino, ""
        return db

    def _prepare(self, db: apsw.Connection) -> None:
        db.set_busy_timeout(5_000)
        found, latest = db.pragma("user_version"), len(self._schema.migrations)
        if (
            db.pragma("schema_version")
            and db.pragma("application_id") != self._schema.application_id
        ):
            raise self._fault("belongs to another program. Move it aside.")
        if found > latest:
            raise self._fault(f"has format {found}; this version reads {latest}. Upgrade learnd.")
        db.pragma("journal_mode", "wal")
        db.pragma("synchronous", "full")
        db.pragma("fullfsync", True)  # On macOS, fsync alone stops at the drive's cache.
        db.pragma("secure_delete", True)
        db.pragma("journal_size_limit", 8 << 20)
        if found == latest:
            return
        if found:
            copy = apsw.Connection(f"{self.path}.format-{found}")
            with contextlib.closing(copy), copy.backup("main", db, "main") as backup:
                backup.step()
        db.execute("BEGIN IMMEDIATE")
        # Another process may have migrated while this one waited for the lock.
        for migration in self._schema.migrations[db.pragma("user_version") :]:
            db.execute(migration).fetchall()
        db.pragma("application_id", self._schema.application_id)
        db.pragma("user_version", latest)
        db.execute("COMMIT")
