"""`learnd hub` and `learnd team` as people type them; TLS, limits, health and metrics."""

import http.client
import re
import shutil
import subprocess

import grpc
import psutil
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from learnd.cli import team
from learnd_daemon.model import events, secrets
from learnd_daemon.model.errors import Refusal
from learnd_daemon.team import protocol
from learnd_daemon.team.hub import postgres, server
from learnd_daemon.team.hub.__main__ import open_storage
from learnd_daemon.team.hub.allowance import Allowance
from learnd_daemon.team.sync import remote
from tests.support import LEARND, PROJECT, refused, wait_for
from tests.team.hubs import Hub, PostgresDatabase, SqliteDatabase, record

TOKEN = "learnd_" + "a" * 64


def test_from_nothing_to_a_team_and_out_again(own_home, repo, stack):
    run = own_home.run
    assert "no hub database" in run(repo, "hub", "members", code=1).stderr
    database = SqliteDatabase(own_home.path)
    del database.env["LEARND_HUB_DATABASE"]
    hub = stack.enter_context(Hub(database))
    invitation = run(repo, "hub", "invite", "Acme/Shop", "José").stdout
    assert "josé" in run(repo, "hub", "members").stdout
    run(repo, "record", "--topic", "Tax", "--statement", "It is a fifth", "src/pay/cart.py")

    joined = run(repo, "team", "join", f"http://{hub.address}/", input=invitation).stdout
    assert "Joined acme/shop as josé" in joined
    assert "Kept 1 earlier finding" in joined
    [token] = protocol.TOKEN.findall(invitation)
    env = {"LEARND_TOKEN": f"'{token}'\r\n"}
    assert own_home.json(repo, "team", "join", hub.address, "--share-existing", env=env)["shared"]
    assert "Pulled 1 of 1 event" in run(repo, "team", "sync").stdout
    assert own_home.json(repo, "team", "status")["sync"]["state"] == "connected"
    assert [check.fix for check in team.checks(own_home.client(repo))] == [""]
    assert "Left acme/shop" in run(repo, "team", "leave").stdout
    assert "local" in run(repo, "team", "status").stdout
    assert token.encode() not in own_home.stored()
    with pytest.raises(Refusal, match="learnd token"):
        secrets.refuse_secrets(token, "statement")

    listening = [c for c in psutil.Process(hub.process.pid).net_connections() if not c.raddr]
    assert len(listening) == 1, "metrics are off by default"
    busy = run(repo, "hub", "serve", "--listen", hub.address, code=1)
    assert "in use" in busy.stderr
    hub.process.terminate()
    assert hub.process.wait(30) == 0


def test_a_failed_join_changes_nothing(hub, people):
    [alice] = people([hub], "alice", join=False)
    with refused("not_author", "does not know this token"):
        alice.client.join_team(hub.address, TOKEN)
    with refused("invalid_argument", "not one whole token"):
        alice.client.join_team(hub.address, alice.token[:30])
    with refused("invalid_argument", "no certificate"):
        alice.client.join_team(hub.address, alice.token, ca=b"\xff not PEM")
    with refused("unavailable", "does not use TLS"):
        alice.client.join_team(hub.address, alice.token, tls=True)
    assert not alice.client.team_status().HasField("sync")


@pytest.mark.parametrize(
    ("typed", "meant", "tls"),
    [
        (" LocalHost:9 ", "localhost:9", False),
        ("127.0.0.1", "127.0.0.1:7433", False),
        ("[::1]:9", "[::1]:9", False),
        ("grpcs://localhost:9/", "localhost:9", True),
        ("https://hub.invalid", "hub.invalid:443", True),
        ("http://hub.invalid:9", "hub.invalid:9", True),
        ("localhost.invalid:9", "localhost.invalid:9", True),
        ("0.0.0.0:9", "0.0.0.0:9", True),
        ("[::]:9", "[::]:9", True),
    ],
)
def test_both_ends_insist_on_tls_off_loopback(typed, meant, tls):
    """Neither function opens a socket."""
    access = remote.access(typed, TOKEN, tls=False, ca=b"")
    assert (access.hub, access.tls) == (meant, tls)
    if tls:
        with pytest.raises(Refusal, match="--tls-cert"):
            server.credentials(protocol.address(typed), "", "")
    else:
        assert server.credentials(protocol.address(typed), "", "") is None


