import shlex

import pytest

from tests.changes.shop import confirmed, digests, functions, lines, record, shown

TOTAL = """def total(cart, coupon):
    net = sum(line.price * line.count for line in cart.lines)
    if coupon and coupon.valid_for(cart):
        net -= coupon.amount
    return max(net, 0)
"""
OLD = {"cart.py": functions("pay") + "\n\n" + TOTAL}
EDITED = TOTAL.replace("max(net, 0)", "max(net, 1)")
CASES = {
    "file": ({"shop/basket.py": OLD["cart.py"]}, "shop/basket.py", ""),
    "edited file": ({"basket.py": functions("pay") + "\n\n" + EDITED}, "basket.py", ""),
    "name": ({"cart.py": OLD["cart.py"].replace("total", "due")}, "", "due"),
    "name and body": ({"cart.py": functions("pay") + EDITED.replace("total", "due")}, "", "due"),
    "file and name": ({"basket.py": OLD["cart.py"].replace("total", "due")}, "basket.py", "due"),
    "symbol to another file": ({"cart.py": functions("pay"), "sums.py": EDITED}, "sums.py", ""),
}


def rewrite(repo, files):
    (repo.root / "cart.py").unlink()
    repo.write(files)


@pytest.mark.parametrize("committed", [False, True])
@pytest.mark.parametrize("case", CASES)
def test_a_move_is_shown_and_followed_with_the_pages_digests(client, repo, case, committed):
    files, path, name = CASES[case]
    repo.write(OLD)
    repo.commit()
    finding = record(client, "cart.py::total")
    statement = shown(client, finding).statement
    rewrite(repo, files)
    if committed:
        repo.commit()
    assert not client.recheck(paths=["README.md"]).findings
    assert client.recheck(paths=[(path or "cart.py").partition("/")[0]]).total == 1
    page = client.recheck()
    for source in (page.findings[0].sources[0], shown(client, finding).sources[0]):
        assert (source.moved_to, source.renamed_to) == (path, name)
    assert ("+    return max(net, 1)" in lines(page)) == ("max(net, 1)" in str(files))
    assert confirmed(client, [finding], digests(page)) == {finding}
    heir = shown(client, shown(client, finding).successor_id)
    assert (heir.state, heir.statement) == ("current", statement)
    assert (heir.sources[0].path, heir.sources[0].symbol) == (path or "cart.py", name or "total")


def test_a_move_of_a_file_that_git_never_had(client, repo):
    files, path, name = CASES["file"]
    repo.write(OLD)
    finding = record(client, "cart.py::total")
    rewrite(repo, files)
    [source] = shown(client, finding).sources
    assert (source.moved_to, source.renamed_to) == (path, name)


def test_a_file_is_followed_through_several_renames(client, repo):
    repo.write(OLD)
    repo.commit()
    finding = record(client, "cart.py")
    for old, new in (("cart.py", "one.py"), ("one.py", "two.py")):
        repo.git("mv", old, new)
        repo.write({new: (repo.root / new).read_text() + f"# {new}\n"})
        repo.commit()
    assert shown(client, finding).sources[0].moved_to == "two.py"


def test_a_deleted_symbol_is_not_taken_for_its_twin_or_a_newcomer(client, repo):
    twin = TOTAL.replace("def total", "async def total_later")
    repo.write({"cart.py": TOTAL + twin, "old.py": TOTAL})
    repo.commit()
    finding = record(client, "cart.py::total")
    repo.write({"cart.py": twin + functions("pay")})
    view = shown(client, finding)
    assert (view.sources[0].moved_to, view.sources[0].renamed_to) == ("", "")
    assert [step.action for step in view.steps] == ["correct", "retire"]


def test_show_prints_the_command_that_follows_a_move(home, client, repo):
    repo.write(OLD)
    repo.commit()
    finding = record(client, "cart.py::total", "README.md")
    rewrite(repo, CASES["file and name"][0])
    printed = home.run(repo.root / "src", "show", finding).stdout
    command = printed.partition("Still true?")[2].partition("\n")[0]
    home.run(repo.root / "src", *shlex.split(command)[1:])
    assert shown(client, shown(client, finding).successor_id).state == "current"


def test_a_symbol_that_moved_is_not_shown_with_the_rest_of_both_files(client, repo):
    others = functions(*(f"other{number}" for number in range(30)))
    repo.write(OLD | {"sums.py": others})
    repo.commit()
    record(client, "cart.py::total")
    repo.write({"cart.py": functions("pay"), "sums.py": f"{others}\n\n{TOTAL}"})
    [change] = client.recheck().changes
    assert (change.path, change.diff) == ("sums.py", "")
    assert change.note == "total seems to have moved here from cart.py. Its text is the same."
