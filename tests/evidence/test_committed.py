"""A search gives the same answer on a commit as on the disk, whatever git is set to do."""

import asyncio
import shutil

import pytest

from learnd_daemon.evidence import committed, files, git, search
from learnd_daemon.model.errors import Refusal
from tests.support import Repo

CALL = "charge("
LINE = "  charge(card)  # $Id$\r\n"
needs_lfs = pytest.mark.skipif(not shutil.which("git-lfs"), reason="git-lfs is not installed")


def on_disk(repo, path="."):
    return asyncio.run(search.run(str(repo.root), path, CALL))


def at_commit(repo, commit="HEAD", path="."):
    return sorted(asyncio.run(committed.search(str(repo.root), commit, path, [CALL]))[CALL])


def test_every_kind_of_file(repo):
    marks = "*.wide working-tree-encoding=UTF-16\n*.id ident\n*.upper filter=upper\n*.txt -diff\n"
    repo.git("config", "filter.upper.clean", "tr a-z A-Z")
    searched = {"src/a.py": LINE, "src/a b\n.txt": LINE, "src/a.id": LINE, "src/a.upper": LINE}
    searched |= {"src/a.ps1": LINE.encode("utf-16"), "src/a.wide": LINE.encode("utf-16")}
    export = '{"kind":"recorded","version":2,"id":"' + "0" * 32 + '","search":"charge("}\n'
    passed_by = {"src/.env": LINE, "src/blob": f"\0{LINE}", "src/large": bytes(9 << 20)}
    repo.write({".gitattributes": marks, "src/findings.jsonl": export} | searched | passed_by)
    (repo.root / "src/link.py").symlink_to("a.py")
    repo.commit()
    (repo.root / "src/a.id").unlink()
    repo.git("checkout", "src/a.id")
    assert len(on_disk(repo)) == len(searched)
    for path in (".", "src", "src/a.ps1", "src/pay"):
        assert at_commit(repo, path=path) == on_disk(repo, path)


def test_what_the_disk_cannot_search(repo):
    repo.write({"src/huge": "x" * (9 << 20)})
    repo.commit()
    for path, problem in [("src", "larger than 8 MiB"), ("nowhere", "is missing")]:
        with pytest.raises(files.Unreadable) as raised:
            at_commit(repo, path=path)
        assert problem in raised.value.problem


@needs_lfs
def test_files_in_lfs(repo):
    repo.git("lfs", "install", "--local")
    repo.write({".gitattributes": "*.big filter=lfs\n", "a.big": LINE, "picture.big": b"\0one"})
    repo.commit()
    before = on_disk(repo)
    repo.write({"a.big": LINE * 2, "picture.big": b"\0two"})
    repo.commit()
    assert (len(before), at_commit(repo, "HEAD~"), at_commit(repo)) == (1, before, on_disk(repo))
    shutil.rmtree(repo.root / ".git/lfs/objects")
    assert at_commit(repo) == on_disk(repo)
    with pytest.raises(Refusal, match=r"lacks 'a.big'.*git lfs fetch"):
        at_commit(repo, "HEAD~")


def test_a_setting_does_not_lead_git_into_submodules(repo, tmp_path):
    library = Repo.create(tmp_path / "library", {"a.py": LINE})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", library.root, "lib")
    repo.write({"pay.py": LINE})
    repo.commit()
    repo.git("config", "submodule.recurse", "true")
    assert [line.path for line in at_commit(repo)] == ["pay.py"]
    assert asyncio.run(git.records(str(repo.root), "grep", "-lzF", "--untracked", CALL)) == [
        "pay.py"
    ]