@pytest.mark.parametrize("typed", ["", ":9", "a:99999", "unix:/x", "a b:9", "u:p@a:9", TOKEN])
def test_a_malformed_address_is_refused_and_not_repeated(typed):
    with pytest.raises(
        Refusal, match=r"^invalid_argument: An address is HOST:PORT, such as [\d.:]+$"
    ):
        protocol.address(typed)


def certificate(folder, name, *options):
    paths = folder / f"{name}.crt", folder / f"{name}.key"
    command = f"openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN={name}".split()
    subprocess.run(
        [*command, "-out", paths[0], "-keyout", paths[1], *options], check=True, capture_output=True
    )
    return paths


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")
def test_tls_with_a_private_ca(tmp_path, stack, people):
    ca, ca_key = certificate(tmp_path, "ca")
    stranger, _ = certificate(tmp_path, "stranger")
    signed = "-CA", ca, "-CAkey", ca_key, "-addext", "subjectAltName=IP:127.0.0.1"
    cert, key = certificate(tmp_path, "hub", *signed)
    with pytest.raises(Refusal, match="not a certificate and its key"):
        server.credentials(protocol.address("localhost"), cert, ca_key)
    database = SqliteDatabase(tmp_path / "hub")
    hub = stack.enter_context(Hub(database, "--tls-cert", cert, "--tls-key", key))
    alice, bob = people([hub], "alice", "bob", join=False)
    by_name = hub.address.replace("127.0.0.1", "localhost")
    for address, options, cause in [
        (hub.address, {}, "needs --tls or --ca"),
        (hub.address, {"tls": True}, "not trusted"),
        (hub.address, {"ca": stranger.read_bytes()}, "not trusted"),
        (by_name, {"ca": ca.read_bytes()}, "for another name"),
    ]:
        with refused("unavailable", cause):
            alice.client.join_team(address, alice.token, **options)
    alice.home.run(alice.repo, "team", "join", alice.network.address, "--ca", ca, input=alice.token)
    bob.join(ca=b"\xef\xbb\xbf" + ca.read_bytes().replace(b"\n", b"\r\n"))
    bob.wait_for(alice.record("Sent in private"), "current")
    assert b"in private" not in alice.network.traffic
    assert alice.token.encode() not in alice.network.traffic


def test_the_allowance_refills_at_its_rate_up_to_a_burst():
    now = 0
    allowance = Allowance(10, lambda: now)
    now = 1_000
    allowance.spend(130)
    now += 3
    with pytest.raises(Refusal, match="10 events a second"):
        allowance.spend(1)
    now += 0.1
    allowance.spend(1)


def test_a_daemon_over_the_rate_waits_and_loses_nothing(tmp_path, stack, people, peer):
    hub = stack.enter_context(Hub(SqliteDatabase(tmp_path / "hub"), "--rate", 20))
    alice, bob = people([hub], "alice", "bob")
    flood = peer(hub, alice.token)
    flood.push(*[b"{}"] * 240)
    with pytest.raises(grpc.RpcError, match=r"limit_exceeded: .* 20 events a second"):
        flood.push(b"{}")
    assert peer(hub, bob.token).push(record("bob", "Others go on")) == {}
    alice.client.import_events([events.encode(record("alice", "Delayed")).decode()])
    assert alice.sync().pulled == 2


def get(address, path):
    connection = http.client.HTTPConnection(address, timeout=30)
    connection.request("GET", path)
    with connection.getresponse() as response:
        return response.status, response.read().decode()


