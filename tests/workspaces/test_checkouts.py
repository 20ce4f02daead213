"""Every call reaches the checkout that it is about, or is refused with advice that works."""

import asyncio
import os
import re
import shutil
import subprocess

import pytest

from learnd_daemon.config import Config
from learnd_daemon.evidence import head, remotes
from learnd_daemon.evidence.locate import Place
from learnd_daemon.model.errors import Refusal
from learnd_daemon.store import checkouts as stored
from learnd_daemon.store.database import Database
from learnd_daemon.store.schema import SCHEMA
from learnd_daemon.symbols.parser import SymbolParser
from learnd_daemon.workspaces.registry import Registry
from tests.conftest import FILES
from tests.support import GIT_ENV, Repo, ids, refused

CART = "src/pay/cart.py"
FIFTH, QUARTER = "Totals include a fifth in tax.", "Totals include a quarter in tax."


def record(client, statement=FIFTH, path=CART):
    return client.record("tax", statement, [path], as_is=True).id


def worktree(repo, root):
    repo.git("worktree", "add", "-q", "--detach", str(root))
    Repo(root).write({CART: "TAX = 25\n"})
    return Repo(root)


def stand_in(folder, name, script):
    """The PATH on which `name` runs `script`, in which $REAL is the real program."""
    (folder / "bin").mkdir()
    (folder / "bin" / name).write_text(f"#!/bin/sh\nREAL={shutil.which(name)}\n{script}\n")
    (folder / "bin" / name).chmod(0o755)
    return f"{folder}/bin:{os.environ['PATH']}"


@pytest.fixture
def with_registry(tmp_path):
    """Runs a coroutine function on a registry in this process."""

    async def run(use):
        database = Database(str(tmp_path / "registry.db"), SCHEMA)
        registry = Registry(database, SymbolParser(), Config(watch=False))
        try:
            return await asyncio.create_task(use(registry, database))
        finally:
            await registry.close_all()
            await database.close()

    return lambda use: asyncio.run(run(use))


def test_above_several_repositories_an_absolute_path_chooses(home, client, repo, tmp_path):
    other, above = Repo.create(tmp_path / "blog", FILES), home.client(tmp_path)
    (tmp_path / ".git").mkdir()  # Codex's sandbox leaves such empty folders.
    finding = record(above, path=f"{repo.root / CART}::total")
    assert ids(client.context()) == ids(above.context(paths=[repo.root / CART])) == [finding]
    assert not above.context(paths=[other.root / CART]).findings
    with refused("not_a_checkout", f"{other.root}', '{repo.root}") as caught:
        above.context("tax")
    assert "checkout add" not in caught.value.message


def test_a_sibling_worktrees_file_is_about_that_worktree(home, client, repo, tmp_path):
    old, sibling = record(client), worktree(repo, tmp_path / "next")
    new = record(client, QUARTER, sibling.root / CART)
    assert ids(client.context()) == [old] and ids(home.client(sibling).context()) == [new]
    assert ids(client.context("tax", paths=["README.md", sibling.root / CART])) == [new]
    (sibling.root / CART).unlink()
    assert not client.context("tax", paths=[sibling.root / CART]).findings


def test_files_of_two_checkouts_are_refused_with_the_cwd_to_give(client, repo, tmp_path):
    sibling = worktree(repo, tmp_path / "next")
    with refused("source_forbidden", f"Give '{sibling.root}' as cwd"):
        client.record("tax", QUARTER, [repo.root / "README.md", sibling.root / CART], as_is=True)


@pytest.mark.parametrize("where", ["shop/.agent/next", "next"])
def test_an_explicit_cwd_wins_and_its_refusal_gives_the_one_to_use(home, repo, tmp_path, where):
    other = worktree(repo, tmp_path / where)
    sources = [{"path": str(other.root / CART), "quote": "TAX = 25"}]
    finding = {"topic": "tax", "statement": QUARTER, "sources": sources}
    with home.adapter(repo) as adapter:
        refusal = adapter.result("pathrule_record_learning", **finding, cwd=str(repo.root))
        assert f"'{other.root}' as cwd" in refusal["content"][0]["text"]
        assert adapter.call("record_learning", **finding, cwd=str(other.root))["state"] == "current"


