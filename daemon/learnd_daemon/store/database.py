"""Opens a versioned SQLite database and runs transactions on it, off the serving loop.

A transaction that has returned is on disk. A file that is damaged, foreign or of a newer format is
left as it is: nothing is written to it, and it is never replaced.
"""

import asyncio
import contextlib
import errno
import glob
import os
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypeVar, TypeVarTuple

import apsw

from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.text import clean

T = TypeVar("T")
Args = TypeVarTuple("Args")

_FULL = "Free some space on its disk."
_WRITABLE = "Make it and its folder writable."
_RESTORE = "Stop learnd, move it and its -wal file aside, and restore a backup or import an export."
_ADVICE: dict[object, str] = {
    apsw.FullError: _FULL,
    errno.ENOSPC: _FULL,
    errno.EDQUOT: _FULL,
    apsw.BusyError: "Close the other program that has it open.",
    apsw.ReadOnlyError: _WRITABLE,
    apsw.CantOpenError: _WRITABLE,
    errno.EACCES: _WRITABLE,
    errno.EROFS: _WRITABLE,
}
_ROOM_TO_WRITE = 1 << 20


class Schema(NamedTuple):
    """Marks a file as ours, and says how to make or upgrade its tables."""

    application_id: int
    migrations: Sequence[str]
    """The SQL that leads to format 1, 2 and so on. A released one never changes."""


