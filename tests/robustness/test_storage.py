"""What was acknowledged is on disk, and a disk that fails is never taken for a healthy one."""

import contextlib
import itertools
import json
import os
import random
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import apsw
import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from learnd.launch.daemon import CHANNEL_OPTIONS
from learnd_proto.home import grpc_target
from learnd_proto.v1 import learnd_pb2 as pb
from learnd_proto.v1.learnd_pb2_grpc import LearndStub
from tests.robustness.harness import CART, LOCKOUT, TAX, UNPRIVILEGED, daemon, kill
from tests.support import LEARND, Home, ids, refused, wait_for

KILL_ROUNDS = int(os.environ.get("LEARND_KILL_ROUNDS", "5"))


def serving(home):
    with grpc.insecure_channel(grpc_target(str(home.path))) as channel:
        reply = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
    return reply.status == reply.SERVING


def assert_unhealthy(client, cause):
    status = client.status()
    assert not status.healthy and cause in status.problems[0]


def states(client):
    found, page = {}, None
    while page is None or page.next_cursor:
        page = client.inspect(cursor=page.next_cursor if page else "", page_size=1_000)
        found |= {finding.id: finding.state for finding in page.findings}
    return found


@pytest.mark.timeout(60 + 20 * KILL_ROUNDS)
def test_kill_9_during_writes_loses_nothing_acknowledged(own_home, repo):
    chance, numbers = random.Random(1), itertools.count()
    recorded, retracted, cut_short = set(), set(), 0

    def write(stub, acknowledged):
        """Without the SDK, whose retry would make up for a lost write."""
        try:
            for number in numbers:
                request = pb.RecordRequest(
                    cwd=str(repo.root),
                    topic=f"topic{number}",
                    statement=chance.randbytes(6).hex(" "),
                    sources=[{"path": CART}],
                    proof={"as_is": True},
                )
                recorded.add(id_ := stub.Record(request).id)
                if number % 5 == 0:
                    stub.Retract(pb.RetractRequest(cwd=request.cwd, id=id_))
                    retracted.add(id_)
                acknowledged.release()
        except grpc.RpcError as error:
            assert error.code() == grpc.StatusCode.UNAVAILABLE, error
            return "failed to connect" not in error.details()

    client = own_home.client(repo)
    for _ in range(KILL_ROUNDS):
        client.hello()
        acknowledged = threading.Semaphore(0)
        with (
            grpc.insecure_channel(grpc_target(str(own_home.path)), CHANNEL_OPTIONS) as channel,
            ThreadPoolExecutor(4) as pool,
        ):
            writers = [pool.submit(write, LearndStub(channel), acknowledged) for _ in range(4)]
            try:
                assert all(acknowledged.acquire(timeout=60) for _ in range(chance.randint(1, 20)))
                time.sleep(chance.uniform(0, 0.01))  # Moves the kill about within a write.
            finally:
                kill(own_home)
            cut_short += sum(writer.result() for writer in writers)
        found = states(client)
        assert recorded <= found.keys()
        assert {found[id_] for id_ in retracted} <= {"retracted"}
    assert not any(check.fix for check in client.diagnose().checks)
    assert len(recorded) >= KILL_ROUNDS and cut_short
    print(f"{len(recorded)} records, {len(retracted)} retractions, {cut_short} calls cut short")


def test_a_full_disk_is_reported_and_recovered_from(tmp_path, repo, namespace):
    disk = tmp_path / "disk"
    disk.mkdir()
    namespace.run("mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", disk)
    env = {"LEARND_HOME": str(disk / "home")}
    fill = ("sh", "-c", 'cat /dev/zero > "$0"; true', disk / "ballast")
    home = Home(namespace.seen_from_outside(disk / "home"))
    client = home.client(repo)
    with daemon(home, prefix=namespace.prefix, env=env):
        first = client.record(*TAX, as_is=True).id
        namespace.run(*fill)
        with refused("unavailable", "disk is full. Free some space"):
            client.record(*LOCKOUT, as_is=True)
        client.diagnose()  # Which tries to recover.
        assert_unhealthy(client, "space")
        wait_for(lambda: not serving(home))
        assert ids(client.context("cart tax")) == [first]
        assert list(states(client)) == [first]
    with daemon(home, prefix=namespace.prefix, env=env):  # Killed, and started on the full disk.
        with refused("unavailable", "space"):
            client.record(*LOCKOUT, as_is=True)
        assert_unhealthy(client, "space")
        namespace.run("rm", disk / "ballast")
        wait_for(lambda: client.status().healthy and serving(home))
        second = client.record(*LOCKOUT, as_is=True).id
        assert states(client) == {first: "current", second: "current"}


def test_a_read_only_folder(own_home, repo):
    client = own_home.client(repo)
    with daemon(own_home, prefix=UNPRIVILEGED):
        id_ = client.record(*TAX, as_is=True).id
        own_home.path.chmod(0o500)
        assert_unhealthy(client, "read-only folder")
        wait_for(lambda: not serving(own_home))
    # With that daemon killed, no other can start.
    command = [*UNPRIVILEGED, LEARND, "status", "--json"]
    done = subprocess.run(command, cwd=repo, env=own_home.env, capture_output=True, text=True)
    status = json.loads(done.stdout)
    assert done.returncode == 1 and not status["healthy"]
    assert "Permission denied. Make it a writable folder" in status["problems"][0]
    own_home.path.chmod(0o700)
    assert ids(client.context("cart tax")) == [id_]


