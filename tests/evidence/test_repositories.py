"""Checkouts of every shape work, and a repository that git cannot read is named as such."""

import pytest

from learnd_daemon.evidence.remotes import normalise
from tests.conftest import FILES
from tests.robustness.harness import CART, LOCKOUT, LOGIN, TAX
from tests.support import Repo, ids, refused


def assert_works(client, repo, path=CART):
    id_ = client.record(*TAX[:2], [path], as_is=True).id
    assert ids(client.context("cart tax")) == [id_]
    original = (repo.root / path).read_text()
    repo.write({path: original + "FEE = 1\n"})
    assert not client.context("cart tax").findings
    source = client.inspect(id_).findings[0].sources[0]
    assert "FEE = 1" in source.diff + source.code
    repo.write({path: original})
    return id_


def test_a_submodule_from_outside_and_inside(home, repo, tmp_path):
    outer = Repo.create(tmp_path / "outer", {"main.py": "pass\n"})
    outer.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(repo.root), "shop")
    outer.commit()
    assert_works(home.client(outer), outer, f"shop/{CART}")
    inner = Repo(outer.root / "shop")
    id_ = assert_works(home.client(inner), inner)
    assert ids(home.client(repo).context("cart tax")) == [id_]
    inner.write({"build/out.py": "pass\n"})
    with refused("source_forbidden"):
        home.client(outer).record(*LOCKOUT[:2], ["shop/build/out.py"], as_is=True)
    outer.git("submodule", "deinit", "-q", "-f", "shop")
    assert not home.client(outer).context("cart tax").findings


def test_a_shallow_clone(home, client, repo, tmp_path):
    repo.commit("a second commit")
    repo.git("clone", "-q", "--depth=1", repo.root.as_uri(), str(tmp_path / "shallow"))
    shallow = Repo(tmp_path / "shallow")
    assert shallow.git("rev-parse", "--is-shallow-repository") == "true"
    id_ = assert_works(home.client(shallow), shallow)
    assert ids(client.context("cart tax")) == [id_]
    shallow.git("fetch", "-q", "--unshallow")
    assert ids(home.client(shallow).context("cart tax")) == [id_]


def test_a_sparse_partial_clone_holds_what_it_lacks_and_fetches_nothing(
    home, client, repo, tmp_path
):
    lockout = client.record(*LOCKOUT, as_is=True).id
    repo.git("config", "uploadpack.allowFilter", "true")
    sparse = Repo(tmp_path / "sparse")
    repo.git("clone", "-q", "--sparse", "--filter=blob:none", repo.root.as_uri(), str(sparse.root))
    sparse.git("sparse-checkout", "set", "src/pay")
    objects, there = sparse.git("count-objects", "-v"), home.client(sparse)
    assert_works(there, sparse)
    assert f"{LOGIN} is outside the sparse checkout" in there.inspect(lockout).findings[0].reason
    assert sparse.git("count-objects", "-v") == objects
    sparse.git("sparse-checkout", "add", "src/auth")
    assert ids(there.context("lockout")) == [lockout]


def test_a_repository_with_no_commits(home, tmp_path):
    repo = Repo(tmp_path)
    repo.git("init", "-q")
    repo.write(FILES)
    id_ = assert_works(client := home.client(repo), repo)
    repo.commit(str(tmp_path))
    assert ids(client.context("cart tax")) == [id_]


def test_a_repository_that_git_cannot_read_is_named_and_recovers(client, repo, tmp_path):
    id_ = client.record(*TAX, as_is=True).id
    config = (repo.root / ".git/config").read_text()
    repo.write({".git/config": config + "[broken\n"})
    with refused("not_a_checkout", "bad config line"):
        client.context("cart tax")
    repo.write({".git/config": config})
    assert ids(client.context("cart tax")) == [id_]
    with refused("not_a_checkout", "work tree"):
        client.at(repo.clone(tmp_path / "bare.git", "--bare")).status()
    assert client.at(Repo(tmp_path / "bare.git").clone(tmp_path / "from-bare")).status().healthy


@pytest.mark.parametrize(
    "url",
    [
        "https://me:p/w@rd@Example.com:8443/Org/Repo.git/",
        "https://hush@example.com/org/repo?private_token=hush",
        "gcrypt::https://me:hush@example.com/org/repo",
        "git+ssh://git@example.com:22/org/repo.git",
        "git@example.com:/org/repo.GIT",
        "example.com:org/\x1b[2Jrepo",
    ],
)
def test_an_origin_keeps_no_credential_and_nothing_hidden(url):
    assert normalise(url, "/") == "example.com/org/repo"
