"""Versions meet: clients and daemons of different releases, and databases of other formats."""

import asyncio
import contextlib
import subprocess
from concurrent.futures import ThreadPoolExecutor

import apsw
import pytest

from learnd_daemon.model.errors import Refusal
from learnd_daemon.store.database import Database, Schema
from learnd_proto import __version__
from tests.robustness.harness import LOCKOUT, TAX, daemon, python, started, version
from tests.support import Adapter, ids, refused

NEXT_FORMAT = """
from learnd_daemon.store.schema import SCHEMA
SCHEMA.migrations.append({!r})
"""


def query(path, sql):
    with contextlib.closing(apsw.Connection(str(path))) as db:
        return db.execute(sql).get


def test_newer_clients_replace_an_older_daemon_once_and_adapters_follow(own_home, repo):
    older = version("0.0.9")
    with (
        daemon(own_home, older) as old,
        Adapter([*python("learnd", older), "mcp"], repo, own_home.env) as adapter,
    ):
        id_ = adapter.call("record_learning", topic=TAX[0], statement=TAX[1], sources=TAX[2])["id"]
        assert old.poll() is None
        with ThreadPoolExecutor(8) as pool:
            replies = list(pool.map(lambda _: own_home.client().hello(), range(8)))
        assert old.wait(30) == 0
        ((pid, now),) = {(reply.pid, reply.version) for reply in replies}
        assert now == __version__
        assert adapter.call("get_context", user_intent="cart tax")["findings"][0]["id"] == id_
        assert started(own_home) == [old.pid, pid]


def test_an_older_client_never_downgrades(own_home, repo):
    # 0.10.0 would sort before 0.9.0 as text.
    with daemon(own_home, version("0.10.0")) as new:
        command = [*python("learnd", version("0.9.0")), "status"]
        subprocess.run(command, cwd=repo, env=own_home.env, check=True, capture_output=True)
        assert started(own_home) == [new.pid] and new.poll() is None


def test_a_stream_goes_on_over_a_restart(own_home, repo):
    client = own_home.client(repo)
    id_ = client.record(*TAX, as_is=True).id
    stream = client.watch()
    next(stream)
    own_home.stop()
    assert not next(stream).changes
    repo.write({TAX[2][0]: "changed\n"})
    assert [(c.id, c.state) for c in next(stream).changes] == [(id_, "stale")]


def test_a_migration_backs_up_first_and_the_newer_database_is_then_refused(own_home, repo):
    client, path = own_home.client(repo), own_home.path / "learnd.db"
    id_ = client.record(*TAX, as_is=True).id
    own_home.stop()
    old = query(path, "PRAGMA user_version")
    with daemon(own_home, NEXT_FORMAT.format("ALTER TABLE events ADD COLUMN note TEXT")):
        assert ids(client.context("cart tax")) == [id_]
        client.record(*LOCKOUT, as_is=True)
        own_home.stop()
    backup = own_home.path / f"learnd.db.format-{old}"
    assert query(backup, "SELECT count(*) FROM events") == 1
    assert backup.stat().st_mode & 0o777 == 0o600

    before = path.read_bytes()
    with refused("unavailable", f"has format {old + 1}; this version reads {old}. Upgrade"):
        client.record(*TAX, as_is=True)
    assert not client.status().healthy
    own_home.stop()
    assert path.read_bytes() == before

    backup.replace(path)  # The way back.
    assert ids(client.inspect()) == [id_]


def test_a_migration_that_fails_changes_nothing(own_home, repo):
    client = own_home.client(repo)
    id_ = client.record(*TAX, as_is=True).id
    own_home.stop()
    with daemon(own_home, NEXT_FORMAT.format("DELETE FROM events; SELECT * FROM missing")):
        with refused("unavailable", "no such table"):
            client.context("cart tax")
        own_home.stop()
    assert ids(client.context("cart tax")) == [id_]


def test_a_retraction_reaches_the_backup_too(own_home, repo):
    client = own_home.client(repo)
    id_ = client.record(*TAX, as_is=True).id
    own_home.stop()
    with daemon(own_home, NEXT_FORMAT.format("CREATE TABLE later (x)")):
        client.retract(id_)
        assert TAX[1].encode() not in own_home.stored()


def test_another_programs_database_is_left_alone(tmp_path):
    path = tmp_path / "other.db"
    query(path, "CREATE TABLE theirs (x)")
    before = path.read_bytes()
    database = Database(str(path), Schema(1, ["CREATE TABLE ours (x)"]))
    with pytest.raises(Refusal, match="belongs to another program"):
        asyncio.run(database.run(lambda db: None))
    asyncio.run(database.close())
    assert path.read_bytes() == before