def test_health_and_metrics_follow_the_database(cluster, tmp_path, stack, people, peer):
    database = PostgresDatabase(cluster, tmp_path / "hub")
    url = database.url.replace("hub@", "hub:s3cret-word@")
    hubs = [
        stack.enter_context(Hub(database, "--metrics", "127.0.0.1:0", "--database", url))
        for _ in range(2)
    ]
    alice, bob = people(hubs, "alice", "bob")
    port = hubs[0].started["metrics"]
    check = health_pb2_grpc.HealthStub(peer(hubs[0], "").channel).Check

    def health():
        return check(health_pb2.HealthCheckRequest()).status, get(port, "/healthz")[0]

    bob.wait_for(alice.record("Counted"), "current")
    assert health() == (health_pb2.HealthCheckResponse.SERVING, 200)
    wait_for(lambda: 'pushed_events_total{outcome="added"} 1.0' in get(port, "/metrics")[1])
    assert "learnd_hub_healthy 1.0" in get(port, "/metrics")[1]
    assert get(port, "/healthz")[1] == "200 OK"
    cluster.stop()
    try:
        id_ = alice.record("Made during the outage", "README.md")
        wait_for(lambda: health() == (health_pb2.HealthCheckResponse.NOT_SERVING, 503))
        wait_for(lambda: "cannot use its database" in alice.client.status().sync.problem)
    finally:
        cluster.start()
    wait_for(lambda: health()[1] == 200)
    bob.wait_for(id_, "current")
    assert "s3cret" not in hubs[0].log.read_text() + str(
        psutil.Process(hubs[0].process.pid).cmdline()
    )


@pytest.mark.parametrize("password", ["s3cret%zz", "x@s3cret", "s3cret/x"])
def test_a_malformed_database_url_is_refused_without_its_password(password):
    with pytest.raises(Refusal, match="percent-encoded") as caught:
        postgres.parse(f"postgresql://hub:{password}@127.0.0.1/hub")
    assert "s3cret" not in str(caught.value)


@pytest.mark.parametrize(("scheme", "cause"), [("postgres", "does not exist"), ("mysql", "URL or")])
def test_an_unusable_database_is_refused_without_its_password(cluster, scheme, cause):
    with pytest.raises(Refusal, match=cause) as caught:
        open_storage(f"{scheme}://hub:s3cret@127.0.0.1:{cluster.port}/missing", create=True)
    assert "s3cret" not in str(caught.value)


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")
def test_the_manuals_database_url_works(cluster, tmp_path):
    ca, ca_key = certificate(tmp_path, "ca")
    signed = "-CA", ca, "-CAkey", ca_key, "-addext", "subjectAltName=IP:127.0.0.1"
    cluster.use_tls(*certificate(tmp_path, "db", *signed))
    [query] = re.findall(r"postgresql://\S+(\?\S+)", (PROJECT / "docs/hub.md").read_text())
    database = PostgresDatabase(cluster, tmp_path / "hub")
    url = database.url + query.replace("/etc/learnd/db-ca.crt", str(ca))
    database.env |= {"LEARND_HUB_DATABASE": url, "HOME": str(tmp_path)}
    assert "verify-full" in url
    assert database.run("invite", "shop", "alice")["token"]
    database.env["LEARND_HUB_DATABASE"] = url.partition("&")[0]
    assert "sslrootcert=" in database.run("members", code=1)["message"]


def test_a_backup_is_private_and_overwrites_nothing(hub, tmp_path):
    hub.database.run("backup", tmp_path / "copy")
    assert [(p.name, p.stat().st_mode & 0o777) for p in tmp_path.iterdir()] == [("copy", 0o600)]
    assert hub.database.run("backup", tmp_path / "copy", code=1)["code"] == "invalid_argument"


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_systemd_accepts_the_unit(tmp_path):
    text = (PROJECT / "systemd/learnd-hub.service").read_text()
    unit = tmp_path / "learnd-hub.service"
    unit.write_text(text.replace("/opt/learnd/bin/learnd", LEARND))
    command = ["systemd-analyze", "verify", "--recursive-errors=no", unit]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
