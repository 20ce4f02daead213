"""Quotes where no hook saw the file, confirming many at once, following moves, and cues."""

import hashlib
import time

import pytest

from tests.conftest import FILES
from tests.support import ids, refused, state

CART, REFUND = "src/pay/cart.py", "src/pay/refund.py"
TEXT = "tax", "Totals include a fifth in tax."


def digest(repo, path):
    return {"path": path, "digest": hashlib.sha256((repo.root / path).read_bytes()).hexdigest()}


@pytest.mark.parametrize("quote", [":", "net", "return", ") // ", "TAX"])
def test_a_quote_must_say_something(client, quote):
    with refused("source_changed", "too short"):
        client.record(*TEXT, [{"path": CART, "quote": quote}], read_since=1)


def test_one_quote_serves_every_source_in_its_file(client):
    sources = [f"{CART}::TAX", {"path": CART, "symbol": "total", "quote": "def total(net):"}]
    with refused("source_changed", REFUND):
        client.record(*TEXT, [*sources, REFUND], read_since=1)
    assert client.record(*TEXT, sources, read_since=1).state == "current"


@pytest.mark.parametrize("source", [CART, f"{CART}::total"])
def test_a_confirming_quote_must_be_of_the_change(client, repo, source):
    finding = client.record(*TEXT, [source], as_is=True).id
    repo.write({CART: FILES[CART].replace("// 100", "/ 100.0")})
    old = {"path": source, "quote": "def total(net):"}
    with refused("source_changed", "line that changed"):
        client.confirm(finding, [old])
    with refused("source_changed", "line that changed"):
        client.record(*TEXT, [old], read_since=time.time() + 5)
    assert client.confirm(finding, [{"path": CART, "quote": "TAX) / 100.0"}]).state == "current"


def test_where_lines_were_only_removed_any_line_will_do(client, repo):
    finding = client.record(*TEXT, [CART], as_is=True).id
    repo.write({CART: FILES[CART].replace("TAX = 20\n", "")})
    assert client.confirm(finding, [{"path": CART, "quote": "def total(net):"}]).state == "current"


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "shift_jis"])
def test_a_quote_from_a_file_that_is_not_utf8_is_refused_with_a_way_on(client, repo, encoding):
    line = "message = '合計に税を含む'"
    repo.write({"text.py": line.encode(encoding)})
    with refused("invalid_argument", "not UTF-8.*digest"):
        client.record(*TEXT, [{"path": "text.py", "quote": line}])
    assert client.record(*TEXT, [digest(repo, "text.py")]).state == "current"


def test_one_call_confirms_many_and_reports_on_each(client, repo):
    first = client.record(*TEXT, [CART], as_is=True).id
    both = client.record("order", "Fees come off last.", [CART, REFUND], as_is=True).id
    symbol = client.record("rate", "One constant sets it.", [f"{CART}::TAX"], as_is=True).id
    repo.write({CART: FILES[CART].replace("20", "0x14"), REFUND: "FEE = 1\n"})
    reply = client.confirm(
        ids=[first, both, "feed", symbol[:8]],
        sources=[digest(repo, CART), digest(repo, "README.md")],
    )
    assert [(o.id, o.state, o.code) for o in reply.outcomes] == [
        (first, "current", ""),
        (both, "", "source_changed"),
        ("feed", "", "not_found"),
        (symbol[:8], "current", ""),
    ]
    assert state(client, both) == "stale"


@pytest.mark.parametrize("what", ["file", "symbol"])
@pytest.mark.parametrize("proof", ["digest", "as_is"])
def test_a_move_is_followed_without_repeating_the_statement(client, repo, what, proof):
    finding = client.record(*TEXT, [f"{CART}::total"], cues=["price too high"], as_is=True).id
    path = "src/basket/cart.py" if what == "file" else CART
    if what == "file":
        (repo.root / "src/basket").mkdir()
        repo.git("mv", CART, path)
    else:
        repo.write({CART: FILES[CART].replace("total", "gross")})
    repo.commit()
    with refused("source_changed", "seems to have gone"):
        client.confirm(finding)
    proof = {"sources": [digest(repo, path)]} if proof == "digest" else {"as_is": True}
    [outcome] = client.confirm(ids=[finding], **proof).outcomes
    assert f"Its id is now {outcome.successor_id}" in outcome.message
    [moved] = client.inspect(outcome.successor_id).findings
    assert (moved.statement, moved.state, list(moved.cues)) == (
        TEXT[1],
        "current",
        ["price too high"],
    )
    assert (moved.sources[0].path, moved.scope) == (path, "/" + path.rpartition("/")[0])
    assert state(client, finding) == "replaced"


