"""The typed review: where each source is today, its rows, and the actions that can succeed."""

import pytest

from tests.changes.shop import functions, record, shown
from tests.support import state

LONG = "(\n" + "        1,\n" * 3_000 + "    )"


def commit(repo, files):
    repo.write(files)
    repo.commit()


def actions(review):
    return {action.name: action for action in review.actions}


def possible(review):
    return {action.name for action in review.actions if action.possible}


def changed_rows(exhibit):
    rows = (row for hunk in exhibit.hunks for row in hunk.rows if row.kind != "same")
    return [(row.kind, row.old if row.kind == "removed" else row.new, row.text) for row in rows]


@pytest.mark.parametrize("with_text", [False, True])
def test_rows_and_deciding_lines_have_todays_numbers(client, repo, with_text):
    commit(repo, {"a.py": functions("pay", "refund")})
    finding = record(client, {"path": "a.py", "symbol": "refund", "lines": [8, 8]}, "README.md")
    text = "import os\n" + functions("pay", refund="0")
    repo.write({"a.py": text})
    review = client.review(finding, with_text=with_text)
    cited, readme = review.sources
    assert (cited.fate, cited.deciding_changed, readme.fate) == ("changed", True, "unchanged")
    assert (cited.today.symbol, cited.today.lines, cited.symbol_lines) == ("refund", [9, 9], [7, 9])
    exhibit = review.exhibits[cited.exhibit]
    assert changed_rows(exhibit) == [
        ("removed", 8, "    return 'refund'"),
        ("added", 9, "    return 0"),
    ]
    assert exhibit.text == (text if with_text else "")
    assert possible(review) == {"confirm", "correct", "retire", "retract", "undo"}
    assert client.confirm(finding, actions(review)["confirm"].sources).state == "current"
    assert "confirm" not in possible(client.review(finding))


def test_two_symbols_that_moved_to_two_files_are_each_in_their_own(client, repo):
    commit(repo, {"a.py": functions("pay", "refund", "stay")})
    finding = record(client, "a.py::pay", "a.py::refund")
    repo.write({"a.py": functions("stay"), "b.py": functions("pay"), "c.py": functions("refund")})
    review = client.review(finding, with_text=True)
    assert [(s.fate, s.label, s.today.path) for s in review.sources] == [
        ("moved", "a.py::pay", "b.py"),
        ("moved", "a.py::refund", "c.py"),
    ]
    assert [review.exhibits[s.exhibit].text for s in review.sources] == [
        functions("pay"),
        functions("refund"),
    ]
    assert client.confirm(finding, actions(review)["confirm"].sources).state == "current"


def test_a_long_change_is_whole_and_a_lost_symbol_rules_out_confirming(client, repo):
    commit(repo, {"a.py": functions("pay", "refund")})
    finding = record(client, "a.py::pay", "a.py::refund")
    repo.write({"a.py": functions(pay=LONG)})
    review = client.review(finding, with_text=True)
    assert len(changed_rows(review.exhibits[0])) > 3_000
    assert actions(review)["confirm"].why_not.startswith("a.py::refund is gone.")
    [kept] = actions(review)["correct"].sources
    assert client.record("", "Now so.", [kept], replaces_id=finding).state == "current"


@pytest.mark.parametrize("with_text", [False, True])
def test_a_moved_file_takes_its_search_along(client, repo, with_text):
    commit(repo, {"a.py": functions("pay", "refund")})
    finding = record(client, "a.py::pay", {"path": "a.py", "search": "check("})
    repo.git("mv", "a.py", "b.py")
    repo.write({"b.py": functions("pay", "refund", "ship")})
    review = client.review(finding, with_text=with_text)
    assert [source.today.path for source in review.sources] == ["b.py", "b.py"]
    assert changed_rows(review.exhibits[1]) == [("added", 12, "check(order)")]
    assert client.confirm(finding, actions(review)["confirm"].sources).state == "current"


def test_only_a_person_can_vouch_for_a_picture_and_nobody_for_a_deleted_file(client, repo):
    commit(repo, {"logo.bin": b"\0\1", "gone.txt": "words\n"})
    picture, gone = record(client, "logo.bin"), record(client, "gone.txt")
    repo.write({"logo.bin": b"\0\2"})
    (repo.root / "gone.txt").unlink()
    assert "not text" in actions(client.review(picture))["confirm"].why_not
    client.confirm(picture, actions(client.review(picture, with_text=True))["confirm"].sources)
    assert state(client, picture) == "current"
    assert possible(client.review(gone, with_text=True)) == {"retire", "retract", "undo"}
    client.retire([gone], "The file is gone.")
    assert possible(client.review(gone)) == {"retract", "undo"}
    client.retract(gone)
    assert possible(client.review(gone)) == set()


def test_a_verdict_is_not_asked_for_twice(client):
    cart = ["src/pay/cart.py::total"]
    one = client.record("tax", "Totals include tax.", cart, as_is=True).id
    other = client.record("tax", "Totals exclude tax.", cart, as_is=True).id
    [rival] = client.review(one).rivals
    assert (rival.finding.id, rival.relation, len(rival.verdicts)) == (other, "may_disagree", 3)
    client.resolve(one, other, "contradict")
    [rival] = client.review(one).rivals
    assert (rival.relation, list(rival.verdicts)) == ("contradicts", ["agree", "distinct"])
    assert shown(client, one).history[-1].other_id == other


def test_show_numbers_the_rows_and_cuts_a_long_change_unless_asked(home, client, repo):
    commit(repo, {"a.py": functions("pay")})
    finding = record(client, "a.py::pay")
    repo.write({"a.py": functions(pay=LONG)})
    short, full = (home.run(repo, "show", finding, *more).stdout for more in ([], ["--full"]))
    assert "      3 -    return 'pay'" in short
    assert ("--full" in short, "learnd confirm" in short) == (True, False)
    assert ("   3004 +    )" in full, f"learnd confirm {finding[:8]}" in full) == (True, True)


def test_a_list_by_use_has_counts_and_pages(home, client, repo):
    made = [record(client, "README.md") for _ in range(4)]
    for id_ in (made[1], made[1], made[0]):
        client.context(ids=[id_], with_text=True)
    first = client.inspect(sort="used", page_size=3)
    rest = client.inspect(sort="used", cursor=first.next_cursor)
    assert [(f.id, f.given) for f in (*first.findings, *rest.findings)] == [
        (made[1], 2),
        (made[0], 1),
        (made[3], 0),
        (made[2], 0),
    ]
    top = home.run(repo, "list", "--sort", "used").stdout.splitlines()[1]
    assert top.split()[:4] == ["2", "0", "current", made[1][:8]]
    client.retire([made[2]], "Not needed.")
    assert made[2][:8] in home.run(repo, "list", "--state", "retired").stdout