class Database:
    """One connection, used from one thread. Every fault is an `unavailable` refusal."""

    def __init__(self, path: str, schema: Schema) -> None:
        self.path = path
        self._folder = os.path.dirname(os.path.abspath(path))
        self._schema = schema
        self._thread = ThreadPoolExecutor(1, "database")
        self._connection: apsw.Connection | None = None
        self._inode = 0
        self._written = (0, 0)
        """The file's size and time, as this process last left them."""
        self._failure = ""
        """The last one, until a write succeeds."""
        self._damage = ""
        """Lasts for as long as the file is open. Reads go on, so that it can be exported."""

    @property
    def problem(self) -> str:
        """Why a write cannot be relied on now, and the next step; "" if it can."""
        what = self._damage or self._displacement() or self._failure
        if not what and not os.access(self._folder, os.W_OK):
            what = f"is in a read-only folder. {_WRITABLE}"
        return what and self._refusal(what).message

    async def run(self, work: Callable[[apsw.Connection, *Args], T], *args: *Args) -> T:
        """Run `work` in one transaction. It opens the file first, if that has not worked yet."""
        return await self._call(lambda db: self._transact(db, lambda: work(db, *args)))

    async def checkpoint(self) -> None:
        """Move the WAL into the database and empty it."""

        def checkpoint(db: apsw.Connection) -> None:
            # Another program may be reading. The next checkpoint makes up for this one.
            with contextlib.suppress(apsw.BusyError):
                if not self._damage:
                    db.wal_checkpoint(mode=apsw.SQLITE_CHECKPOINT_TRUNCATE)

        await self._call(checkpoint)

    async def scrub(self) -> None:
        """Leave no copy of overwritten rows: not in the WAL, nor in a backup from a migration."""
        for backup in glob.glob(glob.escape(self.path) + ".format-*"):
            os.unlink(backup)
        await self.checkpoint()

    async def verify(self) -> None:
        """Read the whole file from disk, and refuse if it is damaged."""
        await self._call(lambda _: self._verify())

    async def recover(self) -> None:
        """Bring `problem` up to date, without waiting for the next write to tell."""

        def probe(db: apsw.Connection) -> None:
            if self._damage or not self._failure:
                return
            # One page may fit in the WAL where no finding would.
            with tempfile.TemporaryFile(dir=self._folder) as room:
                room.write(os.urandom(_ROOM_TO_WRITE))
            with db:
                db.pragma("user_version", db.pragma("user_version"))
            self._failure = ""

        with contextlib.suppress(Refusal):
            await self._call(probe)

    async def close(self) -> None:
        await asyncio.wrap_future(self._thread.submit(self._disconnect))
        self._thread.shutdown()

    def damaged(self, how: str) -> Refusal:
        self._failure = f"is damaged: {how}. {_RESTORE}"
        self._damage = self._failure if self._connection else ""
        return self._refusal(self._failure)

    async def _call(self, work: Callable[[apsw.Connection], T]) -> T:
        return await asyncio.wrap_future(self._thread.submit(self._attempt, work))

    def _attempt(self, work: Callable[[apsw.Connection], T]) -> T:
        try:
            db = self._open()
            # Were the file overwritten, SQLite would go on from its cache and notice nothing.
            if self._written != (stamp := self._stamp()) and not self._damage:
                self._verify()
                self._written = stamp
            try:
                return work(db)
            finally:
                with contextlib.suppress(OSError):
                    self._written = self._stamp()
        except (apsw.CorruptError, apsw.NotADBError) as error:
            raise self.damaged(str(error)) from error
        except (apsw.Error, OSError) as error:
            if isinstance(error, apsw.ReadOnlyError) and not self._damage:
                self._disconnect()  # It would stay read-only after the file no longer is.
            raise self._fail(_explain(error)) from error

    def _stamp(self) -> tuple[int, int]:
        status = os.stat(self.path)
        return status.st_size, status.st_mtime_ns

    def _verify(self) -> None:
        self._require_contents()
        # A connection of its own, since the other would answer from its cache.
        fresh = apsw.Connection(self.path, flags=apsw.SQLITE_OPEN_READONLY)
        with contextlib.closing(fresh):
            if (verdict := fresh.execute("PRAGMA quick_check(1)").get) != "ok":
                raise self.damaged(clean(str(verdict).rpartition("***")[2]))

    def _require_contents(self) -> None:
        """SQLite takes an empty file for a new database, and deletes its WAL."""
        if not os.path.getsize(self.path):
            raise self.damaged("it is empty")

    def _transact(self, db: apsw.Connection, work: Callable[[], T]) -> T:
        changes = db.total_changes()
        # Not `with db`: a full disk ends the transaction, and its exit would then hide the cause.
        db.execute("BEGIN")
        try:
            result = work()
            wrote = db.total_changes() != changes
            if wrote and self._damage:
                raise self._refusal(self._damage)
            db.execute("COMMIT")
        finally:
            if db.in_transaction:
                db.execute("ROLLBACK")
        if wrote:
            self._failure = ""
        return result

    def _fail(self, what: str) -> Refusal:
        self._failure = what
        return self._refusal(what)

    def _refusal(self, what: str) -> Refusal:
        return Refusal(Code.UNAVAILABLE, f"The database {self.path} {what}")

    def _displacement(self) -> str:
        """SQLite would go on writing to a deleted file, and call that durable."""
        try:
            if not self._connection or os.stat(self.path).st_ino == self._inode:
                return ""
        except FileNotFoundError:
            pass
        except OSError as error:
            return _explain(error)
        return "was moved or deleted while in use. Put it back, or restart learnd."

    def _disconnect(self) -> None:
        db, self._connection = self._connection, None
        if db:
            db.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, bool(self._damage))
            db.close()

    def _open(self) -> apsw.Connection:
        if what := self._displacement():
            raise self._refusal(what)
        if self._connection:
            return self._connection
        if not os.path.lexists(self.path):
            self._create()
        self._require_contents()
        inode = os.stat(self.path).st_ino
        db = apsw.Connection(self.path, flags=apsw.SQLITE_OPEN_READWRITE)
        try:
            self._prepare(db)
        except BaseException:
            db.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, True)
            db.close()
            raise
        self._inode, self._written, self._connection = inode, self._stamp(), db
        self._failure = f"is read-only. {_WRITABLE}" if db.readonly("main") else ""
        return db

    def _create(self) -> None:
        """The file appears whole, so an empty one is known to have lost its contents."""
        with tempfile.NamedTemporaryFile(dir=self._folder, prefix="new-") as new:
            with contextlib.closing(apsw.Connection(new.name)) as db:
                self._migrate(db)
                db.pragma("journal_mode", "wal")
            # SQLite would replay the WAL of a database that was moved aside into this one.
            if os.path.exists(wal := f"{self.path}-wal") and not os.path.exists(self.path):
                os.replace(wal, f"{wal}.orphaned")
            with contextlib.suppress(FileExistsError):  # Another process was first.
                os.link(new.name, self.path)

    def _prepare(self, db: apsw.Connection) -> None:
        db.set_busy_timeout(5_000)
        found, latest = db.pragma("user_version"), len(self._schema.migrations)
        if db.pragma("application_id") != self._schema.application_id:
            raise self._fail("belongs to another program. Move it aside.")
        if found > latest:
            raise self._fail(f"has format {found}; this version reads {latest}. Upgrade learnd.")
        db.pragma("journal_mode", "wal")
        db.pragma("synchronous", "full")
        db.pragma("fullfsync", True)  # On macOS, fsync alone stops at the drive's cache.
        db.pragma("secure_delete", True)
        db.pragma("journal_size_limit", 8 << 20)
        if found < latest:
            copy(db, f"{self.path}.format-{found}")
            self._migrate(db)

    def _migrate(self, db: apsw.Connection) -> None:
        """If this fails, closing `db` undoes all of it."""
        db.execute("BEGIN IMMEDIATE")
        # Another process may have migrated while this one waited for the lock.
        found = db.pragma("user_version")
        for number, migration in enumerate(self._schema.migrations[found:], found + 1):
            db.execute(migration).fetchall()
            db.pragma("user_version", number)
        db.pragma("application_id", self._schema.application_id)
        db.execute("COMMIT")


def copy(db: apsw.Connection, path: str) -> None:
    """The process's umask keeps the copy private."""
    target = apsw.Connection(path)
    with contextlib.closing(target), target.backup("main", db, "main") as backup:
        backup.step()


def _explain(error: apsw.Error | OSError) -> str:
    kind, cause = (
        (error.errno, error.strerror) if isinstance(error, OSError) else (type(error), error)
    )
    return f"failed: {cause}. {_ADVICE.get(kind, 'Check that its disk has space and works.')}"
