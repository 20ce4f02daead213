"""Symbol findings through the real daemon and the installed command."""

import pytest

from tests.support import ids, state
from tests.symbols.test_edits import CASES

PATH = "src/pay/cart.py"
CART = """\
TAX = 20


def rate():
    return 100 + TAX


class Cart:
    def total(self):
        return self.net * rate() // 100

    def label(self):
        return "cart"
"""


@pytest.fixture
def finding(repo, client):
    repo.write({PATH: CART})
    repo.commit()
    return client.record("totals", "Totals include tax.", [f"{PATH}::total"], as_is=True).id


def test_lines_follow_the_symbol_through_unrelated_edits(repo, client, finding):
    [source] = client.context(paths=[PATH]).findings[0].sources
    assert (source.symbol, list(source.lines)) == ("Cart.total", [9, 10])
    edited = "import os\n\n" + CART.replace('"cart"', '"basket"')
    repo.write({PATH: edited.replace("\n", "\r\n")})
    [source] = client.context(paths=[PATH]).findings[0].sources
    assert list(source.lines) == [11, 12]


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("// 100", "/ 100", "Cart.total changed"),
        ("100 + TAX", "100 - TAX", "rate, which Cart.total rests on"),
        ("TAX = 20", "TAX = 21", "TAX, which Cart.total rests on"),
    ],
)
def test_the_reason_and_the_diff_name_what_changed(repo, client, finding, old, new, reason):
    repo.write({PATH: CART.replace(old, new)})
    assert ids(client.context(paths=[PATH])) == []
    [shown] = client.inspect(finding).findings
    assert reason in shown.reason
    assert new in shown.sources[0].diff
    repo.write({PATH: CART + "\n# Back again.\n"})
    assert ids(client.context(paths=[PATH])) == [finding]


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [("def total", "def gross", "is gone"), ("def label(self)", "def label(", "cannot read")],
)
def test_a_symbol_that_cannot_be_found_is_held(repo, client, finding, old, new, reason):
    repo.write({PATH: CART.replace(old, new)})
    [shown] = client.inspect(finding).findings
    assert shown.state == "stale"
    assert reason in shown.reason


def test_an_unknown_symbol_is_refused_with_the_nearest(home, repo, finding):
    done = home.run(repo, "record", "--topic", "t", "--statement", "s", f"{PATH}::totl", code=1)
    assert "Cart.total" in done.stderr


def test_the_reply_names_what_was_chosen(repo, client):
    repo.write({PATH: CART + "\n\nclass Order:\n    def total(self): ...\n"})

    def notes(topic, **source):
        return list(client.record(topic, f"{topic}.", [{"path": PATH, **source}], as_is=True).notes)

    assert notes("exact", symbol="Cart.total") == []
    assert notes("short", symbol="label") == ["'label' was recorded as 'Cart.label'."]
    assert notes("hinted", symbol="total", lines=[17, 17]) == [
        "'total' was recorded as 'Order.total'."
    ]
    assert notes("misplaced", symbol="rate", lines=[12, 13]) == [
        "'rate' was recorded as 'rate', lines 4-5."
    ]
    assert notes("mended", symbol="Order.label", lines=[13, 13]) == [
        "'Order.label' was recorded as 'Cart.label'."
    ]
    [note] = notes("twice", symbol="total")
    assert "whole" in note and "'Cart.total', 'Order.total'" in note


def test_a_function_beside_a_type_member_of_its_name_is_what_holds(repo, client):
    form = """\
type Auth = { login: () => void };
export function Form() {
  const login = useCallback(() => post("/session"), []);
  return <button onClick={login} />;
}
"""
    repo.write({"form.tsx": form})
    sources = {"bare": {"symbol": "login"}, "hinted": {"symbol": "login", "lines": [3, 3]}}
    found = [
        client.record(topic, f"It is {topic}.", [{"path": "form.tsx", **source}], as_is=True).id
        for topic, source in sources.items()
    ]
    repo.write({"form.tsx": form + "export const other = 1;\n"})
    assert [state(client, id_) for id_ in found] == ["stale", "current"]
    repo.write({"form.tsx": form.replace("/session", "/token")})
    assert [state(client, id_) for id_ in found] == ["stale", "stale"]


def test_a_file_without_a_grammar_is_recorded_whole(repo, client):
    repo.write({"cart.lua": "function total() end\n"})
    reply = client.record("totals", "Totals include tax.", ["cart.lua::total"], as_is=True)
    assert "whole" in reply.notes[0]
    repo.write({"cart.lua": "function total() end\nfunction other() end\n"})
    assert state(client, reply.id) == "stale"


def test_the_names_of_what_a_symbol_uses_are_not_stored(own_home, repo):
    repo.write({PATH: CART.replace("TAX", "UNMISTAKABLE_LEVY")})
    client = own_home.client(repo)
    id_ = client.record("totals", "Totals include tax.", [f"{PATH}::total"], as_is=True).id
    repo.write({PATH: CART.replace("TAX", "UNMISTAKABLE_LEVY").replace("20", "21")})
    assert "UNMISTAKABLE_LEVY" in client.inspect(id_).findings[0].reason
    own_home.stop()
    assert b"UNMISTAKABLE_LEVY" not in own_home.stored()


@pytest.mark.parametrize(
    "held", [c for c in CASES if c.title == "helper: two hops"], ids=lambda case: case.path
)
def test_each_language(repo, client, held):
    [unrelated] = [c for c in CASES if (c.path, c.title) == (held.path, "function moved")]
    repo.write({held.path: held.before})
    source = f"{held.path}::{held.symbol}"
    reply = client.record("totals", "Totals include tax.", [source], as_is=True)
    assert "whole" not in str(reply.notes)
    repo.write({held.path: unrelated.after})
    assert ids(client.context(paths=[held.path])) == [reply.id]
    repo.write({held.path: held.after})
    assert ids(client.context(paths=[held.path])) == []
    assert "scale" in client.inspect(reply.id).findings[0].reason.lower()
