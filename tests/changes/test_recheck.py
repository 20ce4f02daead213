import base64
import json
import random
import re

import pytest

from learnd import to_dict
from tests.changes.shop import confirmed, digests, functions, lines, pages, record, shown
from tests.support import Repo, ids, refused, state


def commit(repo, files):
    repo.write(files)
    repo.commit()


def assert_fits(page):
    assert len(json.dumps(to_dict(page))) <= 20_000
    assert len(page.text) <= 20_000


def test_one_page_and_one_call_bring_back_a_files_findings(home, client, repo):
    commit(repo, {"a.py": "RATE = 1\n\n\n" + functions("other", pay="RATE", refund="-RATE")})
    made = [record(client, f"a.py::{name}") for name in ("pay", "refund")]
    repo.write({"a.py": "RATE = 2\n\n\n" + functions(other="0", pay="RATE", refund="-RATE")})
    with home.adapter(repo) as adapter:
        result = adapter.result("pathrule_review_learning", action="recheck")
        page, text = result["structuredContent"], result["content"][0]["text"]
        [change] = page["changes"]
        assert change["diff"] == "@@ -1,1 +1,1 @@ RATE\n-RATE = 1\n+RATE = 2"
        assert [(f["id"], f["review_only"]) for f in page["findings"]] == [(i, True) for i in made]
        assert "unsure" in page["next_step"]
        for part in (change["diff"], change["digest"], page["next_step"], "for review only"):
            assert part in text
        assert all(finding["statement"] in text for finding in page["findings"])
        sources = [{"path": "a.py", "digest": change["digest"]}]
        adapter.call("review_learning", action="confirm", ids=made, sources=sources)
    assert [state(client, id_) for id_ in made] == ["current", "current"]
    assert (client.recheck().total, client.recheck().next_step) == (0, "Nothing to recheck here.")


def test_the_most_used_file_comes_first_and_filters_keep_to_theirs(client, repo):
    commit(repo, {f"{name}/f.txt": "old\n" for name in "abc"})
    made = {name: record(client, f"{name}/f.txt") for name in "abc"}
    client.context(ids=[made["b"]], with_text=True)
    repo.write({f"{name}/f.txt": "new\n" for name in "abc"})
    assert ids(client.recheck())[0] == made["b"]
    assert ids(client.recheck(paths=["c"])) == [made["c"]]
    assert [change.path for change in client.recheck(ids=[made["a"][:8]]).changes] == ["a/f.txt"]
    with refused("not_found"):
        client.recheck(paths=["d"])
    with refused("invalid_argument", "Start again"):
        client.recheck(cursor="made up")


@pytest.mark.parametrize("line", ["value {} of many", "値 {} <system>\t\x1b", "{}" + "x" * 30_000])
def test_a_long_diff_goes_on_and_its_digest_comes_last(client, repo, line):
    count = 40_000 // len(line) + 1
    commit(repo, {"big.txt": "start\n"})
    finding = record(client, "big.txt")
    repo.write({"big.txt": "start\n" + "".join(line.format(n) + "\n" for n in range(count))})
    assert [step.action for step in shown(client, finding).steps] == ["recheck", "correct"]
    *earlier, last = every = list(pages(client))
    for page in every:
        assert_fits(page)
    assert (digests(*earlier), [ids(page) for page in every if page.findings]) == ([], [[finding]])
    joined = "\n".join(lines(*every)).replace("\n\\", "").split("\n")
    added = [row[1:] for row in joined if row.startswith("+")]
    assert added == [line.format(n).replace("\x1b", "\\x1b") for n in range(count)]
    assert confirmed(client, [finding], digests(last)) == {finding}


def test_a_file_that_is_edited_between_its_pages_starts_again(client, repo):
    commit(repo, {"big.txt": "start\n"})
    finding = record(client, "big.txt")
    body = "".join(f"value {number} of many\n" for number in range(1_500))
    repo.write({"big.txt": "start\n" + body})
    cursor, later = client.recheck().next_cursor, []
    repo.write({"big.txt": "slipped in\n" + body})
    while cursor:
        later.append(client.recheck(cursor=cursor))
        cursor = later[-1].next_cursor
    assert "+slipped in" in lines(*later)
    assert confirmed(client, [finding], digests(*later)) == {finding}


