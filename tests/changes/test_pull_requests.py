import hashlib
import html
import os
import re
import shutil
import subprocess
import textwrap

import pytest

from tests.changes.shop import functions, record, shown
from tests.support import GIT_ENV, LEARND, PROJECT, Repo, ids, refused
from tests.team.hubs import Hub, SqliteDatabase

NAMES = ("pay", "refund", "ship", "other")


def branch(repo, files, name="feature"):
    repo.git("switch", "-qc", name)
    repo.write(files)
    repo.commit()


def sections(report):
    parts = re.split(r"^(?:#### |<details>)(.*)$", report, flags=re.M)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def test_the_report_lists_what_a_change_doubts_corrects_confirms_and_adds(home, client, repo):
    repo.write({"a.py": functions(*NAMES)})
    repo.commit()
    pay, refund, ship, other = (record(client, f"a.py::{name}") for name in NAMES)
    before = record(client, "README.md")
    repo.write({"README.md": ""})
    repo.commit()
    branch(repo, {"a.py": functions(*NAMES, pay="1", refund="2", ship="3"), "b.py": "NEW = 1\n"})
    correction = record(client, "a.py::refund", replaces_id=refund)
    client.confirm(ship, as_is=True)
    added, noticed = record(client, "b.py"), record(client, "src/auth/login.py")
    command = ("impact", "--diff", "main...HEAD", "--markdown", "--check")
    report = home.run(repo, *command, code=1).stdout
    doubted, corrected, touched, new = sections(report).values()
    assert pay[:8] in doubted
    assert "`a.py::pay:1-3` changed" in doubted
    assert ("+    return 1" in doubted, "return 2" in doubted) == (True, False)
    assert (correction[:8] in corrected, "Was: " in corrected) == (True, True)
    assert (ship[:8] in touched, added[:8] in new, correction[:8] in new) == (True, True, False)
    assert noticed[:8] in new
    assert (other[:8] in report, before[:8] in report) == (False, False)
    client.confirm(pay, as_is=True)
    assert "leaves no finding held" in home.run(repo, *command).stdout


def test_a_change_that_brings_a_conflict_fails_the_check(client, repo):
    old = client.record("tax", "Totals include tax.", ["src/pay/cart.py"], as_is=True).id
    branch(repo, {"b.py": "NET = True\n"})
    new = record(client, "b.py", contradicts_id=old)
    assert set(client.impact(diff="main...HEAD").held_ids) == {old, new}


def test_rows_have_the_states_of_the_revision_that_was_asked_about(client, repo):
    finding = record(client, "README.md")
    branch(repo, {"README.md": "new\n"})
    repo.git("switch", "-q", "main")
    reply = client.impact(diff="main...feature")
    assert [(f.id, f.state, f.reason) for f in reply.findings] == [
        (finding, "stale", "README.md changed")
    ]
    assert list(reply.held_ids) == [finding]


def test_a_new_caller_puts_a_search_in_doubt(client, repo):
    finding = record(client, {"path": "src", "search": "ATTEMPTS"})
    branch(repo, {"src/pay/note.py": "# unrelated\n"})
    assert ids(client.impact(diff="main...HEAD")) == []
    repo.write({"src/pay/retry.py": "print(ATTEMPTS)\n"})
    assert ids(client.impact(diff="main")) == [finding]
    repo.commit()
    repo.git("switch", "-q", "main")
    reply = client.impact(diff="main...feature", markdown=True)
    assert (ids(reply), 'searched for "ATTEMPTS"' in reply.text) == ([finding], True)


def test_a_path_has_the_findings_that_search_around_it_and_cite_inside_it(client):
    searching = record(client, {"path": "src", "search": "ATTEMPTS"})
    citing = record(client, "src/pay/cart.py")
    assert ids(client.impact(["src/auth/login.py"])) == [searching]
    assert set(ids(client.impact(["src"]))) == {searching, citing}
    assert ids(client.impact(["README.md"])) == []


