"""A cited search holds its finding when a matching line comes, changes or goes, and only then."""

import mmap
import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from learnd_daemon.evidence import signatures
from tests import search_trials
from tests.conftest import FILES
from tests.robustness.harness import daemon
from tests.support import Home, Repo, ids, refused, settle, wait_for

CART, CALL = "src/pay/cart.py", "total(net)"
# Signatures count after a few ticks of the clock, so that these tests rely on them too.
TRUSTING = """
from learnd_daemon.evidence import signatures
from learnd_daemon.model import limits
signatures.SETTLED_NS = signatures.FLUSHED_NS = 25_000_000
limits.SEARCH_FILES = 50
"""


@pytest.fixture(scope="module", params=["", "watch = false"], ids=["watching", "polling"])
def client_of(request, tmp_path_factory):
    with (
        Home(tmp_path_factory.mktemp("search") / "home", request.param) as home,
        daemon(home, TRUSTING),
    ):
        yield home.client


def record(client, path="src", text=CALL):
    source = {"path": path, "search": text}
    return client.record("totals", "Only the cart adds tax.", [source], as_is=True).id


def given(client):
    return ids(client.context("totals tax"))


def test_random_changes_against_git(tmp_path):
    counts = search_trials.run(tmp_path, 80, seed=1, preamble=TRUSTING)
    assert (counts["stale"], counts["wrongly held"]) == (0, 0)
    assert counts["due to be held"] > 20


@pytest.mark.parametrize(
    "files",
    [
        {"src/new/deep/route.py": f"{CALL}\n"},
        {CART: FILES[CART] + f"def {CALL}:\n"},
        {CART: FILES[CART].replace(f"{CALL}:", f"{CALL} -> int:")},
        {CART: ""},
        {CART: "", "src/pay/basket.py": FILES[CART]},
        {os.fsdecode(b"src/caf\xe9\n.py"): CALL},
        {"src/route.ps1": CALL.encode("utf-16")},
    ],
    ids=["new folder", "the same line twice", "changed", "gone", "moved", "odd name", "UTF-16"],
)
def test_what_holds_it(client_of, repo, files):
    client = client_of(repo)
    finding = record(client)
    assert given(client) == [finding]
    repo.write(files)
    assert [held.id for held in client.context("totals tax").held] == [finding]


def test_what_does_not_hold_it(client_of, repo, tmp_path):
    client = client_of(repo)
    finding = record(client)
    repo.write({CART: f"\ufeff\tdef {CALL}:  \r\n    return net\r\n", "elsewhere.py": CALL})
    repo.write({"src/build/made.py": CALL, "src/.env": CALL, "src/blob": f"\0{CALL}"})
    repo.write({"src/large.bin": bytes(9 << 20)})
    Repo.create(repo.root / "src/vendored", {"a.py": CALL})
    (repo.root / "src/link.py").symlink_to("../elsewhere.py")
    (repo.root / "src/loop").symlink_to("..")
    os.mkfifo(repo.root / "src/pipe")
    assert given(client) == [finding]


def test_no_match_is_evidence(client_of, repo):
    client = client_of(repo)
    finding = record(client, "src/auth")
    assert given(client) == [finding]
    shutil.rmtree(repo.root / "src/auth")
    assert not given(client) and "src/auth is missing" in client.status().held[0].reason
    (repo.root / "src/auth").symlink_to("../elsewhere")
    (repo.root / "elsewhere").mkdir()
    assert not given(client)
    (repo.root / "src/auth").unlink()
    (repo.root / "src/auth").mkdir()
    assert given(client) == [finding]


def test_searches_that_are_cited_while_the_folder_is_being_searched(client_of, repo):
    client = client_of(repo)

    def record_and_ask(number):
        source = {"path": "src", "search": f"fee{number}"}
        made = client.record(f"fee{number}", f"There is no fee{number}.", [source], as_is=True)
        return client.inspect(made.id).findings[0].state

    with ThreadPoolExecutor(4) as pool:
        assert "stale" not in list(pool.map(record_and_ask, range(12)))
    repo.write({"src/new.py": "fee7"})
    assert client.status().counts["stale"] == 1


def test_one_file_pins_a_version(client_of, repo):
    repo.write({"requirements.txt": "flask==3.0\nrequests==2.31\n"})
    client = client_of(repo)
    finding = record(client, "requirements.txt", "requests==")
    whole = client.record("packages", "Two are needed.", ["requirements.txt"], as_is=True).id
    repo.write({"requirements.txt": "attrs\nflask==3.1\nrequests==2.31\n"})
    assert given(client) == [finding] and whole not in ids(client.context("packages"))
    repo.write({"requirements.txt": "attrs\nflask==3.1\nrequests==2.32\n"})
    assert not given(client)


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({f"src/many/{number}": "" for number in range(50)}, "src has more than 50 files"),
        ({"src/many/lines": f"{CALL}\n" * 201}, "changed in src"),
        ({"src/many/huge": "x" * (9 << 20)}, "'src/many/huge', which is larger than 8 MiB"),
    ],
    ids=["files", "lines", "bytes"],
)
def test_a_search_that_outgrows_its_limits(client_of, repo, files, reason):
    client = client_of(repo)
    finding = record(client)
    repo.write(files)
    assert not given(client) and reason in client.status().held[0].reason
    with refused("limit_exceeded", "further down"):
        record(client)
    shutil.rmtree(repo.root / "src/many")
    assert given(client) == [finding]


