import hashlib
import os
import time

import pytest

from tests.conftest import FILES
from tests.support import ids, refused, wait_for

CART = "src/pay/cart.py"
DIGEST = "sha256:" + hashlib.sha256(FILES[CART].encode()).hexdigest()
TEXT = "tax", "Totals include a fifth in tax."


def test_a_finding_comes_back_whole(client):
    reply = client.record(
        *TEXT, [f"{CART}:4-5", "src/pay/refund.py"], category="DECISION", as_is=True
    )
    assert (reply.kind, reply.state) == ("recorded", "current")
    [finding] = client.context("how is tax added?").findings
    assert (finding.id, finding.topic, finding.statement) == (reply.id, *TEXT)
    assert finding.category == "decision"
    assert [(s.path, list(s.lines)) for s in finding.sources] == [
        (CART, [4, 5]),
        ("src/pay/refund.py", []),
    ]
    assert client.inspect(reply.id[:5].upper()).findings[0].scope == "/src/pay"


def test_recording_again_adds_nothing(client):
    first, again = (client.record(*TEXT, [CART], as_is=True) for _ in range(2))
    assert (again.id, again.kind) == (first.id, "confirmed")
    assert len(client.export_events().lines) == 1


@pytest.mark.parametrize(
    "proof",
    [
        {"digest": DIGEST},
        {"digest": DIGEST.upper()},
        {"quote": "def total(net):\r\n\treturn net * (100 + TAX)"},
        {"digest": "git:BLOB"},
    ],
)
def test_a_proof_holds_only_for_the_code_that_was_read(client, repo, proof):
    blob = repo.git("hash-object", CART)
    source = {"path": CART} | {name: value.replace("BLOB", blob) for name, value in proof.items()}
    assert client.record(*TEXT, [source]).state == "current"
    repo.write({CART: "def total(net):\n    return net\n"})
    with refused("source_changed"):
        client.record("other", "Something else.", [source], as_is=True)


def test_a_file_written_since_reading_began_needs_a_quote(client, repo):
    wait_for(lambda: time.time() > (repo.root / CART).stat().st_ctime + 0.02)
    began = time.time()
    assert client.record(*TEXT, [CART], read_since=began).state == "current"
    repo.write({CART: "TAX = 25\n"})
    os.utime(repo.root / CART, (0, 0))
    with refused("source_changed", "quote"):
        client.record("rate", "It is a quarter.", [CART], read_since=began)
    assert client.record(
        "rate", "It is a quarter.", [{"path": CART, "quote": "TAX = 25"}], read_since=began
    ).id


@pytest.mark.parametrize(
    ("code", "arguments"),
    [
        ("source_missing", {"sources": [CART, "src/nothing.py"]}),
        ("source_missing", {"sources": ["src"]}),
        ("source_missing", {"sources": ["pipe"]}),
        *(
            ("source_forbidden", {"sources": [path]})
            for path in ("../outside.py", "OUTSIDE", "out.py")
        ),
        *(("source_forbidden", {"sources": [path]}) for path in (".git/config", ".env", "env.py")),
        *(("source_forbidden", {"sources": [path]}) for path in ("build/made.py", "made/made.py")),
        ("secret_detected", {"statement": "It uses ghp_" + "a1B2" * 9}),
        ("secret_detected", {"topic": "ghp_" + "a1B2\u200b" * 9}),
        ("limit_exceeded", {"topic": "t" * 121}),
        ("limit_exceeded", {"statement": "s" * 2001}),
        ("limit_exceeded", {"statement": "s" * 5_000_000}),
        ("limit_exceeded", {"sources": [CART] * 17}),
        ("limit_exceeded", {"sources": ["huge.txt"]}),
        ("invalid_argument", {"statement": " \u200b\n"}),
        ("invalid_argument", {"sources": []}),
        ("invalid_argument", {"sources": [f"{CART}:90-99"]}),
        ("invalid_argument", {"category": "rule"}),
        ("invalid_argument", {"as_is": False}),
        ("not_found", {"replaces_id": "feed"}),
        ("not_found", {"contradicts_id": "feed"}),
    ],
)
def test_a_refusal_stores_nothing(client, repo, tmp_path, code, arguments):
    repo.write({".env": "A=1", "build/made.py": "", "../outside.py": "", "huge.txt": ""})
    os.truncate(repo.root / "huge.txt", (8 << 20) + 1)
    os.mkfifo(repo.root / "pipe")
    for link, target in {"out.py": "../outside.py", "env.py": ".env", "made": "build"}.items():
        os.symlink(target, repo.root / link)
    call = {"topic": TEXT[0], "statement": TEXT[1], "sources": [CART], "as_is": True} | arguments
    call["sources"] = [
        path.replace("OUTSIDE", str(tmp_path / "outside.py")) for path in call["sources"]
    ]
    with refused(code):
        client.record(**call)
    assert not client.export_events().lines