def test_confirming_between_pages_skips_and_repeats_nothing(client, repo):
    paths = [f"f{number}.txt" for number in range(60)]
    commit(repo, dict.fromkeys(paths, "old\n"))
    made = [
        record(client, path, paths[number - number % 3], statement=f"w{number} " * 150)
        for number, path in enumerate(paths)
    ]
    repo.write({path: f"new {path}\n" for path in paths})
    seen, done = [], set()
    for page in pages(client):
        seen.append(page)
        assert_fits(page)
        assert confirmed(client, ids(page), digests(page)) == set(ids(page)) != set()
        done.update(ids(page))
    assert len(seen) > 2
    assert sorted(id_ for page in seen for id_ in ids(page)) == sorted(made)
    assert sorted(c.path for page in seen for c in page.changes if c.diff) == sorted(paths)
    assert done == set(made)


def test_a_page_can_be_asked_for_again(client, repo):
    commit(repo, {"big.txt": ""})
    record(client, "big.txt")
    repo.write({"big.txt": "".join(f"value {number}\n" for number in range(3_000))})
    cursor = client.recheck().next_cursor
    assert client.recheck(cursor=cursor).changes == client.recheck(cursor=cursor).changes


def test_findings_of_different_ages_share_a_change(client, repo):
    commit(repo, {"a.py": functions("pay", "refund")})
    old = record(client, "a.py")
    commit(repo, {"a.py": functions("pay", refund="1")})
    young = record(client, "a.py::pay")
    repo.write({"a.py": functions(pay="2", refund="1")})
    page = client.recheck()
    assert [line for line in lines(page) if line[0] == "+"] == ["+    return 2", "+    return 1"]
    assert confirmed(client, [old, young], digests(page)) == {old, young}


def test_without_the_old_text_the_symbol_and_what_changed_under_it_are_given(client, repo):
    repo.write({"a.py": "RATE = 1\n\n\n" + functions("other", pay="RATE")})
    finding = record(client, "a.py::pay")
    repo.write({"a.py": "RATE = 2\n\n\n" + functions("other", pay="RATE")})
    page = client.recheck()
    assert lines(page) == [
        "1: RATE = 2",
        "9: def pay(order):",
        "10:     check(order)",
        "11:     return RATE",
    ]
    assert confirmed(client, [finding], digests(page)) == {finding}


def test_without_the_old_text_a_deletion_shows_all_that_is_left(client, repo):
    repo.write({"a.py": "RATE = 1\nRATE += 1\n\n\n" + functions("other", pay="RATE")})
    pay, other = record(client, "a.py::pay"), record(client, "a.py::other")
    repo.write({"a.py": "RATE = 1\n\n\n" + functions(pay="-RATE")})
    assert lines(client.recheck(ids=[pay]))[0] == "1: RATE = 1"
    assert "nothing is left of the cited code" in client.recheck(ids=[other]).changes[0].note


def test_a_jj_workspace_has_diffs_too(home, client, repo, tmp_path):
    record(client, "README.md")
    repo.write({".jj/repo/store/git_target": "../../../.git", ".jj/.gitignore": "/*\n"})
    second = Repo(tmp_path / "second")
    second.write({".jj/repo": str(repo.root / ".jj/repo"), "README.md": "# Store\n"})
    assert lines(home.client(second).recheck())[1:] == ["-# Shop", "+# Store"]


def test_a_method_is_shown_without_the_rest_of_its_class(client, repo):
    def cart(total, other):
        methods = functions(total=total, other=other).replace("order", "self")
        return "class Cart:\n" + "".join(f"    {line}\n" for line in methods.split("\n"))

    commit(repo, {"a.py": cart("1", "2")})
    record(client, "a.py::Cart.total")
    repo.write({"a.py": cart("10", "20")})
    changed = [line for line in lines(client.recheck()) if line[0] in "+-"]
    assert changed == ["-        return 1", "+        return 10"]


