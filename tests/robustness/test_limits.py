"""Input at ten times each limit, under a memory cap: a clear refusal, and the daemon goes on."""

import contextlib
import json
import socket
import subprocess

import pytest

from learnd_daemon.model import limits
from learnd_proto.home import HOOK_SOCKET, socket_path
from tests.robustness.harness import CART, TAX, assert_no_failures, daemon, linux_only, python
from tests.support import Home, ids, refused

pytestmark = linux_only

MESSAGE_BYTES = 4 << 20
HOOK_LINE_BYTES = 1 << 20


def capped(mib):
    return f"import resource; resource.setrlimit(resource.RLIMIT_DATA, ({mib} << 20,) * 2)"


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    # The cap counts each thread's stack, and gRPC starts up to 16 threads.
    with Home(tmp_path_factory.mktemp("home")) as own, daemon(own, capped(640)) as process:
        yield own
        assert process.poll() is None
        assert_no_failures(own)


@pytest.fixture
def client(client):
    client.timeout = 20  # A slow refusal becomes `unavailable`.
    id_ = client.record(*TAX, as_is=True).id
    yield client
    assert ids(client.inspect()) == ids(client.context("cart tax")) == [id_]


def ten(limit, unit="a"):
    return unit * (10 * limit // len(unit))


RECORDS = {
    "topic": {"topic": ten(limits.TOPIC_CHARS)},
    "statement": {"statement": ten(limits.STATEMENT_CHARS, "word ")},
    "sources": {"sources": [CART] * 10 * limits.SOURCES},
    "citations": {"citations": [{"pull": 1}] * 10 * limits.CITATIONS},
    "path": {"sources": [ten(limits.PATH_CHARS, "a/")]},
    "scope": {"scope": ten(limits.PATH_CHARS, "/a")},
    "symbol": {"sources": [{"path": CART, "symbol": ten(limits.SYMBOL_CHARS)}]},
    "quote": {"sources": [{"path": CART, "quote": ten(limits.QUOTE_CHARS)}]},
    "file": {"sources": ["huge.py::name"]},
    "message": {"statement": ten(MESSAGE_BYTES)},
}


@pytest.mark.parametrize("what", RECORDS)
def test_a_record(client, repo, what):
    with (repo.root / "huge.py").open("wb") as file:
        file.truncate(10 * limits.FILE_BYTES)
    with refused("limit_exceeded") as caught:
        fields = {"topic": "t", "statement": "s", "sources": [CART]} | RECORDS[what]
        client.record(**fields, as_is=True)
    assert len(caught.value.message) < 400


def test_a_query(client, repo):
    for call in (lambda paths: client.context(paths=paths), client.impact):
        with refused("limit_exceeded", "10,000 paths"):
            call([CART] * 10 * limits.QUERY_PATHS)
    with refused("limit_exceeded", "cwd"):
        client.at(ten(4 * limits.PATH_CHARS, "a/")).context()
    # These two are cut to the limit.
    assert client.context(
        ten(limits.INTENT_CHARS, "tax "), max_tokens=10 * limits.MAX_TOKENS
    ).findings


def test_a_cited_file_that_grows(client, repo):
    original = (repo.root / CART).read_bytes()
    with (repo.root / CART).open("ab") as file:
        file.truncate(100 * limits.FILE_BYTES)
    (held,) = client.status().held
    assert "larger than 8 MiB" in client.inspect(held.id).findings[0].reason
    repo.write({CART: original})


def test_an_import(home, client, repo, tmp_path):
    (bad,) = client.import_events([ten(limits.EVENT_BYTES, "[")]).bad_lines
    assert bad.code == "limit_exceeded"
    with (tmp_path / "one line").open("wb") as file:
        file.truncate(600 << 20)
    command = [*python("learnd", capped(512)), "import", tmp_path / "one line", "--json"]
    done = subprocess.run(command, cwd=repo, env=home.env, capture_output=True)
    assert [bad["code"] for bad in json.loads(done.stdout)["bad_lines"]] == ["limit_exceeded"]


def test_a_hook(home, client, repo):
    with socket.socket(socket.AF_UNIX) as connection, contextlib.suppress(ConnectionError):
        connection.connect(socket_path(str(home.path), HOOK_SOCKET))
        connection.sendall(ten(HOOK_LINE_BYTES).encode())
        assert connection.recv(1) == b""
    event = {"hook_event_name": "UserPromptSubmit", "prompt": ten(HOOK_LINE_BYTES, "tax ")}
    done = subprocess.run(
        [*python("learnd", capped(128)), "hook", "claude"],
        input=json.dumps(event).encode(),
        cwd=repo,
        env=home.env,
        capture_output=True,
    )
    assert (done.returncode, done.stderr) == (0, b"")