def test_a_read_only_database_is_read_and_recovers(own_home, repo):
    client, path = own_home.client(repo), own_home.path / "learnd.db"
    id_ = client.record(*TAX, as_is=True).id
    own_home.stop()
    path.chmod(0o400)
    with daemon(own_home, prefix=UNPRIVILEGED):
        assert ids(client.context("cart tax")) == [id_]
        assert_unhealthy(client, "writable")
        with refused("unavailable", "writable"):
            client.record(*LOCKOUT, as_is=True)
        for file in own_home.path.glob("learnd.db*"):
            file.chmod(0o600)
        wait_for(lambda: client.status().healthy)
        assert client.record(*LOCKOUT, as_is=True).state == "current"


DAMAGE = {
    "header": lambda data: b"not a database " * 9 + data[135:],
    "pages": lambda data: data[:4096] + b"\xff" * (len(data) - 4096),
    "cut short": lambda data: data[: len(data) // 2],
    "emptied": lambda data: b"",
    "an event": lambda data: data.replace(b'"kind":"recorded"', b'"kind":"\xff\xfecorded"'),
}


@pytest.mark.parametrize("how", DAMAGE)
def test_a_corrupt_database_is_reported_and_never_replaced(own_home, repo, how):
    client, path = own_home.client(repo), own_home.path / "learnd.db"
    id_ = client.record(*TAX, as_is=True).id
    own_home.stop()
    sound = path.read_bytes()
    path.write_bytes(DAMAGE[how](sound))
    with refused("unavailable", "is damaged.*restore a backup"):
        client.record(*LOCKOUT, as_is=True)
    client.diagnose()
    assert_unhealthy(client, "is damaged")
    own_home.stop()
    assert path.read_bytes() == DAMAGE[how](sound)
    if how == "pages":
        path.write_bytes(sound)
        assert ids(client.context("cart tax")) == [id_]


@pytest.mark.parametrize("how", ["pages", "emptied"])
def test_damage_under_a_running_daemon_is_noticed_before_the_next_write(own_home, repo, how):
    client, path = own_home.client(repo), own_home.path / "learnd.db"
    id_ = client.record(*TAX, as_is=True).id
    path.write_bytes(damaged := DAMAGE[how](path.read_bytes()))
    with refused("unavailable", "is damaged"):
        client.record(*LOCKOUT, as_is=True)
    assert_unhealthy(client, "is damaged")
    assert ids(client.context("cart tax")) == [id_]
    own_home.stop()
    assert path.read_bytes() == damaged
    assert TAX[1].encode() in (own_home.path / "learnd.db-wal").read_bytes()


def test_damage_that_no_call_meets_is_found_and_the_findings_can_be_exported(own_home, repo):
    client, path = own_home.client(repo), own_home.path / "learnd.db"
    id_ = client.record(*TAX, as_is=True).id
    own_home.stop()
    with contextlib.closing(apsw.Connection(str(path))) as db:
        db.execute("CREATE TABLE unread (x)")
        page = db.execute("SELECT rootpage FROM sqlite_schema WHERE name = 'unread'").get
    with path.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)
    wait_for(lambda: not client.status().healthy)
    with refused("unavailable", "is damaged"):
        client.record(*LOCKOUT, as_is=True)
    exported = client.export_events().lines
    own_home.stop()
    path.rename(own_home.path / "aside")
    client.import_events(exported)
    assert ids(client.context("cart tax")) == [id_] and client.status().healthy


def test_a_database_moved_away_takes_no_write_and_its_wal_spoils_no_other(own_home, repo):
    client, path = own_home.client(repo), own_home.path / "learnd.db"
    client.record(*TAX, as_is=True)
    path.rename(own_home.path / "aside")
    with refused("unavailable", "moved or deleted"):
        client.record(*LOCKOUT, as_is=True)
    assert_unhealthy(client, "moved or deleted")
    kill(own_home)
    assert not states(client) and client.status().healthy
    assert TAX[1].encode() in (own_home.path / "learnd.db-wal.orphaned").read_bytes()


def test_logs_rotate_and_the_wal_is_checkpointed(own_home, repo):
    own_home.path.mkdir()
    for name in ("daemon.log", "daemon.log.1", "daemon.log.2", "daemon.log.3"):
        (own_home.path / name).write_text(name.ljust(2 << 20))
    hurry = "import learnd_daemon.process.server as s; s.CHECKPOINT_EVERY = 0.2"
    with daemon(own_home, hurry):
        own_home.client(repo).record(*TAX, as_is=True)
        wait_for(lambda: (own_home.path / "learnd.db-wal").stat().st_size == 0)
        assert TAX[1].encode() in (own_home.path / "learnd.db").read_bytes()
    logs = [file.read_text().split()[0] for file in sorted(own_home.path.glob("daemon.log.*"))]
    assert logs == ["daemon.log", "daemon.log.1", "daemon.log.2"]
    assert (own_home.path / "daemon.log").stat().st_size < 10_000