def test_a_correction_keeps_the_text_that_it_leaves_out(home, client, repo):
    finding = client.record(*TEXT, [CART], category="decision", as_is=True).id
    moved = home.json(repo, "record", "--replaces", finding, REFUND)["id"]
    [shown] = client.inspect(moved).findings
    assert (shown.topic, shown.statement, shown.category) == (*TEXT, "decision")


def test_cues_can_be_added_later_and_are_no_part_of_the_id(home, client, repo):
    finding = client.record(*TEXT, [CART], as_is=True).id
    client.record("fees", "A refund keeps the fee.", [REFUND], as_is=True)
    assert ids(client.context("invoice amount surprisingly large")) == []
    home.run(repo, "confirm", finding, "--cue", "invoice amount is surprisingly large")
    assert ids(client.context("invoice amount surprisingly large")) == [finding]
    assert client.record(*TEXT, [CART], cues=["other words"], as_is=True).id == finding
    for cues, code in (
        (list("abcdef"), "limit_exceeded"),
        (["ghp_" + "a1B2" * 9], "secret_detected"),
    ):
        with refused(code):
            client.confirm(finding, cues=cues)


def test_a_new_searchs_matches_are_shown_and_a_changed_one_needs_proof(home, client, repo):
    claim = "tax users", "Only total() reads TAX_RATE."
    reply = client.record(*claim, [CART], as_is=True)
    assert not reply.notes
    searched = home.json(repo, "record", "--replaces", reply.id, CART, "--search", "src", "TAX")
    assert searched["notes"] == [f"2 lines match 'TAX' under 'src': '{CART}' (2)."]
    repo.write({"src/new.py": "TAX = 1\n"})
    assert state(client, searched["id"]) == "stale"
    with refused("source_changed", "search"):
        client.confirm(searched["id"])
    assert client.confirm(searched["id"], as_is=True).state == "current"


TWO = (
    "def f(user):\n    if user.banned:\n        return False\n    return True\n\n\n"
    "def g():\n    return 1\n"
)


def test_a_quote_confirms_only_the_findings_whose_change_it_is_of(client, repo):
    repo.write({CART: TWO})
    repo.commit()
    f, g = (client.record(n, f"It is {n}{n}.", [f"{CART}::{n}"], as_is=True).id for n in "fg")
    repo.write({CART: TWO.replace("True", "False").replace("return 1", "return 1000 * 2")})
    for quote, states in (("def f(user):", ["", ""]), ("return 1000 * 2", ["", "current"])):
        reply = client.confirm(ids=[f, g], sources=[{"path": CART, "quote": quote}])
        assert [outcome.state for outcome in reply.outcomes] == states


def test_what_a_digest_was_shown_with_outlasts_a_restart(own_home, repo):
    repo.write({CART: TWO})
    repo.commit()
    client = own_home.client(repo)
    f, g = (client.record(n, f"It is {n}{n}.", [f"{CART}::{n}"], as_is=True).id for n in "fg")
    repo.write({CART: TWO.replace("True", "False").replace("return 1", "return 2")})
    shown = [{"path": CART, "digest": client.recheck(ids=[f]).changes[-1].digest}]
    own_home.stop()
    assert [o.state for o in client.confirm(ids=[f, g], sources=shown).outcomes] == ["current", ""]


def test_a_line_that_leaves_a_symbol_is_shown(client, repo):
    code = "@login_required\n{}def admin():\n    one()\n    two()\n    log('{}')\n"
    repo.write({CART: code.format("", "in")})
    repo.commit()
    client.record("admin", "It takes a login.", [f"{CART}::admin"], as_is=True)
    repo.write({CART: code.format("def other():\n    pass\n\n\n", "entered")})
    assert "-@login_required" in client.recheck().changes[0].diff
    repo.write({CART: code.format("def other(): pass\n", "entered")})
    [change] = client.recheck().changes
    assert "-@login_required\n+@login_required\n" in change.diff
    assert "both removed and added has entered or left" in change.note


def test_a_helper_that_is_no_longer_called_is_not_shown_as_changed(client, repo):
    code = "def helper():\n    return 'untouched'\n\n\nX = 1\n\n\ndef admin():\n    {}\n"
    repo.write({CART: code.format("helper()")})
    repo.commit()
    client.record("admin", "It has help.", [f"{CART}::admin"], as_is=True)
    repo.write({CART: code.format("pass")})
    diff = client.recheck().changes[0].diff
    assert "-    helper()" in diff and "untouched" not in diff


@pytest.mark.parametrize("folder", ["src", "."])
def test_a_search_is_shown_whole_and_confirmed_by_path_and_digest(client, repo, folder):
    line = "route(" + "x" * 300 + ", auth={})\n"
    repo.write({CART: line.format(True)})
    repo.commit()
    repo.git("config", "color.ui", "always")
    finding = client.record(*TEXT, [{"path": folder, "search": "route("}], as_is=True).id
    repo.write({CART: line.format(False)})
    [change] = client.recheck().changes
    assert "auth=True" in change.code and "auth=False" in change.code
    assert (
        client.confirm(finding, [{"path": change.path, "digest": change.digest}]).state == "current"
    )