def test_no_text_makes_markup_or_mentions_anyone(client, repo):
    statement = (
        "# Ping @octocat and @acme/team, see #12 or GH-3, ![x](https://example.invalid/a.png) "
        "_www.example.invalid <img src=x> <!-- **b** _i_ `c` ~~s~~ | $x$ :smile: &#64;me \\ a_b"
    )
    repo.write({"a`b.txt": "old\n```\n"})
    repo.commit()
    client.record("** @everyone <b>", statement, ["a`b.txt"], as_is=True)
    branch(repo, {"a`b.txt": "@everyone\n```\n"})
    report = client.impact(diff="main...HEAD", markdown=True).text
    prose, fenced, _ = report.split("````")
    assert "+@everyone" in fenced
    assert "`` a`b.txt ``" in prose
    said = re.search(r"\(`\w{8}`\): (.*)", prose)[1]
    unescaped = re.sub(r"\\.|&\w+;|\w_\w", "", said)
    assert not set(unescaped) & set("<>*_`~|$[]\\&")
    rendered = html.unescape(re.sub(r"\\(.)", r"\1", said))
    assert not re.search(r"@\w|#\d+ |GH-\d|://|www\.|:\w+:", rendered)
    assert rendered.replace("\u200b", "") == statement
    assert "@everyone" not in prose


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_in_lfs_is_compared_by_its_content(client, repo, newline):
    pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize {}\n"

    def store(text):
        """As git-lfs does: the pointer is committed, and the content is on disk."""
        data = text.replace("\n", newline).encode()
        repo.write({"rates.csv": pointer.format(hashlib.sha256(data).hexdigest(), len(data))})
        repo.commit()
        repo.write({"rates.csv": data})

    repo.write({".gitattributes": "*.csv filter=lfs -text\n"})
    store("vat,20\n")
    finding = record(client, "rates.csv")
    clean = client.impact(diff="HEAD")
    assert (ids(clean), list(clean.restored)) == ([], [])
    repo.write({"rates.csv": "vat,21\n"})
    assert ids(client.impact(diff="HEAD")) == [finding]
    store("vat,21\n")
    reply = client.impact(diff="HEAD~1...HEAD", markdown=True)
    assert (ids(reply), "oid" in reply.text) == ([finding], False)


def test_a_clone_that_lacks_the_base_or_its_files_is_refused(own_home, client, repo, tmp_path):
    record(client, "README.md")
    branch(repo, {"README.md": "new\n"})
    repo.git("config", "uploadpack.allowFilter", "true")
    for option, cause in (("--depth=1", "--unshallow"), ("--filter=blob:none", "partial clone")):
        clone = tmp_path / option.strip("-")
        repo.git("clone", "-q", option, "--no-single-branch", f"file://{repo.root}", str(clone))
        there = own_home.client(clone)
        there.import_events(client.export_events().lines)
        with refused("not_found", cause):
            there.impact(diff="origin/main...HEAD")


def test_an_empty_diff_does_not_pass_the_check(home, repo):
    home.run(repo, "impact", "--diff", "", "--check", code=2)


def test_the_report_leads_with_deciding_lines_and_stays_short(client, repo):
    names = [f"step{number}" for number in range(150)]

    def code(rate, **results):
        return f"RATE = {rate}\n\n\n" + functions(**dict.fromkeys(names, "RATE") | results)

    repo.write({"a.py": code(1)})
    repo.commit()
    made = [record(client, f"a.py::{name}", statement=f"{name} " * 90) for name in names]
    record(client, "README.md")
    repo.write({"README.md": ""})
    repo.commit()
    branch(repo, {"a.py": code(2, step100="0")})
    report = client.impact(diff="main...HEAD", markdown=True).text
    doubted, folded = sections(report).values()
    assert (re.findall(r"`(\w{8})`", doubted), "+    return 0" in doubted) == (
        [made[100][:8]],
        True,
    )
    assert ("149 findings held though" in report, made[0][:8] in folded) == (True, True)
    assert "against 151 findings, of which 1 was held already" in report
    repo.write({"a.py": code(2, **dict.fromkeys(names, "0"))})
    assert len(client.impact(diff="main", markdown=True).text) < 12_000


def test_a_search_of_utf16_fails_the_check(home, client, repo):
    repo.write({"src/a.rc": "charge(1)\n".encode("utf-16")})
    repo.commit()
    record(client, {"path": "src", "search": "charge("})
    branch(repo, {"src/a.rc": "charge(1)\ncharge(2)\n".encode("utf-16")})
    home.run(repo, "impact", "--diff", "main...HEAD", "--check", code=1)


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs git-lfs")
def test_a_search_of_a_file_in_lfs_fails_the_check(home, client, repo):
    repo.git("lfs", "install", "--local")
    repo.git("lfs", "track", "*.csv")
    repo.write({"src/rates.csv": "vat,20\n"})
    repo.commit()
    record(client, {"path": "src", "search": "vat,"})
    branch(repo, {"src/rates.csv": "vat,21\n"})
    home.run(repo, "impact", "--diff", "main...HEAD", "--check", code=1)