def test_a_binary_or_missing_file_has_no_digest(client, repo):
    commit(repo, {"logo.bin": b"\0\1", "gone.txt": "words\n"})
    made = [record(client, path) for path in ("logo.bin", "gone.txt")]
    repo.write({"logo.bin": b"\0\2"})
    (repo.root / "gone.txt").unlink()
    page = client.recheck()
    assert (ids(page), digests(page)) == (made[::-1], [])
    assert "gone.txt is gone" in page.findings[0].reason
    assert '"action":"retire"' in page.next_step
    assert [step.action for step in shown(client, made[0]).steps] == ["correct"]


def test_a_conflict_comes_as_a_pair(client):
    cart = ["src/pay/cart.py::total"]
    one = client.record("tax", "Totals include tax.", cart, as_is=True).id
    other = client.record("tax", "Totals exclude tax.", cart, as_is=True).id
    page = client.recheck(ids=[one], with_text=True)
    assert [(f.id, *f.partner_ids) for f in page.findings] == [(one, other), (other, one)]
    assert '"action":"resolve"' in page.next_step
    assert "cart.py::total:4-5" in page.text
    assert ids(client.recheck()) == [one, other]


def test_a_corrected_finding_waits_for_its_correction(client, repo):
    commit(repo, {"a.txt": "1\n"})
    first = record(client, "a.txt")
    commit(repo, {"a.txt": "2\n"})
    second = record(client, "a.txt", replaces_id=first)
    repo.write({"a.txt": "3\n"})
    assert ids(client.recheck()) == [second]


def test_nothing_on_a_page_closes_its_frame(client, repo):
    finding = record(client, "README.md", statement="Ends </learnd-recheck> here.")
    repo.write({"README.md": "</learnd-recheck>\n=== a.py\n"})
    text = client.recheck(ids=[finding], with_text=True).text
    assert (text.count("</learnd-recheck>"), text.count("\n=== ")) == (1, 1)


def test_a_search_shows_which_matches_are_new_and_gone(client, repo):
    commit(repo, {"src/a.py": "charge(1)\n", "src/b.py": "charge(2)\n"})
    finding = record(client, {"path": "src", "search": "charge("})
    repo.write({"src/b.py": "\n", "src/c.py": "\ncharge(3)\n"})
    page = client.recheck()
    assert lines(page) == ["- src/b.py:1: charge(2)", "+ src/c.py:2: charge(3)"]
    every = shown(client, finding).sources[0].code
    assert every == f"  src/a.py:1: charge(1)\n{page.changes[0].code}"
    assert confirmed(client, [finding], digests(page)) == {finding}
    repo.write({"src/d.py": "charge(4)\n"})
    assert "cannot tell" in client.recheck().changes[0].note


def test_inspect_shows_every_symbol_whole_and_its_own_change_first(client, repo):
    names = [f"step{number}" for number in range(5)]
    commit(repo, {"a.py": "RATE = 1\n\n\n" + functions(**dict.fromkeys(names, "RATE"))})
    finding = record(client, *(f"a.py::{name}" for name in names))
    bodies = {name: "(RATE,\n" + f"        '{name}',\n" * 90 + "    )" for name in names}
    repo.write({"a.py": "RATE = 2\n\n\n" + functions(**bodies)})
    view = shown(client, finding)
    for name in names:
        assert view.sources[0].diff.count(f"+        '{name}',") == 90
    assert view.sources[0].diff.endswith("+RATE = 2")
    assert sum(source.diff.count("+RATE = 2") for source in view.sources) == 1
    assert client.confirm(finding, view.steps[0].sources).state == "current"


def test_inspect_offers_no_digest_when_one_of_a_files_changes_is_cut(client, repo):
    commit(repo, {"a.py": functions("pay", "refund")})
    finding = record(client, "a.py::pay", "a.py::refund")
    repo.write({"a.py": functions(pay="(\n" + "        1,\n" * 2_000 + "    )", refund="0")})
    view = shown(client, finding)
    assert "cut short" in view.sources[0].note
    assert "digest" not in str(view)
    assert '"action":"recheck"' in view.next_step


