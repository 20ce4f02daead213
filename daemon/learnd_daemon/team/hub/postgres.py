"""The hub's storage on PostgreSQL, which any number of hubs share. No message holds the URL."""

import asyncio
import contextlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg_pool import ConnectionPool

from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.team.hub.storage import Row, Transaction, Wake, migrations

T = TypeVar("T")

_MIGRATIONS = migrations(blob="BYTEA", integer="BIGINT", strict="")
_CHANNEL = "learnd"
_CONNECTIONS = 8
_WAIT_SECONDS = 5
_NAME_THE_CA = "Add sslrootcert=FILE to the URL, with the CA that signed the server's certificate."


def parse(url: str) -> dict[str, Any]:
    with contextlib.suppress(psycopg.Error):
        settings = conninfo_to_dict(url)
        # With a bare @ or / in a password, libpq takes part of it for the host, and prints that.
        if not any("@" in str(settings.get(part, "")) for part in ("host", "port", "dbname")):
            return settings
    raise Refusal(
        Code.INVALID_ARGUMENT,
        "The database URL is malformed. Write postgresql://USER:PASSWORD@HOST/NAME, "
        "with any @ / % in the password percent-encoded.",
    )


class _Transaction:
    def __init__(self, db: psycopg.Connection[Row]) -> None:
        self._db = db

    def query(self, sql: str, *values: object) -> list[Row]:
        cursor = self._db.execute(sql.replace("?", "%s"), values, binary=True)
        return cursor.fetchall() if cursor.description else []

    def each(self, sql: str, rows: Sequence[Row]) -> None:
        if rows:
            self._db.cursor().executemany(sql.replace("?", "%s"), rows)

    def announce(self, workspace: str) -> None:
        self.query("SELECT pg_notify(?, ?)", _CHANNEL, workspace)


class Postgres:
    """`Storage` on a pool of connections."""

    def __init__(self, url: str) -> None:
        """Connects, and makes the tables if they are missing."""
        settings = parse(url)
        self.name = f"postgresql://{settings.get('host', '')}/{settings.get('dbname', '')}"
        defaults = {"connect_timeout": str(_WAIT_SECONDS), "application_name": "learnd hub"}
        self._conninfo = make_conninfo("", **(defaults | settings))
        with self._faults(), psycopg.connect(self._conninfo) as db:
            _configure(db)
            self._migrate(db)
        self._threads = ThreadPoolExecutor(_CONNECTIONS, "database")
        self._pool: ConnectionPool[psycopg.Connection[Row]] = ConnectionPool(
            self._conninfo,
            min_size=1,
            max_size=_CONNECTIONS,
            timeout=_WAIT_SECONDS,
            # The pool's own back-off would otherwise grow to minutes during an outage.
            reconnect_timeout=_WAIT_SECONDS,
            configure=_configure,
            open=True,
        )

    async def run(self, work: Callable[[Transaction], T]) -> T:
        def transact() -> T:
            with self._faults(), self._pool.connection() as db:
                return work(_Transaction(db))

        return await asyncio.wrap_future(self._threads.submit(transact))

    async def listen(self, wake: Wake) -> None:
        with self._faults():
            db = await psycopg.AsyncConnection.connect(self._conninfo, autocommit=True)
            async with db:
                await db.execute(f"LISTEN {_CHANNEL}")
                # What ended the last listener may have ended the pool's connections too.
                await asyncio.to_thread(self._pool.check)
                wake(None)
                async for notice in db.notifies():
                    wake(notice.payload)

    async def scrub(self) -> None:
        """Old row versions are for the server's vacuum to remove."""

    async def close(self) -> None:
        await asyncio.to_thread(self._pool.close)
        self._threads.shutdown(cancel_futures=True)

    def _migrate(self, db: psycopg.Connection[Row]) -> None:
        query = _Transaction(db).query
        query("SELECT pg_advisory_xact_lock(?)", int.from_bytes(b"lrnh"))
        if not query("SELECT to_regclass('learnd_format')::text")[0][0]:
            db.execute("CREATE TABLE learnd_format AS SELECT 0 AS format")
        [(found,)], latest = query("SELECT format FROM learnd_format"), len(_MIGRATIONS)
        if found > latest:
            raise self._fault(f"has format {found}; this version reads {latest}. Upgrade learnd.")
        for migration in _MIGRATIONS[found:]:
            db.execute(migration)
            db.execute("UPDATE learnd_format SET format = format + 1")

    @contextlib.contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            cause = str(error).partition("\n")[0]  # Further lines may quote a row.
            is_about_ca = "root certificate" in cause
            advice = _NAME_THE_CA if is_about_ca else "Check the server and the URL."
            raise self._fault(f"failed: {cause}. {advice}") from None

    def _fault(self, what: str) -> Refusal:
        return Refusal(Code.UNAVAILABLE, f"The database {self.name} {what}")


def _configure(db: psycopg.Connection[Row]) -> None:
    # A writer must see what was committed while it waited for the workspace's lock.
    db.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
    # A hub that freezes or is cut off must not keep that lock from the others.
    db.execute("SET idle_in_transaction_session_timeout = '30s'")
    # Every query is a look-up by key. A plan cached while the table was small would scan it.
    db.execute("SET plan_cache_mode = force_custom_plan")
    db.commit()
