"""A mount that hangs, or a pile of slow parses, delays only its own checkout, and is named."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.conftest import FILES
from tests.conversations.conversation import Conversation
from tests.robustness.fuse import Mount
from tests.robustness.harness import CART, LOCKOUT, TAX, assert_no_failures, daemon, linux_only
from tests.support import Repo, ids, refused, settle, wait_for

IMPATIENT = "from learnd_daemon.evidence import disk; disk.DEADLINE = 1"


@pytest.fixture
def mount(namespace, tmp_path):
    """`mount.repo` is the folder behind it, to write to."""
    repo = Repo.create(tmp_path / "behind", FILES)
    with Mount(namespace, repo.root, tmp_path / "slow mount") as mounted:
        mounted.repo = repo
        yield mounted


@pytest.fixture
def served(own_home, namespace, mount):
    with daemon(own_home, IMPATIENT, namespace.prefix) as process:
        yield process
    assert_no_failures(own_home)


def faults(client):
    return {check.name: check.fix for check in client.diagnose().checks if check.fix}


@linux_only
def test_a_checkout_on_a_remote_mount_is_never_stale(own_home, mount, served):
    client = own_home.client(mount.point)
    tax = client.record(*TAX, as_is=True).id
    for _ in range(10):
        mount.repo.write({CART: "changed\n"})
        assert ids(client.context("cart tax")) == []
        mount.repo.write({CART: FILES[CART]})
        assert ids(client.context("cart tax")) == [tax]
    assert client.status().healthy and client.status().watcher.mode == "polling"


@linux_only
def test_the_serving_loop_never_touches_a_remote_mount(own_home, mount, served):
    client, agent = own_home.client(mount.point), Conversation(own_home, mount.point)
    sources = [f"{CART}::total", {"path": "src", "search": "TAX"}]
    tax = client.record(TAX[0], TAX[1], sources, as_is=True, scope="src").id
    mount.repo.write({CART: FILES[CART].replace("20", "25")})
    calls = {
        "the record above": lambda: None,
        "record a file": lambda: client.record(*LOCKOUT, as_is=True),
        "context": lambda: client.context("src/pay/cart.py", paths=["src", "a.py"], scope="src"),
        "context below": lambda: client.at(mount.point / "src").context(paths=["auth/login.py"]),
        "inspect one": lambda: client.inspect(tax),
        "inspect": lambda: client.inspect(scope="src"),
        "recheck": lambda: client.recheck(paths=["src"], with_text=True),
        "status": client.status,
        "impact": lambda: client.impact([CART]),
        "impact of a diff": lambda: client.impact(diff="HEAD"),
        "confirm": lambda: client.confirm(tax, as_is=True),
        "plan a survey": lambda: client.plan_survey(["src"]),
        "list checkouts": client.list_checkouts,
        "diagnose": client.diagnose,
        "session hook": agent.start,
        "prompt hook": lambda: agent.prompt("Why is the account locked in src/auth/login.py?"),
        "read hook": lambda: agent.read(CART),
        "edit hook": lambda: agent.edit(CART),
        "shell hook": lambda: agent.shell(f"cd src && sed -i s/a/b/ pay/cart.py; cat ../{CART}"),
        "retract": lambda: client.retract(tax),
        "the watcher": lambda: settle(client),
    }
    touched, before = [], 0
    for name, call in calls.items():
        call()
        if before < (before := mount.requests_from(served.pid)):  # The main thread has that id.
            touched.append(name)
    assert touched == []


@linux_only
@pytest.mark.parametrize("at", ["read", "anything"])
def test_a_hung_mount_delays_only_its_own_checkout(own_home, mount, served, repo, tmp_path, at):
    slow, quick = own_home.client(mount.point), own_home.client(repo)
    slow_tax, quick_tax = (client.record(*TAX, as_is=True).id for client in (slow, quick))
    settle(slow)
    with ThreadPoolExecutor() as pool, mount.hanging(at) as hangs:
        waiting = pool.submit(slow.context, "cart tax")
        wait_for(hangs)
        assert ids(quick.context("cart tax")) == [quick_tax]
        # This starts git and a parser, which would inherit any descriptor on the mount.
        new = own_home.client(Repo.create(tmp_path / "new", FILES))
        assert new.record("tax", "Totals round down.", [f"{CART}::total"], as_is=True).id
        with refused("unavailable", "fuse.slow mount '.*slow mount' has given no answer"):
            waiting.result()
        for call in (
            lambda: slow.context(paths=[CART]),
            lambda: slow.record(*LOCKOUT, as_is=True),
            lambda: slow.inspect(slow_tax),
            lambda: slow.at(mount.point / "src").context("cart tax"),
        ):
            with refused("unavailable", "slow mount"):
                call()
        assert "slow mount" in slow.status().problems[0]
        assert "slow mount" in faults(quick)["disk"]
        assert len(quick.list_checkouts().checkouts) == 3
        assert quick.status().healthy
    wait_for(lambda: slow.status().healthy)
    assert ids(slow.context("cart tax")) == [slow_tax]
    assert "disk" not in faults(quick)


@linux_only
def test_paths_that_lead_into_a_hung_mount_stall_nothing_else(own_home, mount, served, repo):
    client = own_home.client(repo)
    tax, lockout = (client.record(*finding, as_is=True).id for finding in (TAX, LOCKOUT))
    with mount.hanging("anything"):
        (repo.root / "src/pay").rename(repo.root / "old")
        (repo.root / "src/pay").symlink_to(mount.point / "src/pay")
        assert [held.id for held in client.context("cart tax").held] == [tax]
        for path in ("src/pay/refund.py", str(mount.point / CART)):
            with refused("unavailable", "slow mount"):
                client.context("lockout", paths=[path])
            with refused("unavailable", "slow mount"):
                client.record("refunds", "Refunds keep the fee.", [path], as_is=True)
        assert ids(client.context("lockout")) == [lockout]


@linux_only
def test_the_daemon_stops_and_starts_during_a_hung_read(own_home, mount, namespace, repo):
    slow, quick = own_home.client(mount.point), own_home.client(repo)
    with contextlib.ExitStack() as stack:
        first = stack.enter_context(daemon(own_home, IMPATIENT, namespace.prefix))
        tax = [client.record(*TAX, as_is=True).id for client in (slow, quick)][1]
        settle(slow)
        with mount.hanging("read"):
            with refused("unavailable"):
                slow.context("cart tax")
            own_home.stop()
            assert first.wait(30) == 0
            stack.enter_context(daemon(own_home, IMPATIENT, namespace.prefix))
            assert ids(quick.context("cart tax")) == [tax]
            assert "slow mount" in faults(quick)["disk"]


# Parses of files with this word in them wait for as long as the gate file exists.
SLOW_PARSER = """
import asyncio, os
from learnd_daemon.freshness import tracker
from learnd_daemon.symbols.parser import SymbolParser
tracker._PARSE_SECONDS, resolve = 0.5, SymbolParser.resolve
async def slowly(self, path, content, *args, **options):
    while b"bundled" in content and os.path.exists({gate!r}):
        await asyncio.sleep(0.01)
    return await resolve(self, path, content, *args, **options)
SymbolParser.resolve = slowly
"""


def test_slow_parses_hold_their_findings_and_not_the_query(own_home, repo, tmp_path):
    (gate := tmp_path / "gate").touch()
    client = own_home.client(repo)
    with daemon(own_home, SLOW_PARSER.format(gate=str(gate))):
        tax = client.record(TAX[0], TAX[1], [f"{CART}::total"], as_is=True).id
        lockout = client.record(*LOCKOUT, as_is=True).id
        repo.write({CART: FILES[CART] + "# bundled\n"})
        assert [held.id for held in client.context("cart tax").held] == [tax]
        assert ids(client.context("lockout")) == [lockout]
        status = client.status()
        assert "still being parsed" in status.held[0].reason and CART in status.problems[0]
        assert CART in faults(client)["symbols"]

        stream = client.watch()
        next(stream)
        gate.unlink()
        assert [(c.id, c.state) for c in next(stream).changes] == [(tax, "current")]
        stream.close()
        assert client.status().healthy
    assert_no_failures(own_home)
