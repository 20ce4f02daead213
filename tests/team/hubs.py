"""Real hubs and databases on loopback, and a member that speaks to a hub with no daemon."""

import asyncio
import contextlib
import itertools
import json
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import grpc

from learnd_daemon.model import authoring, events, retracting
from learnd_daemon.team.hub import members
from learnd_daemon.team.hub.__main__ import open_storage
from learnd_proto.v1 import hub_pb2
from learnd_proto.v1.hub_pb2_grpc import HubStub
from tests.support import LEARND, wait_for


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Database:
    """A hub's database, and the operator's commands on it."""

    def __init__(self, url, folder):
        self.url = url
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.env = os.environ | {"LEARND_HUB_DATABASE": url, "LEARND_HOME": str(self.folder)}

    def run(self, *args, code=0):
        command = [LEARND, "hub", *map(str, args), "--json"]
        done = subprocess.run(command, env=self.env, capture_output=True, text=True)
        assert done.returncode == code, done.stdout + done.stderr
        return json.loads(done.stdout)

    def transact(self, work):
        """In this process, which saves starting one."""

        async def run():
            storage = open_storage(self.url, create=True)
            try:
                return await storage.run(work)
            finally:
                await storage.close()

        return asyncio.run(run())

    def invite(self, workspace, *names):
        return self.transact(lambda tx: [members.invite(tx, workspace, name) for name in names])


class SqliteDatabase(Database):
    def __init__(self, folder):
        super().__init__(str(Path(folder, "hub.db")), folder)

    def stored(self):
        """Every byte on disk, the WAL's too."""
        return b"".join(path.read_bytes() for path in self.folder.glob("hub.db*"))

    def back_up(self):
        self.run("backup", self.folder / "backup")

    def restore(self):
        for path in self.folder.glob("hub.db*"):
            path.unlink()
        shutil.copyfile(self.folder / "backup", self.url)


class PostgresDatabase(Database):
    _numbers = itertools.count()

    def __init__(self, cluster, folder):
        self._cluster = cluster
        self._name = f"hub{next(self._numbers)}"
        cluster.client("createdb", self._name)
        super().__init__(f"postgresql://hub@127.0.0.1:{cluster.port}/{self._name}", folder)

    def stored(self):
        """Every row, with bytes as they are."""
        return self._cluster.client("pg_dump", self._name, PGOPTIONS="-c bytea_output=escape")

    def back_up(self):
        self._cluster.client("pg_dump", "-Fc", "-f", self.folder / "backup", self._name)

    def restore(self):
        options = "--clean", "--single-transaction", "-d", self._name
        self._cluster.client("pg_restore", *options, self.folder / "backup")


class Cluster:
    """A throwaway PostgreSQL server."""

    MISSING = "PostgreSQL's server is not installed (on Debian: apt install postgresql)"

    @staticmethod
    def binaries():
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        initdb = shutil.which("initdb") or next(reversed(debian), None)
        return initdb and Path(initdb).resolve().parent

    def __enter__(self):
        self.port = free_port()
        # Not pytest's folder, which the server's user could not enter.
        self._folder = tempfile.mkdtemp(prefix="learnd-postgres-")
        self._user = "nobody" if os.getuid() == 0 else None  # It refuses to run as root.
        if self._user:
            shutil.chown(self._folder, self._user)
        self._server("initdb", "--no-sync", "-U", "hub", "-A", "trust", "-E", "UTF8", "--no-locale")
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k ''"
        self._server("pg_ctl", "start", "-w", "-l", "log", "-o", options)

    def stop(self):
        self._server("pg_ctl", "stop", "-w", "-m", "immediate")

    def use_tls(self, certificate, key):
        """Connections without it go on working."""
        data = Path(self._folder, "data")
        for source, name in ((certificate, "server.crt"), (key, "server.key")):
            shutil.copyfile(source, data / name)
            (data / name).chmod(0o600)
            shutil.chown(data / name, self._user or os.getuid())
        (data / "postgresql.auto.conf").write_text("ssl = on\n")
        self._server("pg_ctl", "reload")
        wait_for(lambda: self.client("psql", "-Atc", "SHOW ssl", "postgres") == b"on\n")

    def client(self, program, *args, **env):
        where = {"PGHOST": "127.0.0.1", "PGPORT": str(self.port), "PGUSER": "hub"}
        return subprocess.check_output([self.binaries() / program, *args], env=where | env)

    def _server(self, program, *args):
        command = [self.binaries() / program, "-D", "data", *args]
        subprocess.check_output(command, cwd=self._folder, user=self._user, env={})


class Hub:
    """`learnd hub serve`. It keeps its port when it is started again."""

    _numbers = itertools.count()

    def __init__(self, database, *options):
        self.database = database
        self.address = "127.0.0.1:0"
        self.log = database.folder / f"hub-{next(self._numbers)}.log"
        self._options = options

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        command = [LEARND, "hub", "serve", "--listen", self.address, *map(str, self._options)]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(command, env=self.database.env, stderr=log)
        self.started = json.loads(wait_for(self._started, 60))
        self.address = self.started["listen"]

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _started(self):
        text = self.log.read_text()
        assert self.process.poll() is None, text
        return next((line for line in text.split("\n")[:-1] if "hub_started" in line), None)


class Peer:
    """A member's client that sends whatever it is given."""

    def __init__(self, address, token):
        self.channel = grpc.insecure_channel(address, [("grpc.use_local_subchannel_pool", 1)])
        self.stub = HubStub(self.channel)
        self.metadata = (("authorization", f"Bearer {token}"),)

    def push(self, *items):
        """Events, bytes or entries. Gives each rejection's code, by index."""
        request = hub_pb2.PushRequest(entries=map(entry, items))
        reply = self.stub.Push(request, metadata=self.metadata, timeout=60)
        return {rejection.index: rejection.code for rejection in reply.rejections}

    def stream(self, after=None, timeout=60):
        request = hub_pb2.PullRequest(after=after, event_version=events.VERSION)
        return self.stub.Pull(request, metadata=self.metadata, timeout=timeout)

    def pages(self, after=None):
        """Up to the hub's last event."""
        with contextlib.ExitStack() as stack:
            stream = self.stream(after)
            stack.callback(stream.cancel)
            pages = [next(stream)]
            while pages[-1].cursor.sequence < pages[-1].head:
                pages.append(next(stream))
            return pages

    def entries(self):
        return [each for page in self.pages() for each in page.entries]

    def events(self):
        return [events.decode(each.event) for each in self.entries()]


def entry(item):
    if isinstance(item, hub_pb2.Entry):
        return item
    return hub_pb2.Entry(event=item if isinstance(item, bytes) else events.encode(item))


def record(author, statement, path="src/pay/cart.py", at=1):
    claim = authoring.claim(f"About {statement}"[:100], statement, "architecture", "/")
    sources = (events.Source(path, "sha256:" + "0" * 64),)
    return authoring.record(authoring.Actor(author, at), claim, sources)


def retraction(recorded, by_operator=False):
    return retracting.retraction(recorded, recorded.claim, 2, by_operator)


def newer(finding, author, **fields):
    """An event of a later version."""
    version, id_ = events.VERSION + 1, os.urandom(16).hex()
    common = {"version": version, "id": id_, "finding": finding, "author": author}
    return json.dumps(common | {"kind": "annotated"} | fields).encode()