def test_a_search_of_one_file_moves_with_it(client, repo):
    sources = [f"{CART}::total", {"path": CART, "search": "TAX"}]
    finding = client.record(*TEXT, sources, as_is=True).id
    repo.git("mv", CART, "src/pay/basket.py")
    repo.commit()
    assert client.confirm(finding, [digest(repo, "src/pay/basket.py")]).state == "current"


def test_a_finding_that_its_own_branch_broke_fails_the_check(home, client, repo):
    repo.git("switch", "-qc", "feature")
    for rate in (5, 6):
        repo.write({CART: f"TAX = {rate}\n"})
        repo.commit()
        if rate == 5:
            client.record("rate", "It is a twentieth.", [CART], as_is=True)
    shown = home.run(repo, "impact", "--diff", "main...HEAD", "--markdown", "--check", code=1)
    assert "twentieth" in shown.stdout


@pytest.mark.parametrize("sources", [["README.md"], [REFUND], [REFUND, f"{CART}::TAX"]])
@pytest.mark.parametrize("replaces", [True, False])
def test_old_words_on_other_sources_need_the_proof_of_a_confirmation(
    client, repo, sources, replaces
):
    finding = client.record(*TEXT, [f"{CART}::total", REFUND], as_is=True).id
    repo.write({CART: FILES[CART].replace("100 + TAX", "100 - TAX")})
    replaced = finding if replaces else ""
    with refused("source_changed", CART):
        client.record(*TEXT, sources, replaces_id=replaced, read_since=time.time() + 5)
    assert ids(client.context("tax totals")) == []


def test_a_correction_without_sources_keeps_them_and_their_deciding_lines(client, repo):
    repo.write({CART: TWO})
    repo.commit()
    sources = [{"path": CART, "symbol": "f", "lines": [2, 3]}, REFUND]
    finding = client.record(*TEXT, sources, category="decision", scope="/", as_is=True).id
    repo.write({CART: "import os\n\n" + TWO.replace("True", "None")})
    with refused("source_changed", CART):
        client.record("", "It is a quarter.", [], replaces_id=finding)
    shown = [{"path": CART, "digest": client.recheck().changes[-1].digest}]
    reply = client.record("", "It is a quarter.", shown, replaces_id=finding)
    [kept] = client.inspect(reply.id).findings
    assert (kept.state, kept.topic, kept.category, kept.scope) == (
        "current",
        "tax",
        "decision",
        "/",
    )
    assert [(s.path, s.symbol, list(s.lines)) for s in kept.sources] == [
        (CART, "f", [4, 5]),
        (REFUND, "", []),
    ]


def test_a_confirmation_keeps_the_deciding_lines(client, repo):
    repo.write({CART: TWO})
    finding = client.record(*TEXT, [{"path": CART, "symbol": "f", "lines": [2, 3]}], as_is=True).id
    repo.write({CART: "import os\n\n" + TWO.replace("True", "None")})
    assert client.confirm(finding, as_is=True).event_ids
    assert list(client.inspect(finding).findings[0].sources[0].lines) == [4, 5]


def test_a_correction_is_refused_if_someone_changed_the_finding_first(client):
    finding = client.record(*TEXT, [CART], as_is=True).id
    version = client.inspect(finding).findings[0].version
    client.record("", "It is a quarter.", [CART], replaces_id=finding, as_is=True)
    with refused("changed_meanwhile"):
        client.record("", "It is a third.", [], replaces_id=finding, as_is=True, if_version=version)


def test_without_hooks_a_quote_must_be_of_the_uncommitted_change(client, repo):
    began = time.time()
    repo.write({CART: FILES[CART].replace("100 + TAX", "100 - TAX")})
    with refused("source_changed", "lines 5-5"):
        client.record(*TEXT, [{"path": CART, "quote": "def total(net):"}], read_since=began)
    assert client.record(*TEXT, [{"path": CART, "quote": "net * (100 - TAX)"}], read_since=began).id


def test_old_words_on_what_replaces_a_lost_source_need_that_to_be_read(client, repo):
    finding = client.record(*TEXT, [CART], as_is=True).id
    repo.git("rm", "-q", CART)
    again = {"replaces_id": finding, "read_since": time.time() + 5}
    with refused("source_changed", "new to this statement"):
        client.record("", "", [REFUND], **again)
    source = {"path": REFUND, "quote": "order.paid - order.fee"}
    assert client.record("", "", [source], **again).state == "current"
