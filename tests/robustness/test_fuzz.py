"""Seeded fuzzing of what learnd parses. Each input is taken or clearly refused.

LEARND_FUZZ_SEED picks other inputs.
"""

import contextlib
import json
import os
import random
import socket

import msgspec
import pytest

from learnd import Refusal
from learnd.hooks.events import CLIENTS, translate
from learnd_daemon.evidence.remotes import normalise
from learnd_daemon.model import events
from learnd_daemon.model.text import is_plain
from learnd_daemon.team.hub import log
from learnd_proto.home import HOOK_SOCKET, socket_path
from tests.robustness.harness import CART, LOGIN, TAX, assert_no_failures
from tests.robustness.history import every_kind
from tests.support import Home, ids
from tests.team.hubs import Hub, SqliteDatabase

PIECES = [
    *"/\\.:#@%*?[]{}()<>'\"`$&|;,-~= \t\n\r\0\x1b\x7fé\u0301\u202e\ufeff日😀٣²İ",
    *("..", "../", "//", "::", "~/", "--help", ":0", ":1-0", ":9999999999", "#L1", ":(glob)"),
    *(".git", "sha256:", "git:", "%00", "total", "src", "HEAD", "@{", "a" * 300, "9" * 5_000),
]
VALUES = [
    None,
    True,
    0,
    -1,
    2,
    1.5,
    2**31,
    2**63,
    10**30,
    "",
    [],
    {},
    [0, 0],
    [[]],
    ["x"],
    {"x": 1},
]


@pytest.fixture
def chance():
    return random.Random(os.environ.get("LEARND_FUZZ_SEED", "1"))


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    with Home(tmp_path_factory.mktemp("home")) as own:
        yield own


@pytest.fixture(autouse=True)
def _the_daemon_comes_through(client, home):
    pid = client.hello().pid
    yield
    assert_no_failures(home)
    assert client.hello().pid == pid and client.status().healthy


def mangled(chance, text):
    for _ in range(chance.randint(1, 3)):
        start = chance.choice([0, len(text), chance.randint(0, len(text))])
        text = (
            text[:start]
            + chance.choice(["", *PIECES])
            + text[start + chance.choice([0, 0, 1, 4]) :]
        )
    return text


def mutated(chance, value):
    """`value`, with one part of it changed."""
    if isinstance(value, dict | list) and value and chance.random() < 0.9:
        value = value.copy()
        key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
        if chance.random() < 0.1:
            del value[key]
        else:
            value[key] = mutated(chance, value[key])
        return value
    if isinstance(value, str) and chance.random() < 0.7:
        return mangled(chance, value)
    return chance.choice(VALUES)


def is_clear(message):
    return is_plain(message.replace("\t", " ")) and len(message) < 1_000


def taken(call, *args, **options):
    """Whether the call was carried out. If not, the refusal must be about its input."""
    try:
        call(*args, **options)
    except Refusal as refusal:
        assert refusal.code != "unavailable", (args, options, refusal)
        assert is_clear(refusal.message), (args, options, refusal)
        return False
    return True


def test_sources_and_paths(client, repo, chance):
    forms = [CART, f"{CART}::total", f"{CART}:1-4", f"/{CART}", str(repo.root / CART), "src/pay"]
    outcomes = set()
    for number in range(250):
        typed = mangled(chance, chance.choice(forms))
        proof = {chance.choice(["symbol", "digest", "quote"]): mangled(chance, "total")}
        for source in (typed, {"path": CART} | proof):
            outcomes.add(taken(client.record, f"t{number}", f"s{number}", [source], as_is=True))
        taken(client.context, typed, paths=[typed])
        taken(client.context, scope=typed)
        taken(client.impact, [typed])
        if number % 5 == 0:
            taken(client.impact, diff=mangled(chance, "HEAD..HEAD"))
            client.cwd = str(repo.root) + mangled(chance, "/src/pay").replace("..", "")
            taken(client.context)
            client.cwd = str(repo.root)
    assert outcomes == {True, False}
    assert {s.path for f in client.inspect(page_size=1_000).findings for s in f.sources} == {CART}


def test_ids_cursors_and_words(client, chance):
    id_ = client.record(*TAX, as_is=True).id
    for _ in range(200):
        typed = mangled(chance, chance.choice([id_, id_[:4], "1", "stale"]))
        taken(client.inspect, typed)
        taken(client.inspect, cursor=typed)
        taken(client.inspect, state=typed)
        taken(client.export_events, typed)
        taken(client.confirm, typed)
        assert not taken(client.resolve, typed, id_, chance.choice(["agree", typed]))
    assert ids(client.context("cart tax")) == [id_]


def test_remotes(client, repo, chance):
    forms = [
        "https://{}@example.invalid:8443/a/b.git",
        "{}@example.invalid:a/b",
        "ssh://{}@[::1]/a",
    ]
    for _ in range(2_000):
        password = mangled(chance, "hush") + "hush"
        assert "hush" not in normalise(forms[0].format(f"me:{password}"), "/")
        origin = normalise(mangled(chance, chance.choice(forms).format("me")), str(repo.root))
        assert is_plain(origin) or origin.startswith("/")
    workspace, config = client.status().checkout.workspace, (repo.root / ".git/config").read_bytes()
    for _ in range(40):
        url = mangled(chance, chance.choice([*forms, "../{}", "file:///{}"]).format("me"))
        value = url.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n").encode()
        value += chance.choice([b"", b"", b"\xff"])
        repo.write({".git/config": config + b'[remote "origin"]\nurl = "%b"\n' % value})
        if taken(client.context):
            checkout = client.status().checkout
            # A local origin is a path, which may have a tab in it.
            assert checkout.workspace == workspace and is_plain(checkout.origin.expandtabs()), url
            client.list_checkouts()
    repo.write({".git/config": config})


