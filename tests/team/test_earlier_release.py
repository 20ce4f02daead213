"""Meeting an earlier release, and upgrading one that kept newer events without reading them."""

import contextlib
import json
from concurrent.futures import ThreadPoolExecutor

import apsw
import grpc
import psycopg
import pytest
from msgspec.structs import replace

from learnd import Refusal
from learnd_daemon.model import authoring, events
from learnd_daemon.store import schema
from learnd_daemon.team.hub import postgres, sqlite
from learnd_proto.v1 import hub_pb2, hub_pb2_grpc
from tests.team.hubs import Hub, PostgresDatabase, SqliteDatabase, record, retraction


def resealed(event, **fields):
    return events.sealed(replace(event, **fields))


def moved(original, author):
    like = record(author, original.claim.statement, "README.md")
    header = authoring.Actor(author, 2).on(like.finding)
    return events.sealed(
        events.Corrected(
            **header, claim=like.claim, sources=like.sources, replaces=original.finding
        )
    )


def confirmed(original, author, cue):
    header = authoring.Actor(author, 2).on(original.finding)
    return events.sealed(events.Confirmed(**header, sources=original.sources, cues=(cue,)))


def stub(event):
    return events.erased(events.Newer(2, event.id, event.finding, event.author, event.at))


def forged(event, **fields):
    """With a right id, but not what `sealed` would make."""
    event = replace(event, version=2, **fields)
    return replace(event, id=events.event_id(event))


GONE = record("alice", "Dugongs are gone")
KEPT = resealed(record("alice", "Kept"), cues=("Bilbies first",))
STUBBED = resealed(record("alice", "Stubbed"), commit="a" * 40)
HISTORY = [
    events.erased(GONE),
    moved(GONE, "bob"),
    retraction(GONE),
    KEPT,
    confirmed(KEPT, "bob", "Bilbies second"),
    stub(STUBBED),
    retraction(STUBBED),
    forged(retraction(KEPT), author="bob"),
    forged(record("bob", "Escapes", "../outside.py"), commit="a" * 40),
]


@contextlib.contextmanager
def format_1_hub(database):
    """Gives a function that runs SQL on it."""
    if isinstance(database, SqliteDatabase):
        with contextlib.closing(apsw.Connection(database.url)) as db:
            db.execute(sqlite.SCHEMA.migrations[0])
            db.pragma("application_id", sqlite.SCHEMA.application_id)
            db.pragma("user_version", 1)
            yield db.execute
    else:
        with psycopg.connect(database.url) as db:
            db.execute(postgres._MIGRATIONS[0])
            db.execute("CREATE TABLE learnd_format AS SELECT 1 AS format")
            yield lambda sql, values: db.execute(sql.replace("?", "%s"), values)


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_an_upgraded_hub_checks_indexes_and_erases_what_it_kept(request, kind, tmp_path, peer):
    database = SqliteDatabase(tmp_path)
    if kind == "postgres":
        database = PostgresDatabase(request.getfixturevalue("cluster"), tmp_path)
    with format_1_hub(database) as execute:
        execute("INSERT INTO workspaces VALUES ('shop', 'team', ?, ?)", (b"key", len(HISTORY)))
        for sequence, event in enumerate(HISTORY, 1):
            statement = events.statement_of(event) if event.version == 1 else ""
            receipt = b"receipt" * (isinstance(event, events.Retracted) and event.version == 1)
            row = sequence, b"stamp", event.id, event.finding, event.author, statement, receipt
            execute(
                "INSERT INTO events VALUES ('shop', ?, ?, ?, ?, ?, ?, ?, ?)",
                (*row, events.encode(event)),
            )
    with Hub(database) as hub:
        alice = peer(hub, *database.invite("shop", "alice"))
        pulled = alice.events()
        assert pulled[:7] == [HISTORY[0], events.erased(HISTORY[1]), *HISTORY[2:7]]
        assert all(map(events.is_stub, pulled[7:]))
        assert b"Dugongs" not in database.stored()
        assert alice.push(retraction(KEPT)) == {}
        assert b"Bilbies" not in database.stored()