def test_which_checkout_a_call_is_about(with_registry, repo, tmp_path):
    sibling, nested = worktree(repo, tmp_path / "next"), worktree(repo, repo.root / ".agent/next")
    library = Repo.create(tmp_path / "library", {"lib.py": "pass\n"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library.root), "lib")
    submodule = Repo(repo.root / "lib")
    cases = [
        (repo, [sibling.root / CART], True, repo),
        (repo, [nested.root / CART], True, repo),
        (repo, [nested.root / CART], False, nested),
        (nested, [repo.root / CART], False, repo),
        (repo, [library.root / "lib.py"], False, library),
        (repo, [library.root / "lib.py", CART], False, repo),
        (repo, [library.root / "lib.py", repo.root / CART], False, repo),
        (repo, [f"/{CART}"], False, repo),
        (repo, [submodule.root / "lib.py"], False, repo),
        (submodule, [submodule.root / "lib.py"], False, submodule),
        (tmp_path, [submodule.root / "lib.py"], False, submodule),
        (tmp_path, [submodule.root / "lib.py", repo.root / CART], False, repo),
        (tmp_path, [repo.root / CART], True, repo),
    ]

    async def check(registry, _):
        for cwd, paths, explicit, expected in cases:
            call = await registry.about(os.fspath(cwd), list(map(str, paths)), explicit)
            assert call.place.root == str(expected.root), (cwd, paths, explicit)

    with_registry(check)


def jj_workspace(repo, root):
    """A second workspace of a colocated repository, laid out as `jj workspace add` does."""
    repo.write({".jj/repo/store/git_target": "../../../.git", ".jj/.gitignore": "/*\n"})
    Repo(root).write(FILES | {".jj/repo": os.path.relpath(repo.root / ".jj/repo", root / ".jj")})


def real_jj_workspace(repo, root):
    if not shutil.which("jj"):
        pytest.skip("jj is not installed")
    env = {"PATH": os.environ["PATH"], "HOME": str(repo.root.parent)} | GIT_ENV
    for command in (["git", "init", "--colocate"], ["workspace", "add", root]):
        subprocess.run(["jj", *command], cwd=repo, env=env, check=True, capture_output=True)


@pytest.mark.parametrize("make", [jj_workspace, real_jj_workspace])
@pytest.mark.parametrize("where", ["shop/next", "next"])
def test_a_jj_workspace_shares_findings_and_has_its_own_states(home, repo, tmp_path, where, make):
    client, second = home.client(repo), Repo(tmp_path / where)
    old = record(client)
    make(repo, second.root)
    there = home.client(second.root / "src")
    assert ids(there.context()) == [old]
    second.write({CART: "TAX = 25\n"})
    new = record(there, QUARTER)
    assert ids(there.context()) == ids(client.context(paths=[second.root / CART])) == [new]
    assert ids(client.context()) == [old]
    second.write({"build/out.py": "pass\n"})
    with refused("source_forbidden", "ignored"):
        record(there, "It is generated.", "build/out.py")


def test_a_worktree_mounted_without_its_repository_can_be_added(home, repo, tmp_path):
    mounted = worktree(repo, tmp_path / "mounted")
    repo.root.rename(tmp_path / "out-of-sight")
    there = home.client(mounted.root / "src")
    with refused("not_a_checkout", "learnd checkout add"):
        there.context()
    assert there.add_checkout().root == str(mounted.root)
    finding = record(there, QUARTER)
    assert ids(there.context()) == [finding]
    (tmp_path / "out-of-sight").rename(repo.root)
    assert ids(there.context()) == [finding]


def test_a_checkout_that_cannot_be_read_is_not_answered_from_another(client, repo, tmp_path):
    record(client)
    broken = worktree(repo, tmp_path / "broken")
    broken.write({".git": "gitdir: /not/mounted\n"})
    with refused("not_a_checkout", "cannot be found"):
        client.context("tax", paths=[broken.root / CART])
    assert client.context("tax", paths=[CART, broken.root / CART]).findings


@pytest.mark.skipif(not shutil.which("ssh"), reason="ssh is not installed")
def test_an_ssh_alias_leads_where_ssh_would_and_moves_no_checkout(own_home, tmp_path, monkeypatch):
    def clone(name, url):
        made = Repo.create(tmp_path / name, FILES)
        made.git("remote", "add", "origin", url)
        return own_home.client(made)

    # ssh finds its configuration through the password database, not HOME.
    (config := tmp_path / "ssh_config").write_text("")
    monkeypatch.setenv("PATH", stand_in(tmp_path, "ssh", f'exec $REAL -F {config} "$@"'))
    shared = record(clone("plain", "https://example.invalid/shop/app"))
    apart = record(before := clone("before", "git@work:shop/app.git"), QUARTER)
    config.write_text("Host work Home\n  HostName example.invalid\n")
    own_home.stop()
    assert ids(clone("scp", "git@Home:shop/app.git").context()) == [shared]
    assert ids(clone("url", "ssh://Home/shop/app").context()) == [shared]
    assert ids(before.context()) == [apart]
    assert asyncio.run(remotes.without_alias("https://work/shop/app")) == ""


@pytest.fixture
def fork(repo, tmp_path):
    made = repo.clone(tmp_path / "fork")
    for each in (repo, made):
        each.git("config", "remote.origin.url", f"https://example.invalid{each.root}")
    return made


