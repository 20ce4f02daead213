"""When watching fails or a checkout goes: no stale delivery, status says so, and it recovers."""

import os
import shutil
from pathlib import Path

import pytest

from tests.robustness.harness import (
    CART,
    LOCKOUT,
    LOGIN,
    TAX,
    UNPRIVILEGED,
    assert_no_failures,
    daemon,
    frozen,
    linux_only,
    logged,
)
from tests.support import Home, Repo, ids, refused, settle, wait_for


def assert_noticed_unasked(client, change, id_):
    """Only the watcher, or its stand-in, can tell a stream of a change."""
    stream = client.watch()
    next(stream)
    change()
    assert [(c.id, c.state) for c in next(stream).changes] == [(id_, "stale")]
    stream.close()


def kernel_watches(pid):
    infos = Path(f"/proc/{pid}/fdinfo").iterdir()
    return sum(_read(info).count("inotify wd:") for info in infos)


def _read(path):
    try:
        return path.read_text()
    except OSError:  # That descriptor has just been closed.
        return ""


@linux_only
def test_event_overflow(own_home, repo):
    queue = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    if queue > 1_000_000:
        pytest.skip("this system's event queue takes too long to fill")
    client = own_home.client(repo)
    tax, lockout = (client.record(*finding, as_is=True).id for finding in (TAX, LOCKOUT))
    settle(client)

    def flood_and_edit():
        with frozen(client.hello().pid):
            for number in range(queue + 10):  # Equal events in a row would be merged.
                os.utime(repo.root / ("README.md", ".gitignore")[number % 2])
            repo.write({CART: "changed while the queue was full\n"})

    assert_noticed_unasked(client, flood_and_edit, tax)
    assert not client.context("cart tax").findings
    assert "rescanned after overflow" in own_home.run(repo, "status").stdout
    assert_noticed_unasked(client, lambda: repo.write({LOGIN: "changed\n"}), lockout)


@pytest.mark.parametrize(("limit", "value"), [("watches", 1), ("instances", 0)])
def test_no_watches_left(own_home, repo, namespace, limit, value):
    namespace.limit(f"max_inotify_{limit}", value)
    client = own_home.client(repo)
    with daemon(own_home, prefix=namespace.prefix):
        tax, lockout = (client.record(*finding, as_is=True).id for finding in (TAX, LOCKOUT))
        settle(client)
        status = client.status()
        assert status.watcher.mode == "polling" and "limit reached" in status.problems[0]
        original = (repo.root / CART).read_text()
        repo.write({CART: "changed\n"})
        assert not client.context("cart tax").findings
        assert_noticed_unasked(client, lambda: repo.write({LOGIN: "changed\n"}), lockout)

        namespace.limit(f"max_inotify_{limit}", 100)
        wait_for(lambda: client.status().healthy)
        assert client.status().watcher.mode == "watching"
        repo.write({CART: original})
        assert_noticed_unasked(client, lambda: repo.write({CART: "changed\n"}), tax)


# An exception on watchdog's thread ends it.
FRAGILE = """
from learnd_daemon.watch.hints import Hints
touched = Hints.touched
Hints.touched = lambda self, path: 1 / 0 if path == "poison" else touched(self, path)
"""


def test_a_dead_watcher_thread(own_home, repo):
    client = own_home.client(repo)
    with daemon(own_home, FRAGILE):
        tax, lockout = (client.record(*finding, as_is=True).id for finding in (TAX, LOCKOUT))
        settle(client)
        (repo.root / "poison").mkdir()
        repo.write({CART: "changed\n"})
        assert tax not in ids(client.context("cart tax"))
        wait_for(lambda: client.status().watcher.reconciles["watcher died"])
        assert "rescanned after watcher died" in own_home.run(repo, "status").stdout
        assert_noticed_unasked(client, lambda: repo.write({LOGIN: "changed\n"}), lockout)