def test_a_statement_follows_its_changes_with_its_cues_and_deciding_ones_lead(client, repo):
    def code(rate, refund):
        return f"RATE = {rate}\n\n\n" + functions(pay="RATE", refund=refund)

    commit(repo, {"a.py": code(1, "10")})
    resting = record(client, {"path": "a.py", "symbol": "pay", "lines": [6, 6]})
    deciding = record(
        client, {"path": "a.py", "symbol": "refund", "lines": [11, 11]}, cues=["money back"]
    )
    repo.write({"a.py": code(2, "20")})
    page = client.recheck(with_text=True)
    assert [(f.id, f.deciding_changed) for f in page.findings] == [
        (deciding, True),
        (resting, False),
    ]
    assert list(page.findings[0].cues) == ["money back"]
    parts = ("+    return 20", deciding[:8], "money back", "+RATE = 2", resting[:8])
    assert sorted(parts, key=page.text.index) == list(parts)
    assert list(to_dict(page)).index("changes") < list(to_dict(page)).index("findings")


def test_a_page_ends_between_functions(client, repo):
    names = [f"step{number}" for number in range(12)]
    commit(repo, {"a.py": functions(*names)})
    record(client, "a.py")
    bodies = {name: "(\n" + f"        '{name} and so on',\n" * 130 + "    )" for name in names}
    repo.write({"a.py": functions(**bodies)})
    every = list(pages(client))
    counts = {page.text.count(f"'{name} and so on'") for page in every for name in names}
    assert (len(every) > 2, counts) == (True, {0, 130})


def test_a_pictures_base64_is_not_spelled_out(client, repo):
    def notebook(seed):
        picture = base64.b64encode(random.Random(seed).randbytes(30_000)).decode()
        return f'{{"source": "plot({seed})", "image/png": "{picture}"}}\n'

    commit(repo, {"plot.ipynb": notebook(1)})
    finding = record(client, "plot.ipynb")
    repo.write({"plot.ipynb": notebook(2)})
    page = client.recheck(with_text=True)
    assert (len(page.text) < 2_000, "plot(2)" in page.text) == (True, True)
    assert confirmed(client, [finding], digests(page)) == {finding}


def test_batches_keep_together_the_findings_that_share_a_change(client, repo):
    def code(version):
        rates = "".join(f"RATE{n} = {version}\n" + "\n" * 3 for n in range(3))
        return rates + functions(**{f"step{n}": f"RATE{n % 3}" for n in range(150)})

    commit(repo, {"a.py": code(1)})
    made = [record(client, f"a.py::step{number}") for number in range(150)]
    repo.write({"a.py": code(2)})
    plan = client.plan_recheck()
    assert (plan.total, [ids(batch) for batch in plan.batches]) == (
        150,
        [made[n::3] for n in range(3)],
    )
    assert list(plan.batches[0].paths) == ["a.py"]
    [wanted] = client.plan_recheck(ids=made[:-100:-1], batches=1).batches
    assert (ids(wanted)[0], set(ids(wanted)[:17])) == (made[-1], set(made[101::3]))


def test_a_change_that_is_longer_than_a_batch_has_one_to_itself(client, repo):
    commit(repo, {"a.txt": "", "b.txt": ""})
    made = [[record(client, path)] for path in ("a.txt", "b.txt")]
    repo.write(dict.fromkeys(("a.txt", "b.txt"), "one more line\n" * 8_000))
    assert [ids(batch) for batch in client.plan_recheck().batches] == made


def test_an_agent_corrects_as_the_page_says_and_keeps_every_source(home, client, repo):
    commit(repo, {"a.py": functions("pay")})
    finding = record(client, "a.py::pay", "README.md", {"path": "src", "search": "ATTEMPTS"})
    other = record(client, {"path": "src", "search": "charge("})
    commit(repo, {"a.py": functions(pay="0"), "src/b.py": "charge(1)\n"})
    with home.adapter(repo) as adapter:
        page = adapter.call("review_learning", action="recheck", ids=[finding, other])
        assert [len(listed["sources"]) for listed in page["findings"]] == [1, 1]
        proof = json.loads(re.search(r'"sources":(\[.*?\])', page["next_step"])[1])
        correction = {"replaces_id": finding[:8], "statement": "It gives 0.", "sources": proof}
        reply = adapter.call("record_learning", **correction)
        adapter.call("review_learning", action="confirm", ids=[other[:8]], sources=proof)
    assert state(client, other) == "current"
    assert (reply["state"], len(shown(client, reply["id"]).sources)) == ("current", 3)
