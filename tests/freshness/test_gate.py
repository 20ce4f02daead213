"""Never stale: whatever happens to a file, the next query knows."""

import mmap
import os
import shutil

import pytest

from learnd_daemon.evidence import signatures
from tests.conftest import FILES
from tests.support import Home, Repo, ids, settle, state, wait_for

CART = "src/pay/cart.py"
ORIGINAL = FILES[CART].encode()
EDITED = ORIGINAL.replace(b"20", b"25")


@pytest.fixture(scope="module", params=["", "watch = false"], ids=["watching", "polling"])
def client_of(request, tmp_path_factory):
    with Home(tmp_path_factory.mktemp("fresh") / "home", request.param) as home:
        yield home.client


def record(client, source=CART):
    return client.record("tax", "Totals include a fifth in tax.", [source], as_is=True).id


def test_back_to_back_writes_and_queries(client_of, repo):
    client = client_of(repo)
    finding = record(client)
    for _ in range(2_500):
        (repo.root / CART).write_bytes(EDITED)
        assert ids(client.context("tax")) == []
        (repo.root / CART).write_bytes(ORIGINAL)
        assert ids(client.context("tax")) == [finding]


def same_size_and_mtime(repo):
    before = (repo.root / CART).stat()
    (repo.root / CART).write_bytes(EDITED)
    os.utime(repo.root / CART, ns=(before.st_atime_ns, before.st_mtime_ns))


def rename_over(repo):
    repo.write({"new": EDITED})
    os.replace(repo.root / "new", repo.root / CART)


def hard_link(repo):
    os.link(repo.root / CART, repo.root.parent / "link")
    (repo.root.parent / "link").write_bytes(EDITED)


def swapped_parent(repo):
    os.rename(repo.root / "src", repo.root / "old")
    repo.write({CART: EDITED})


def swapped_root(repo):
    shutil.copytree(repo.root, repo.root.parent / "copy")
    (repo.root.parent / "copy" / CART).write_bytes(EDITED)
    os.rename(repo.root, repo.root.parent / "old")
    os.rename(repo.root.parent / "copy", repo.root)


def fifo(repo):
    (repo.root / CART).unlink()
    os.mkfifo(repo.root / CART)


def branch_switch(repo):
    repo.git("checkout", "-qb", "other")
    repo.write({CART: EDITED})
    repo.commit()
    repo.git("checkout", "-q", "main")
    repo.git("checkout", "-q", "other")


def link_to_an_equal_file_outside(repo):
    os.rename(repo.root / CART, repo.root.parent / "outside")
    os.symlink(repo.root.parent / "outside", repo.root / CART)


def parent_linked_outside(repo):
    os.rename(repo.root / "src", repo.root.parent / "outside")
    os.symlink(repo.root.parent / "outside", repo.root / "src")


def too_large(repo):
    os.truncate(repo.root / CART, 9 << 20)


@pytest.mark.parametrize(
    "change",
    [
        same_size_and_mtime,
        rename_over,
        hard_link,
        swapped_parent,
        swapped_root,
        fifo,
        branch_switch,
        link_to_an_equal_file_outside,
        parent_linked_outside,
        too_large,
    ],
)
def test_no_kind_of_change_is_missed(client_of, repo, change):
    client = client_of(repo)
    finding = record(client)
    assert ids(client.context("tax")) == [finding]
    change(repo)
    reply = client.context("tax", with_text=True)
    assert ids(reply) == []
    assert [(held.id, held.reason, held.sources[0].path) for held in reply.held] == [
        (finding, "stale", CART)
    ]
    assert "fifth" not in str(reply)


def test_every_write_through_mmap(client_of, repo):
    """Only the first store through a mapping sets the file's times."""
    client = client_of(repo)
    finding = record(client)
    with open(repo.root / CART, "r+b") as file, mmap.mmap(file.fileno(), 0) as memory:
        memory[:] = ORIGINAL
        wait_for(lambda: signatures.if_settled((repo.root / CART).stat()))
        for content, expected in [(ORIGINAL, [finding]), (EDITED, [])] * 2:
            memory[:] = content
            assert ids(client.context("tax")) == expected


def test_the_target_of_a_cited_link(client_of, repo):
    client = client_of(repo)
    os.symlink(CART, repo.root / "alias.py")
    finding = record(client, "alias.py")
    assert ids(client.context("tax")) == [finding]
    repo.write({CART: EDITED})
    assert ids(client.context("tax")) == []


def test_a_rival_that_holds_again_is_seen_at_once(client_of, repo):
    client = client_of(repo)
    first = record(client)
    client.record("tax", "Nothing is added.", ["README.md"], scope="src/pay", as_is=True)
    for _ in range(50):
        repo.write({"README.md": "changed"})
        assert state(client, first) == "current"
        repo.write({"README.md": FILES["README.md"]})
        assert ids(client.context("tax")) == []


def test_a_crlf_checkout_agrees_with_an_lf_one(home, client, repo, tmp_path):
    finding = record(client)
    windows = repo.clone(tmp_path / "windows", "-c", "core.autocrlf=true")
    assert b"\r\n" in (windows.root / CART).read_bytes()
    assert ids(home.client(windows).context("tax")) == [finding]


def test_an_edit_reaches_the_stream_with_no_query(client, repo):
    finding = record(client)
    repo.git("checkout", "-qb", "bare")
    repo.git("rm", "-qr", "src")
    repo.commit()
    repo.git("checkout", "-q", "main")
    stream = client.watch()
    assert not next(stream).changes

    def reaches(wanted):
        seen = (change for batch in stream for change in batch.changes)
        return next(change for change in seen if (change.id, change.state) == (finding, wanted))

    for _ in range(3):
        repo.write({CART: EDITED})
        assert reaches("stale").reason == f"{CART} changed"
        repo.write({CART: ORIGINAL})
        assert reaches("current").previous == "stale"
        repo.git("checkout", "-q", "bare")  # Deletes the folders, and with them the watches.
        assert "missing" in reaches("stale").reason
        repo.git("checkout", "-q", "main")
        reaches("current")


def test_only_cited_files_that_changed_are_rehashed(home, tmp_path):
    repo = Repo.create(tmp_path / "many", {f"f{number}.txt": str(number) for number in range(20)})
    client = home.client(repo)
    for number in range(10):
        client.record(f"t{number}", f"s{number}", [f"f{number}.txt"], as_is=True)
    settle(client)
    before = client.status().watcher.rehashes
    os.utime(repo.root / "f1.txt")
    repo.write({"f15.txt": "uncited", "new": "cited"})
    os.replace(repo.root / "new", repo.root / "f2.txt")
    wait_for(lambda: client.status().counts["stale"] == 1)
    assert client.status().watcher.rehashes == before + 1