@linux_only
def test_a_deleted_checkout_is_dropped_and_its_findings_stay(own_home, repo, tmp_path):
    clone = repo.clone(tmp_path / "clone")
    client = own_home.client(clone)
    tax, pid = client.record(*TAX, as_is=True).id, client.hello().pid
    wait_for(lambda: kernel_watches(pid))
    shutil.rmtree(clone.root)
    for call in (client.context, client.status):
        with refused("not_a_checkout", "No such file"):
            call()
    wait_for(lambda: logged(own_home, "checkout_closed") and not kernel_watches(pid))
    assert not client.list_checkouts().checkouts

    repo.clone(clone.root)
    assert ids(client.context("cart tax")) == [tax]
    assert_noticed_unasked(client, lambda: clone.write({CART: "changed\n"}), tax)
    assert_no_failures(own_home)


def test_a_moved_checkout_is_followed_and_its_stand_in_is_not_taken_for_it(client, repo, tmp_path):
    tax = client.record(*TAX, as_is=True).id
    moved = Repo(repo.root.rename(tmp_path / "moved"))
    with refused("not_a_checkout", "No such file"):
        client.status()
    moved.clone(repo.root)
    repo.write({CART: "changed\n"})
    assert not client.context("cart tax").findings
    assert ids(client.at(moved).context("cart tax")) == [tax]
    assert client.at(moved).status().checkout.root == str(moved.root)
    assert_noticed_unasked(client.at(moved), lambda: moved.write({CART: "changed\n"}), tax)


@pytest.mark.parametrize("what", ["checkout", "folder"])
def test_unmounted(own_home, repo, tmp_path, namespace, what):
    disk, point = repo.root, tmp_path / "mounted"
    if what == "folder":
        disk, point = (repo.root / "src").rename(tmp_path / "disk"), repo.root / "src"
    point.mkdir()
    namespace.run("mount", "--bind", disk, point)
    client = own_home.client(point if what == "checkout" else repo)
    with daemon(own_home, prefix=namespace.prefix):
        tax = client.record(*TAX, as_is=True).id
        settle(client)
        namespace.run("umount", point)  # The daemon holds nothing open in it.
        if what == "checkout":
            for call in (client.context, client.status):
                with refused("not_a_checkout"):
                    call()
        else:
            assert not client.context("cart tax").findings
            assert "is missing" in client.status().held[0].reason
        namespace.run("mount", "--bind", disk, point)
        assert ids(client.context("cart tax")) == [tax]
        cart = disk / (CART if what == "checkout" else CART.removeprefix("src/"))
        assert_noticed_unasked(client, lambda: cart.write_text("changed\n"), tax)


def test_unreadable(own_home, repo):
    client = own_home.client(repo)
    with daemon(own_home, prefix=UNPRIVILEGED):
        tax = client.record(*TAX, as_is=True).id
        for path in (CART, "src/pay", ""):
            (repo.root / path).chmod(0)
            try:
                if path:
                    assert not client.context("cart tax").findings
                    assert "unreadable (Permission denied)" in client.status().held[0].reason
                else:
                    for call in (client.context, client.status):
                        with refused("not_a_checkout", "Permission denied"):
                            call()
            finally:
                (repo.root / path).chmod(0o755)
            assert ids(client.context("cart tax")) == [tax]
        assert_noticed_unasked(client, lambda: repo.write({CART: "changed\n"}), tax)
    assert_no_failures(own_home)


@linux_only
def test_an_idle_checkout_releases_its_watches(tmp_path, repo):
    with Home(tmp_path / "home", f"idle_hours = {1 / 3600}") as home:
        client = home.client(repo)
        tax, pid = client.record(*TAX, as_is=True).id, client.hello().pid
        wait_for(lambda: client.status() and kernel_watches(pid))
        wait_for(lambda: not kernel_watches(pid))
        assert [checkout.open for checkout in client.list_checkouts().checkouts] == [False]
        assert ids(client.context("cart tax")) == [tax]
        wait_for(lambda: client.status() and kernel_watches(pid))
