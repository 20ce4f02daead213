import hashlib
import os
import shutil
import stat

import pytest

from learnd_daemon.evidence.remotes import normalise
from tests.conftest import FILES
from tests.support import Repo, ids, refused

CART = "src/pay/cart.py"


def record(client, statement="Totals include a fifth in tax.", **options):
    return client.record("tax", statement, [CART], as_is=True, **options).id


def test_two_worktrees_get_different_answers_from_one_workspace(home, client, repo, tmp_path):
    old = record(client)
    repo.git("worktree", "add", "-q", str(tmp_path / "next"))
    Repo(tmp_path / "next").write({CART: "TAX = 25\n"})
    other = home.client(tmp_path / "next" / "src")
    new = record(other, "Totals include a quarter in tax.")
    assert ids(client.context("tax")) == [old]
    assert ids(other.context("tax")) == [new]
    assert other.status().checkout.workspace == client.status().checkout.workspace


def test_a_path_in_a_nested_worktree_is_about_that_worktree(home, client, repo):
    old, nested = record(client), Repo(repo.root / ".agent/worktrees/next")
    repo.git("worktree", "add", "-q", str(nested.root))
    nested.write({CART: "TAX = 25\n"})
    new = client.record("tax", "It is a quarter.", [nested.root / CART], as_is=True).id
    assert (
        ids(client.context(paths=[nested.root / CART]))
        == ids(home.client(nested).context())
        == [new]
    )
    assert ids(client.context()) == [old]
    with refused("source_forbidden", "another checkout"):
        client.record("tax", "It is more.", [f".agent/worktrees/next/{CART}"], as_is=True)


def test_clones_meet_through_a_local_origin_whichever_is_used_first(home, repo, tmp_path):
    first = repo.clone(tmp_path / "first")
    finding = record(home.client(first.clone(tmp_path / "second")))
    assert ids(home.client(repo).context()) == ids(home.client(first).context()) == [finding]


def test_clones_meet_through_their_origin_and_no_credential_is_kept(own_home, tmp_path):
    urls = (
        "https://me:hunter22@Example.invalid/Shop/app.git/",
        "git@example.invalid:shop/app",
        "https://example.invalid/fork/app",
    )
    repos = [Repo.create(tmp_path / str(number), FILES) for number in range(3)]
    for repo, url in zip(repos, urls, strict=True):
        repo.git("remote", "add", "origin", url)
    finding = record(own_home.client(repos[0]))
    assert [ids(own_home.client(repo).context()) for repo in repos] == [[finding], [finding], []]
    assert b"hunter22" not in own_home.stored()


@pytest.mark.parametrize(
    "url",
    [
        "ssh://git@host.invalid:22/a/b.git",
        "host.invalid:/a/b",
        "https://x:p@ss@host.invalid/a/b?token=1",
    ],
)
def test_one_spelling_of_an_origin(url):
    assert normalise(url, "/") == "host.invalid/a/b"


def test_unrelated_folders_of_one_name_stay_apart(home, client, repo, tmp_path):
    record(client)
    assert not home.client(Repo.create(tmp_path / "other" / "shop", FILES)).inspect().findings
    shutil.rmtree(repo.root)
    Repo.create(repo.root, FILES)
    assert not client.inspect().findings


def test_a_repository_made_inside_another_is_its_own(client, repo):
    finding = record(client)
    assert ids(client.at("src/pay").context()) == [finding]
    Repo.create(repo.root / "src", {})
    assert not client.at("src/pay").inspect().findings


def test_a_checkout_keeps_its_workspace_through_its_life(home, tmp_path):
    repo = Repo(tmp_path / "young")
    repo.write(FILES)
    with refused("not_a_checkout"):
        home.client(repo).context()
    home.client(repo).add_checkout()
    finding = record(home.client(repo.root / "src"))
    steps = [
        lambda: None,
        lambda: repo.git("init", "-q"),
        lambda: repo.commit(str(tmp_path)),
        lambda: repo.git("remote", "add", "origin", f"https://example.invalid/{tmp_path.name}"),
        lambda: repo.git(
            "remote", "set-url", "origin", f"https://example.invalid/2/{tmp_path.name}"
        ),
    ]
    for number, step in enumerate(steps):
        step()
        assert ids(home.client(repo).context()) == [finding]
        repo.root = repo.root.rename(tmp_path / f"moved-{number}")
        assert ids(home.client(repo).context()) == [finding]


def test_a_checkout_can_be_switched_off_and_removed_without_loss(client, repo):
    finding = record(client)
    client.add_checkout("off")
    with refused("not_a_checkout", "switched off"):
        client.context()
    client.add_checkout("on")
    client.remove_checkout()
    assert str(repo.root) not in [checkout.root for checkout in client.list_checkouts().checkouts]
    assert ids(client.context()) == [finding]


def test_the_repository_is_untouched_and_no_code_is_kept(own_home, repo):
    def snapshot():
        return {
            path: (
                path.stat().st_mtime_ns,
                path.is_file() and hashlib.sha256(path.read_bytes()).digest(),
            )
            for path in repo.root.rglob("*")
        }

    client = own_home.client(repo)
    repo.write(
        {CART: "MARKER_ONE = 1\n\n\ndef total():\n    return MARKER_ONE\n", "gone.py": "gone"}
    )
    repo.commit()
    os.utime(repo.root / "README.md", (1, 1))  # Tempts git to refresh its index.
    before = snapshot()
    source = {"path": CART, "symbol": "total", "quote": "return MARKER_ONE"}
    finding = client.record("tax", "It is fixed.", [source, "gone.py"], as_is=True).id
    assert ids(client.context("MARKER_TWO tax")) == [finding]
    assert snapshot() == before
    repo.write({CART: "MARKER_ONE = 2\n\n\ndef total():\n    return MARKER_ONE\n"})
    (repo.root / "gone.py").rename(repo.root / "moved.py")
    before = snapshot()
    assert "+MARKER_ONE = 2" in client.inspect(finding).findings[0].sources[0].diff
    assert ids(client.impact(diff="HEAD")) == [finding]
    assert client.status().counts["stale"] == 1
    assert snapshot() == before
    assert b"marker" not in own_home.stored().lower()
    own_home.stop()
    assert b"marker" not in own_home.stored().lower()
    assert stat.S_IMODE(own_home.path.stat().st_mode) == 0o700