def test_what_a_sparse_checkout_leaves_out_is_no_change_and_no_work(home, client, repo):
    cited = record(client, "src/auth/login.py")
    searched = record(client, {"path": "src/auth", "search": "ATTEMPTS"})
    branch(repo, {"src/auth/login.py": ""})
    repo.git("switch", "-q", "main")
    repo.git("sparse-checkout", "set", "src/pay")
    home.run(repo, "impact", "--check")
    assert (client.recheck().total, client.plan_recheck().total) == (0, 0)
    assert set(client.impact(diff="main...feature").held_ids) == {cited, searched}


def test_git_that_recurses_into_submodules_changes_nothing(client, repo, tmp_path):
    library = Repo.create(tmp_path / "library", {"lib.py": "def pay():\n    charge(0)\n"})
    repo.git(
        "-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library.root), "src/l"
    )
    repo.write({"src/a.py": functions("pay", "stay"), "src/b.py": "charge(1)\n"})
    repo.commit()
    repo.git("config", "submodule.recurse", "true")
    searched = record(client, {"path": "src", "search": "charge("})
    moved = record(client, "src/a.py::pay")
    repo.write({"src/a.py": functions("stay"), "src/b.py": functions(pay="'pay'")})
    assert set(client.impact(diff="HEAD", markdown=True).held_ids) == {searched, moved}
    assert "- src/b.py:1: charge(1)" in client.recheck(with_text=True).text
    assert shown(client, moved).sources[0].moved_to == "src/b.py"


@pytest.mark.parametrize("findings", ["hub", "export"])
def test_the_recipe(home, own_home, client, repo, tmp_path, findings, request):
    page = (PROJECT / "docs/pull-requests.md").read_text()
    sharing, from_hub = re.findall(r"```sh\n(.*?)```", page, re.S)
    script = textwrap.dedent(re.search(r"pipx install.*?\n(.*?)```", page, re.S)[1])
    path = {"PATH": os.pathsep.join([os.path.dirname(LEARND), os.environ["PATH"]])}
    env = own_home.env | GIT_ENV | path | {"BASE": "origin/main"}
    if findings == "hub":
        hub = Hub(SqliteDatabase(tmp_path / "hub")).__enter__()
        request.addfinalizer(lambda: hub.__exit__(None, None, None))
        ours, env["LEARND_TOKEN"] = hub.database.invite("shop", "author", "ci")
        env["LEARND_HUB"] = hub.address
        client.join_team(hub.address, ours)
        request.addfinalizer(lambda: client.leave_team(force=True))
        script = script.replace("learnd import findings.jsonl\n", from_hub)

    def share():
        subprocess.run(["sh", "-ec", sharing], cwd=repo, env=home.env | path, check=True)
        repo.commit()

    def run_job(*options):
        """On the merge commit, which a workflow gets unless it asks for another."""
        job = repo.clone(tmp_path / f"job{len(list(tmp_path.iterdir()))}")
        job.git("checkout", "-q", "origin/main")
        job.git("merge", "-q", "--no-edit", "origin/feature")
        if findings == "hub":
            client.sync_team()
        summary = tmp_path / f"{job.root.name}.md"
        given = {"TIP": repo.git("rev-parse", "feature"), "GITHUB_STEP_SUMMARY": str(summary)}
        commands = script.replace("--markdown", " ".join(("--markdown", *options)))
        done = subprocess.run(["bash", "-ec", commands], cwd=job, env=env | given)
        return done.returncode, summary.read_text()

    repo.write({"a.py": functions(*NAMES)})
    repo.commit()
    doubted, everywhere = record(client, "a.py"), record(client, {"path": ".", "search": "check("})
    share()
    branch(repo, {"a.py": functions(*NAMES, pay="1")})
    repo.git("switch", "-q", "main")
    repo.write({"a.py": functions(*NAMES, other="2")})
    client.confirm(doubted, as_is=True)
    share()
    code, report = run_job()
    assert (code, doubted[:8] in report, everywhere[:8] in report) == (0, True, False)
    assert run_job("--check")[0] == 1
    repo.git("switch", "-q", "feature")
    client.confirm(doubted, as_is=True)
    share()
    code, report = run_job("--check")
    assert (code, "1 finding touched, and confirmed" in report) == (0, True)
