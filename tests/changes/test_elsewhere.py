"""Which stale findings describe another branch's code."""

import json
import time

import pytest

from learnd_daemon.model import events
from tests.changes.shop import functions, record, shown
from tests.support import Repo, ids

OURS = None


def edit(repo, commit=True, **results):
    """Change some functions of a.py, and keep the others as they are."""
    lines = (repo.root / "a.py").read_text().splitlines()
    present = {
        head[4:].partition("(")[0]: body.removeprefix("    return ")
        for head, body in zip(lines[::5], lines[2::5], strict=True)
    }
    repo.write({"a.py": functions(**present | results)})
    if commit:
        repo.commit()


def place(client, id_):
    view = shown(client, id_)
    assert view.state == "stale"
    return view.place if view.elsewhere else OURS


@pytest.fixture(autouse=True)
def _code(repo):
    repo.write({"a.py": functions("first", "pay", "refund", "last")})
    repo.commit()


@pytest.fixture
def on_feature(client, repo):
    """A finding about a branch's commit, seen from main."""
    repo.git("switch", "-qc", "feature")
    edit(repo, pay="1")
    finding = record(client, "a.py::pay")
    repo.git("switch", "-q", "main")
    return finding


@pytest.fixture
def teammate(own_home, repo, tmp_path):
    """Their clone, and a function that records a finding there and brings it here."""
    clone = repo.clone(tmp_path / "theirs")
    theirs = own_home.client(clone)

    def share(client, *sources):
        id_ = record(theirs, *sources)
        client.import_events(theirs.export_events().lines)
        return id_

    return clone, share


def test_an_unmerged_branchs_finding_is_no_chore(home, client, repo, on_feature):
    chore = record(client, "README.md")
    repo.write({"README.md": ""})
    view = shown(client, on_feature)
    assert (view.state, view.elsewhere, view.place) == ("stale", True, "feature")
    assert (view.next_step, view.sources[0].digest) == ("", "")
    status = client.status()
    assert (status.elsewhere, [finding.id for finding in status.held]) == (1, [chore])
    assert ids(client.recheck()) == [chore]
    assert ids(client.recheck(ids=[on_feature])) == []
    printed = home.run(repo, "status").stdout
    assert ("1 stale" in printed, "1 elsewhere" in printed) == (True, True)
    assert "describes code in feature" in home.run(repo, "list").stdout
    assert "--replaces" not in home.run(repo, "show", on_feature).stdout
    assert "feature" not in "".join(client.export_events().lines)


def test_it_stays_elsewhere_while_both_sides_go_on(client, repo, on_feature):
    edit(repo, pay="2")
    assert place(client, on_feature) == "feature"
    repo.git("switch", "-q", "feature")
    edit(repo, pay="3")
    assert place(client, on_feature) is OURS
    repo.git("switch", "-q", "main")
    assert place(client, on_feature) == "feature"


@pytest.mark.parametrize("changed_on_the_branch", [False, True])
@pytest.mark.parametrize("how", ["merge", "squash", "squash and delete", "rebase"])
def test_after_a_merge_it_is_ours(client, repo, on_feature, how, changed_on_the_branch):
    if changed_on_the_branch:
        repo.git("switch", "-q", "feature")
        edit(repo, pay="3")
        repo.git("switch", "-q", "main")
    edit(repo, last="0")
    assert place(client, on_feature) == "feature"
    if how == "rebase":
        repo.git("cherry-pick", "main..feature")
    else:
        repo.git("merge", "-q", "--no-edit" if how == "merge" else "--squash", "feature")
        repo.commit()
    if how == "squash and delete":
        repo.git("branch", "-qD", "feature")
    edit(repo, pay="4")
    assert place(client, on_feature) is OURS


def test_a_whole_file_is_ours_after_a_squash_that_mixed_it_with_other_work(client, repo):
    repo.git("switch", "-qc", "feature")
    edit(repo, first="1")
    finding = record(client, "a.py")
    repo.git("switch", "-q", "main")
    edit(repo, last="2")
    assert place(client, finding) == "feature"
    repo.git("merge", "-q", "--squash", "feature")
    repo.commit()
    assert place(client, finding) is OURS


def test_work_that_was_recorded_before_it_was_committed(client, repo):
    repo.git("switch", "-qc", "feature")
    edit(repo, commit=False, ship="1")
    finding = record(client, "a.py::ship")
    edit(repo, first="2")
    repo.git("switch", "-q", "main")
    assert place(client, finding) == "feature"


def test_shared_code_is_ours_wherever_it_was_recorded(client, repo):
    repo.git("switch", "-qc", "feature")
    edit(repo, first="1")
    finding = record(client, "a.py::pay")
    repo.git("switch", "-q", "main")
    edit(repo, pay="2")
    assert place(client, finding) is OURS


@pytest.mark.parametrize("then", ["edit", "commit", "discard", "stash", "delete"])
@pytest.mark.parametrize("recorded_on", ["a commit", "an edit"])
def test_our_own_edits_never_look_like_anothers(home, client, repo, tmp_path, recorded_on, then):
    repo.git("worktree", "add", "-qb", "side", str(tmp_path / "side"))
    side = Repo(tmp_path / "side")
    edit(side, last="9")
    edit(repo, commit=recorded_on == "a commit", pay="1")
    finding = record(client, "a.py::pay")
    home.client(side).status()
    if then == "delete":
        repo.write({"a.py": functions("first")})
    elif then == "stash" and recorded_on == "an edit":
        repo.git("stash", "-q")
    else:
        edit(repo, commit=then == "commit", pay="'pay'" if then == "discard" else "2")
    assert place(client, finding) is OURS