def test_a_folder_outside_git(client_of, tmp_path):
    folder = Repo(tmp_path / "plain")
    folder.write(FILES)
    client = client_of(folder)
    client.add_checkout()
    finding = record(client, ".")
    assert given(client) == [finding]
    folder.write({"build/made.py": CALL})  # Without git, nothing is ignored.
    assert not given(client)


def test_a_worktree_whose_repository_is_not_here(client_of, tmp_path):
    folder = Repo(tmp_path / "container")
    folder.write(FILES | {".git": "gitdir: /not/mounted/here\n"})
    client = client_of(folder)
    client.add_checkout()
    finding = record(client)
    assert given(client) == [finding]
    folder.write({"src/new.py": CALL})
    assert not given(client)


def test_a_jujutsu_workspace_follows_its_ignore_rules(client_of, tmp_path):
    folder = Repo(tmp_path / "workspace")
    folder.write(FILES | {".jj/repo/store/git_target": "git", "build/made.py": CALL})
    folder.git("init", "-q", "--bare", ".jj/repo/store/git")
    client = client_of(folder)
    finding = record(client, ".")
    folder.write({"src/build/made.py": CALL, ".jj/notes": CALL})
    assert given(client) == [finding]
    with refused("source_forbidden", "ignored"):
        record(client, "build")
    folder.write({"src/new.py": CALL})
    assert not given(client)


def test_a_submodule_is_searched_only_when_named(client_of, repo, tmp_path):
    library = Repo.create(tmp_path / "library", {"a.py": CALL, ".gitignore": "*.gen\n"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", library.root, "src/lib")
    client = client_of(repo)
    outer = record(client)
    source = {"path": "src/lib", "search": CALL}
    inner = client.record("library", "One call.", [source], as_is=True).id
    repo.write({"src/lib/b.gen": CALL})
    assert ids(client.context("library")) == [inner]
    repo.write({"src/lib/b.py": CALL})
    assert ids(client.context("library")) == [] and given(client) == [outer]


def test_what_cannot_be_searched_is_refused(client_of, repo):
    repo.write({"build/made.py": CALL, "blob": b"\0", ".env": "A=1"})
    Repo.create(repo.root / "clone", {"a.py": CALL})
    (repo.root / "alias").symlink_to("src")
    client = client_of(repo)
    for path, code, why in [
        ("build", "source_forbidden", "ignored"),
        (".env", "source_forbidden", "credential"),
        ("clone", "source_forbidden", "another checkout"),
        ("alias", "source_forbidden", "link"),
        ("blob", "invalid_argument", "binary"),
        ("nowhere", "source_missing", "missing"),
    ]:
        with refused(code, why):
            record(client, path)


def test_an_export_of_the_findings_matches_no_search(home, client, repo):
    finding = record(client, ".")
    repo.write({"docs/findings.jsonl": home.run(repo, "export").stdout})
    assert CALL in (repo.root / "docs/findings.jsonl").read_text()
    assert given(client) == [finding]


def test_a_tracked_folder_that_became_a_link(client_of, repo):
    client = client_of(repo)
    finding = record(client)
    wait_for(lambda: time.time() > (repo.root / CART).stat().st_ctime + 0.05)
    assert given(client) == [finding]
    os.rename(repo.root / "src/pay", repo.root / "pay")
    (repo.root / "src/pay").symlink_to("../pay")
    assert not given(client)


def test_what_a_sparse_checkout_leaves_out_is_not_missing(client, repo):
    search = record(client)
    cart = client.record("cart", "It rounds down.", [CART], as_is=True).id
    login = client.record("login", "Three tries.", ["src/auth/login.py"], as_is=True).id
    repo.git("sparse-checkout", "set", "src/auth")
    (repo.root / "src/auth/login.py").unlink()
    assert {held.id: held.reason for held in client.status().held} == {
        search: "its search of src goes outside the sparse checkout",
        cart: f"{CART} is outside the sparse checkout",
        login: "src/auth/login.py is missing",
    }
    with refused("source_missing", "sparse"):
        record(client, "src", "TAX")
    repo.git("sparse-checkout", "disable")
    assert given(client) == [search]


def test_a_mapping_that_stays_open(client, repo):
    """Only the first store through it sets the file's times."""
    finding = record(client, "src", "TAX =")
    with open(repo.root / CART, "r+b") as file, mmap.mmap(file.fileno(), 0) as memory:
        memory[:8] = b"TAX = 20"
        wait_for(lambda: signatures.if_settled((repo.root / CART).stat()))
        assert given(client) == [finding]
        memory[:8] = b"TAX = 25"
        assert not given(client)


def test_the_watcher_finds_a_new_line_unasked(client, repo):
    finding = record(client, ".")
    (repo.root / "src/new/deep").mkdir(parents=True)
    (repo.root / "build/ignored").mkdir(parents=True)
    wait_for(lambda: client.status().watcher.watches == 6)
    settle(client)
    stream = client.watch()
    next(stream)
    repo.write({"src/new/deep/route.py": CALL})
    assert [(c.id, c.state) for c in next(stream).changes] == [(finding, "stale")]
    repo.write({".gitignore": "new/\n"})
    assert [(c.id, c.state) for c in next(stream).changes] == [(finding, "current")]
    stream.close()


def test_folders_that_nothing_cites_are_no_longer_watched(client, repo):
    search = record(client, "src")
    cart = client.record("cart", "It rounds down.", [CART], as_is=True).id
    wait_for(lambda: client.status().watcher.watches == 4)
    client.retract(search)
    wait_for(lambda: client.status().watcher.watches == 3)
    client.retract(cart)
    wait_for(lambda: client.status().watcher.watches == 0)