def test_an_upgraded_daemon_checks_and_erases_what_it_kept(own_home, repo):
    client = own_home.client(repo)
    workspace = client.status().checkout.workspace
    own_home.stop()
    path = own_home.path / "learnd.db"
    path.rename(own_home.path / "registered")
    with contextlib.closing(apsw.Connection(str(path))) as db:
        db.execute(schema.SCHEMA.migrations[0])
        db.pragma("application_id", schema.SCHEMA.application_id)
        db.pragma("user_version", 1)
        db.execute("ATTACH ? AS registered", [str(own_home.path / "registered")])
        db.execute("INSERT INTO workspace_keys SELECT * FROM registered.workspace_keys")
        rows = [(workspace, event.id, events.encode(event)) for event in HISTORY]
        db.executemany("INSERT INTO events VALUES (NULL, ?, ?, ?)", rows)
    listed = {f.statement: list(f.cues) for f in client.inspect(state="all").findings}
    assert listed == {"": [], "Kept": ["Bilbies second"]}
    assert len(client.export_events().lines) == 6
    assert b"Dugongs" not in own_home.stored()


def test_an_upgraded_daemon_pulls_what_it_was_not_sent(hub, people, peer):
    alice, bob = people([hub], "alice", "bob")
    bob.home.stop()
    id_ = alice.record("Made while he had not upgraded")
    alice.sync()
    [page] = peer(hub, bob.token).pages()
    path = bob.home.path / "learnd.db"
    path.rename(joined := bob.home.path / "joined")
    with contextlib.closing(apsw.Connection(str(path))) as db:
        db.execute(schema.SCHEMA.migrations[0])
        db.pragma("application_id", schema.SCHEMA.application_id)
        db.pragma("user_version", 1)
        db.execute("ATTACH ? AS joined", [str(joined)])
        db.execute("INSERT INTO workspace_keys SELECT * FROM joined.workspace_keys")
        cursor = page.cursor.sequence, page.cursor.stamp
        copy = "INSERT INTO teams SELECT workspace, membership, ?, ?, origins, '' FROM joined.teams"
        db.execute(copy, cursor)
    bob.wait_for(id_, "current")


@pytest.mark.parametrize("version", range(events.VERSION))
def test_an_earlier_daemon_is_told_to_upgrade(hub, workspace, peer, version):
    alice = peer(hub, *hub.database.invite(workspace, "alice"))
    options = {"metadata": alice.metadata, "timeout": 60}
    with pytest.raises(grpc.RpcError, match=r"unavailable: .*Upgrade learnd"):
        alice.stub.Identify(hub_pb2.IdentifyRequest(event_version=version), **options)
    with pytest.raises(grpc.RpcError, match=r"unavailable: .*Upgrade learnd"):
        next(alice.stub.Pull(hub_pb2.PullRequest(event_version=version), **options))


class EarlierHub(hub_pb2_grpc.HubServicer):
    """Stands where a hub was, and reads only version 2."""

    def __init__(self):
        self.pushed = []

    def Pull(self, request, context):
        yield hub_pb2.Page(cursor=request.after, event_version=2)

    def Push(self, request, context):
        self.pushed += request.entries
        return hub_pb2.PushReply()


def test_an_earlier_hub_is_sent_nothing_and_the_outbox_waits(tmp_path, people):
    with Hub(SqliteDatabase(tmp_path)) as hub:
        [alice] = people([hub], "alice")
    earlier, server = EarlierHub(), grpc.server(ThreadPoolExecutor(2))
    hub_pb2_grpc.add_HubServicer_to_server(earlier, server)
    server.add_insecure_port(hub.address)
    server.start()
    try:
        alice.record("Made while the hub is behind")
        with pytest.raises(Refusal, match=r"earlier learnd.*upgrade"):
            alice.sync()
    finally:
        server.stop(None).wait()
    assert not earlier.pushed and alice.client.status().sync.waiting == 1


def test_an_export_has_an_earlier_release_hold_what_newer_events_bear_on(client):
    old, rival, apart = (
        client.record(topic, statement, [path], as_is=True).id
        for topic, statement, path in (
            ("tax", "It is twenty.", "src/pay/cart.py"),
            ("fee", "Refunds keep a fee.", "src/pay/refund.py"),
            ("login", "Three tries lock it.", "src/auth/login.py"),
        )
    )
    new = client.record("tax", "It is ten.", ["src/pay/cart.py:1-1"], as_is=True, replaces_id=old)
    client.resolve(new.id, rival, "contradict")
    lines = [json.loads(line) for line in client.export_events().lines]
    held = {line["finding"] for line in lines if line["version"] > 2}
    assert held == {old, new.id, rival} and apart not in held
    again = client.import_events(map(json.dumps, lines))
    assert (again.imported, again.known, again.bad_lines) == (0, 5, [])
    relabelled = json.dumps(lines[0] | {"kind": "upgrade"})
    assert len(client.import_events([relabelled]).bad_lines) == 1