@pytest.mark.parametrize(
    "rewrite", [("commit", "-qa", "--amend", "-m", "again"), ("reset", "-q", "HEAD~1")]
)
def test_a_commit_that_we_rewrote_is_ours(client, repo, rewrite):
    repo.git("switch", "-qc", "feature")
    edit(repo, pay="1")
    finding = record(client, "a.py::pay")
    if "--amend" in rewrite:
        repo.git("update-ref", "refs/remotes/origin/feature", "HEAD")
    edit(repo, commit=False, pay="2")
    repo.git(*rewrite)
    assert place(client, finding) is OURS


def test_another_worktrees_uncommitted_work(home, client, repo, tmp_path):
    repo.git("worktree", "add", "-qb", "side", str(tmp_path / "side"))
    side = Repo(tmp_path / "side")
    there = home.client(side)
    edit(side, commit=False, pay="1", ship="1")
    changed, new = record(there, "a.py::pay"), record(there, "a.py::ship")
    assert [place(client, id_) for id_ in (changed, new)] == [str(side.root.resolve())] * 2


def test_a_teammates_commit_that_this_clone_lacks(client, repo, teammate):
    clone, share = teammate
    clone.git("switch", "-qc", "theirs")
    edit(clone, ship="1")
    finding = share(client, "a.py::ship")
    assert place(client, finding) == ""
    assert "gone" not in shown(client, finding).reason
    repo.git("fetch", "-q", str(clone.root), "theirs:refs/remotes/team/theirs")
    assert place(client, finding) == "team/theirs"


def test_work_that_never_came_is_ours_once_its_file_changes(client, repo, teammate, monkeypatch):
    clone, share = teammate
    edit(clone, ship="1")
    finding = share(client, "a.py::ship")
    monkeypatch.setenv("GIT_COMMITTER_DATE", f"{int(time.time()) + 60} +0000")
    edit(repo, ship="2")
    assert place(client, finding) is OURS


def test_a_teammates_work_that_arrived_in_another_commit_is_ours(client, repo, teammate):
    clone, share = teammate
    edit(clone, pay="1")
    finding = share(client, "a.py::pay")
    edit(repo, pay="1", first="1")
    edit(repo, pay="2")
    assert place(client, finding) is OURS


def test_a_checkout_that_is_behind(home, client, repo, tmp_path):
    behind = repo.clone(tmp_path / "behind")
    edit(repo, pay="1")
    finding = record(client, "a.py::pay")
    there = home.client(behind)
    assert place(there, finding) == str(repo.root.resolve())
    behind.git("fetch", "-q")
    assert place(there, finding) == "origin/main"


def test_a_shallow_clone_takes_what_it_cannot_see_for_its_own(client, repo, own_home, tmp_path):
    finding = record(client, "a.py::pay")
    edit(repo, pay="1")
    edit(repo, first="1")
    repo.git("clone", "-q", "--depth=1", f"file://{repo.root}", str(tmp_path / "shallow"))
    there = own_home.client(tmp_path / "shallow")
    there.import_events(client.export_events().lines)
    assert place(there, finding) is OURS


def test_evidence_that_names_no_commit(client, repo, own_home, on_feature):
    older = record(client, "a.py::refund")
    repo.git("branch", "release")
    edit(repo, refund="1")
    fields = [json.loads(line) | {"commit": ""} for line in client.export_events().lines]
    bare = [events.sealed(events.decode(json.dumps(each).encode())) for each in fields]
    there = own_home.client(repo)
    there.import_events(events.encode(event).decode() for event in bare)
    assert (place(there, on_feature), place(there, older)) == ("feature", OURS)


def test_a_squash_that_was_adjusted_in_review_is_ours(client, repo):
    repo.git("switch", "-qc", "feature")
    edit(repo, pay="1", refund="2")
    finding = record(client, "a.py")
    repo.git("switch", "-q", "main")
    edit(repo, pay="1", refund="3")
    assert place(client, finding) is OURS


def test_a_squash_into_a_renamed_file_is_ours(client, repo, on_feature):
    repo.git("mv", "a.py", "b.py")
    repo.commit()
    assert place(client, on_feature) == "feature"
    repo.git("merge", "-q", "--squash", "feature")
    repo.commit()
    assert place(client, on_feature) is OURS


@pytest.mark.parametrize("source", ["a.py", "a.py::pay"])
def test_a_squash_that_was_reformatted_is_ours(client, repo, source):
    repo.git("switch", "-qc", "feature")
    edit(repo, pay="round(order.net*rate('vat'),2)")
    finding = record(client, source)
    repo.git("switch", "-q", "main")
    assert place(client, finding) == "feature"
    reformatted = '(\n        round(order.net * rate("vat"), 2,)\n    )'
    repo.write({"a.py": functions("first", "pay", "refund", "last", pay=reformatted)})
    repo.commit()
    edit_again = functions("first", "pay", "refund", "last", pay="0")
    repo.write({"a.py": edit_again})
    assert place(client, finding) is OURS