def test_hook_input(home, client, repo, chance):
    client.record(*TAX, as_is=True)
    common = {"session_id": "s", "cwd": str(repo.root), "hook_event_name": "PostToolUse"}
    forms = [
        common | {"hook_event_name": "UserPromptSubmit", "prompt": "how is cart tax added?"},
        common | {"tool_name": "Read", "tool_input": {"file_path": CART, "paths": [LOGIN]}},
        common
        | {"tool_name": "Bash", "tool_input": {"command": f"cd src && cat '../{CART}' *.py"}},
        common | {"tool_name": "apply_patch", "tool_input": {"patch": f"*** Update File: {CART}"}},
    ]

    def ask(line):
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(socket_path(str(home.path), HOOK_SOCKET))
            connection.sendall(line + b"\n")
            return connection.makefile().read()

    answers = []
    for number in range(600):
        event = mutated(chance, chance.choice(forms) | {"session_id": str(number)})
        if number % 60 == 0:
            typed = chance.choice([json.dumps(event), mangled(chance, json.dumps(event))])
            done = home.run(repo, "hook", chance.choice(CLIENTS), input=typed)
            assert not done.stderr and (not done.stdout or json.loads(done.stdout))
        try:
            request, _ = translate(chance.choice(CLIENTS), event)
        except (AttributeError, LookupError, TypeError, ValueError):  # The hook then says nothing.
            continue
        line = json.dumps(mutated(chance, request) if number % 3 == 0 else request)
        if str(repo.root) in line and ".." not in request["cwd"]:
            answers.append(ask(line.encode() if number % 20 else chance.randbytes(50)))
    assert "" in answers and any(TAX[1] in answer for answer in answers)


def test_tool_arguments(home, client, repo, chance):
    id_ = client.record(*TAX, as_is=True).id
    source = {"path": CART, "symbol": "total", "lines": [4, 5], "quote": "return net"}
    forms = {
        "get_context": {"user_intent": "tax", "paths": [CART], "node_path": "/", "max_tokens": 99},
        "record_learning": {"topic": "t", "statement": "s", "sources": [source], "agrees_id": id_},
        "review_learning": {"action": "confirm", "id": id_, "sources": [source]},
    }
    with home.adapter(repo) as adapter:
        for _ in range(300):
            tool = chance.choice(list(forms))
            if isinstance(arguments := mutated(chance, forms[tool]), dict):
                result = adapter.result(f"pathrule_{tool}", **arguments)
                assert result["structuredContent"].get("code") != "unavailable", arguments


def mutated_events(chance, lines, count):
    """Most are given their right id again, so that they get past that check to the others."""
    for _ in range(count):
        line = json.dumps(mutated(chance, json.loads(chance.choice(lines))))
        if chance.random() < 0.15:
            line = mangled(chance, line)
        with contextlib.suppress(msgspec.MsgspecError, ValueError, TypeError, AttributeError):
            line = events.encode(events.sealed(events.decode(line.encode()))).decode()
        yield line
    yield "[" * 100_000


def assert_all_can_be_shown(client):
    client.status(all=True)
    client.context("cart tax refund")
    for id_ in ids(client.inspect(page_size=1_000)):
        assert all(is_plain(f.topic + f.statement + f.author) for f in client.inspect(id_).findings)


def test_import_lines(client, repo, own_home, chance):
    every_kind(client, repo)
    reply = client.import_events(mutated_events(chance, client.export_events().lines, 1_500))
    assert reply.imported and reply.bad_lines
    assert all(bad.code != "unavailable" and is_clear(bad.message) for bad in reply.bad_lines)
    assert_all_can_be_shown(client)
    # What was taken can be read again, and means the same to another daemon.
    other = own_home.client(repo)
    assert not other.import_events(client.export_events().lines).bad_lines
    assert other.status().counts == client.status().counts


def test_pulled_events(home, client, repo, own_home, tmp_path, chance):
    with Hub(SqliteDatabase(tmp_path / "hub")) as hub:
        tokens = hub.database.invite("shop", "alice", "bob")
        author = own_home.client(repo)
        author.join_team(hub.address, tokens[0])
        made = every_kind(author, repo)
        author.sync_team()
        lines = mutated_events(chance, author.export_events().lines, 600)
        # Straight into the hub's database, past its own checks. A newer event can hold any bytes.
        bodies = [*map(str.encode, lines), b"\xff", b""]
        entries = [
            events.Newer(2, f"{n:032x}", "0" * 16, "x", body=b) for n, b in enumerate(bodies)
        ]
        hub.database.transact(lambda tx: log.Writer(tx, "shop").append(entries))
        author.leave_team(force=True)
        try:
            client.join_team(hub.address, tokens[1])
            sync = client.sync_team().sync
            assert sync.state == "connected" and sync.set_aside
            assert all(map(is_clear, sync.set_aside))
            assert_all_can_be_shown(client)
            assert set(made.values()) <= set(ids(client.inspect(state="all", page_size=1_000)))
        finally:
            client.leave_team(force=True)