def test_a_fork_is_told_of_its_upstream_and_joins_it(own_home, repo, fork, tmp_path):
    upstream, forked = own_home.client(repo), own_home.client(fork)
    theirs = record(upstream)
    gone = upstream.record("login", "Three tries lock it.", ["src/auth/login.py"], as_is=True).id
    upstream.retract(gone)
    forked.record("login", "Three tries lock it.", ["src/auth/login.py"], as_is=True)
    beside = own_home.client(worktree(fork, tmp_path / "beside"))
    mine = record(beside, QUARTER)
    (note,) = forked.status().notes
    assert str(repo.root) in note and not upstream.status().notes
    assert not own_home.client(Repo.create(tmp_path / "unrelated", FILES)).status().notes

    own_home.run(fork, *re.search("`learnd (.*)`", note)[1].split())
    for _ in ("at once", "after a restart"):
        assert ids(forked.context()) == ids(upstream.context()) == [theirs]
        assert ids(beside.context()) == [mine]
        assert not forked.status().notes
        own_home.stop()
    assert b"Three tries" not in own_home.stored()


def test_joining_by_folder_twice_or_to_nothing(home, client, repo, fork):
    finding = record(home.client(fork))
    assert "checkout list" in home.run(fork, "checkout", "join", "nowhere", code=1).stderr
    for _ in range(2):
        assert "Joined" in home.run(fork, "checkout", "join", "../shop/src").stdout
    assert ids(client.context()) == [finding]


def test_a_join_waits_for_the_calls_under_way(with_registry, repo, fork):
    async def check(registry, _):
        finish, called = asyncio.Event(), asyncio.Future()

        async def slow_call():
            called.set_result(await registry.call(str(fork.root)))
            await finish.wait()

        calling = asyncio.create_task(slow_call())
        checkout = (await called).checkout
        joining = asyncio.create_task(registry.join(str(fork.root), str(repo.root)))
        await checkout.closed.wait()
        assert checkout.workspace.followers and not joining.done()
        finish.set()
        await asyncio.gather(calling, joining)
        assert not checkout.workspace.followers
        assert len({entry.workspace for entry in (await registry.entries()).values()}) == 1

    with_registry(check)


@pytest.mark.parametrize("head_start", range(6))
def test_switching_off_is_not_undone_by_another_save(with_registry, repo, head_start):
    async def check(registry, database):
        root = str(repo.root)
        (await registry.call(root)).checkout.used_at += 3600
        switching = asyncio.create_task(registry.add(root, "off"))
        for _ in range(head_start):
            await asyncio.sleep(0)
        await asyncio.gather(registry.tidy(), switching)
        assert [entry.mode for entry in await database.run(stored.everything)] == ["off"]
        with pytest.raises(Refusal, match="switched off"):
            await registry.call(root)

    with_registry(check)


def test_a_hook_learns_its_place_and_registers_nothing(with_registry, repo, tmp_path):
    async def check(registry, _):
        site = await registry.site(str(repo.root / "src"))
        assert site == (Place(str(repo.root), "src"), "on", False, "")
        assert not await registry.entries()
        assert await registry.site(str(tmp_path)) is await registry.site("/no/such") is None

    with_registry(check)


def test_a_path_is_stored_in_the_case_that_it_has_on_disk(repo, monkeypatch):
    on_disk = {str(path).lower() for path in repo.root.rglob("*")}
    monkeypatch.setattr(os.path, "lexists", lambda path: path.lower() in on_disk)
    place = Place(str(repo.root), "src")
    assert place.path("Pay/CART.py") == place.path(f"{repo.root}/SRC/pay/Cart.py") == CART
    assert place.path("../readme.md") == "README.md"


def test_a_folder_that_macos_protects_is_named_as_such(own_home, repo, tmp_path, monkeypatch):
    said = "fatal: Unable to read current working directory: Operation not permitted"
    monkeypatch.setenv("PATH", stand_in(tmp_path, "git", f"echo {said} >&2; exit 128"))
    with refused("not_a_checkout", "Full Disk Access"):
        own_home.client(repo).context()


def test_head_is_read_without_a_process(repo, tmp_path, monkeypatch):
    def assert_read(checkout):
        expected = checkout.git("rev-parse", "HEAD")
        with monkeypatch.context() as patched:
            patched.setenv("PATH", "")
            assert asyncio.run(head.commit(str(checkout.root))) == expected

    detached, branch = worktree(repo, tmp_path / "detached"), Repo(tmp_path / "branch")
    repo.git("worktree", "add", "-q", "-b", "topic/main", str(branch.root))
    branch.commit()
    for step in (lambda: None, lambda: repo.git("pack-refs", "--all"), repo.commit):
        step()
        for checkout in (repo, detached, branch):
            assert_read(checkout)
    repo.git("switch", "-q", "--orphan", "unborn")
    assert asyncio.run(head.commit(str(repo.root))) == ""