def test_input_at_the_limits_is_taken(client, repo):
    repo.write({f"f{number}": b"x" * (8 << 20 if number == 0 else 1) for number in range(16)})
    reply = client.record(
        "é" * 120, "語" * 2000, [f"f{number}" for number in range(16)], as_is=True
    )
    assert ids(client.context()) == [reply.id]


@pytest.mark.parametrize(
    "typed",
    [
        "ROOT/src/pay/cart.py",
        "./cart.py",
        "cart.py",
        "/src/pay/cart.py",
        "src\\pay\\cart.py",
        "../pay//cart.py",
        " src/pay/cart.py ",
        "LINK/src/pay/cart.py",
    ],
)
def test_paths_as_people_type_them(client, repo, tmp_path, typed):
    os.symlink(repo.root, tmp_path / "link")
    typed = typed.replace("ROOT", str(repo.root)).replace("LINK", str(tmp_path / "link"))
    clean = client.record(*TEXT, [CART], as_is=True).id
    inside = client.at("src/pay")
    assert inside.record(*TEXT, [typed], as_is=True).id == clean
    assert ids(inside.context(paths=[typed])) == [clean]


@pytest.mark.parametrize(
    "name", ["my docs/año nuevo.txt", "a:10", "[id]/*.txt", ":odd", "x::y", "cafe\u0301.txt"]
)
def test_odd_file_names(client, repo, name):
    repo.write({name: "text"})
    reply = client.record(*TEXT, [name.replace("e\u0301", "é")], as_is=True)
    assert client.inspect(reply.id).findings[0].sources[0].path == name


def test_a_path_that_could_mean_two_files_names_both(client, repo):
    repo.write({"src/README.md": "inner"})
    with refused("invalid_argument", "/src/README.md.*/README.md"):
        client.at("src").record(*TEXT, ["README.md"], as_is=True)
    for typed, meant in {"./README.md": "src/README.md", "/README.md": "README.md"}.items():
        reply = client.at("src").record(*TEXT, [typed], as_is=True)
        assert client.inspect(reply.id).findings[0].sources[0].path == meant


def test_a_file_is_refused_once_git_ignores_it(client, repo):
    repo.write({".gitignore": "cart.py\n"})
    assert client.record(*TEXT, [CART], as_is=True).state == "current"  # Still tracked.
    repo.git("rm", "-q", "--cached", CART)
    with refused("source_forbidden", "ignored"):
        client.record("other", "Something else.", [CART], as_is=True)


@pytest.mark.parametrize(
    ("narrowing", "symbol", "lines"),
    [
        ("::total:4-5", "total", [4, 5]),
        (":total", "total", [4, 5]),
        (":5:12", "", [5, 5]),
        ("#L1-L2", "", [1, 2]),
    ],
)
def test_sources_as_tools_print_them(client, narrowing, symbol, lines):
    client.record(*TEXT, [CART + narrowing], as_is=True)
    [source] = client.context().findings[0].sources
    assert (source.path, source.symbol, list(source.lines)) == (CART, symbol, lines)


def test_topics_that_differ_in_a_small_word_are_different_subjects(client):
    client.record("sign in", "It uses OAuth.", [CART], as_is=True)
    assert (
        client.record("sign up", "An invitation is needed.", [CART], as_is=True).state == "current"
    )


def test_a_route_can_follow_the_path(client, repo):
    repo.write({"app.js": "app.get('/api/users', (req, res) => res.send(1));\n"})
    assert client.record(*TEXT, ["app.js::GET /api/users"], as_is=True).state == "current"
