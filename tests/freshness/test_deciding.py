"""The lines that a recorder points at are kept, followed, and said to have changed or not."""

import pytest

from learnd_daemon.model.deciding import Region

CART = "cart.py"
CODE = """\
from decimal import Decimal

FREE_FROM = 50


def rate(country):
    return Decimal(5)


def shipping(order):
    weight = sum(item.weight for item in order.items)
    log("weighed", order.id, weight)
    if order.total >= FREE_FROM and order.country in ("DE", "AT"):
        return Decimal(0)
    surcharge = weight // 10
    return rate(order.country) + surcharge
"""
REFORMATTED = CODE.replace(
    """    if order.total >= FREE_FROM and order.country in ("DE", "AT"):\n""",
    """    if (\n        order.total >= FREE_FROM\n        and order.country in ('DE', 'AT',)\n"""
    "    ):\n",
)
LINES = (13, 14)


@pytest.mark.parametrize(
    ("text", "lines", "changed"),
    [
        ("# Prices\n\n" + CODE, (15, 16), False),
        (CODE.replace("    if order", "    audit(order)\n    if order"), (14, 15), False),
        (CODE.replace("    surcharge =", "    audit(order)\n    surcharge ="), LINES, False),
        (CODE.replace('"weighed", order.id, ', "").replace("// 10", "// 20"), LINES, False),
        (CODE.replace(">=", ">"), LINES, True),
        (CODE.replace("        return Decimal(0)", "    return Decimal(0)"), LINES, True),
        (CODE.replace("return Decimal(0)", "note()\n        return NOTHING"), (13, 15), True),
        (CODE.replace("if order.total >= FREE_FROM and", "if"), LINES, True),
        (REFORMATTED, (13, 17), True),
        ("def shipping(order):\n    return 0\n", None, True),
    ],
)
def test_following(text, lines, changed):
    landmarks = Region(CODE.encode()).landmarks(LINES)
    assert Region(text.encode()).follow(landmarks) == (lines, changed)


def test_a_copy_of_the_lines_does_not_pass_for_them():
    code = "if (paid) {\n  return total;\n}\nretry(order, card, 3, now, log);\n"
    code += "if (free) {\n  return total;\n}\n"
    landmarks = Region(code.encode()).landmarks((6, 7))
    assert Region(f"\n{code}".encode()).follow(landmarks) == ((7, 8), False)
    edited = code.replace("free) {\n  return total", "free) {\n  return 0")
    assert Region(edited.encode()).follow(landmarks) == ((6, 7), True)


@pytest.fixture(params=["shipping", ""], ids=["symbol", "file"])
def symbol(request):
    return request.param


def record(client, repo, symbol, lines=LINES):
    repo.write({CART: CODE})  # Never committed, so git cannot help.
    source = {"path": CART, "symbol": symbol, "lines": lines}
    return client.record("shipping", "It is free from 50.", [source], as_is=True).id


def listed(client):
    (finding,) = client.status().held
    return finding.state, finding.reason


def lines_of(client):
    (finding,) = client.context("shipping").findings
    return tuple(finding.sources[0].lines)


def test_they_are_delivered_where_they_are_today(client, repo):
    record(client, repo, "shipping")
    assert lines_of(client) == LINES
    repo.write({CART: "def other():\n    pass\n" + CODE})
    assert lines_of(client) == (15, 16)
    repo.write({CART: REFORMATTED})
    assert lines_of(client) == (13, 17)


@pytest.mark.parametrize(
    ("given", "kept"), [((), (10, 16)), ((1, 12), (10, 12)), ((3, 3), (10, 16))]
)
def test_only_lines_in_the_symbol_are_kept(client, repo, given, kept):
    record(client, repo, "shipping", given)
    assert lines_of(client) == kept


def test_the_reason_says_first_whether_they_changed(client, repo, symbol):
    record(client, repo, symbol)
    cause = "shipping changed in cart.py" if symbol else "cart.py changed"
    repo.write({CART: CODE.replace("// 10", "// 20")})
    assert listed(client) == ("stale", f"deciding lines unchanged: {cause}")
    repo.write({CART: CODE.replace(">=", ">")})
    assert listed(client) == ("stale", f"deciding lines changed: {cause}")


def test_lines_in_a_member_of_a_cited_class(client, repo):
    code = "class Cart:\n    def fee(self):\n        return 5\n"
    code += "\n    def tax(self):\n        return 1\n"
    repo.write({CART: code})
    source = {"path": CART, "symbol": "Cart", "lines": (2, 3)}
    client.record("fee", "It is five.", [source], as_is=True)
    repo.write({CART: code.replace("1", "2")})
    assert listed(client)[1].startswith("deciding lines unchanged: ")
    repo.write({CART: code.replace("5", "6")})
    assert listed(client)[1].startswith("deciding lines changed: Cart.fee")
    repo.write({CART: code.replace("    def fee(self):\n        return 5\n", "")})
    assert listed(client)[1] == "deciding lines changed: Cart changed in cart.py"


def test_a_reason_leads_with_a_function_before_an_import(client, repo):
    record(client, repo, "shipping")
    repo.write({CART: CODE.replace("from decimal", "from money").replace("(5)", "(6)")})
    assert listed(client)[1].startswith("deciding lines unchanged: rate, ")


def test_a_reason_names_a_caller_as_one(client, repo):
    record(client, repo, "shipping")
    repo.write({CART: CODE + "\n\ndef checkout(order):\n    return shipping(order)\n"})
    cause = "checkout, calling or overriding shipping, changed in cart.py"
    assert listed(client)[1] == f"deciding lines unchanged: {cause}"


@pytest.mark.parametrize("typed", ["Order.shipping", "shiping"])
def test_they_mend_a_wrong_name(client, repo, typed):
    record(client, repo, typed)
    (finding,) = client.context("shipping").findings
    assert (finding.sources[0].symbol, tuple(finding.sources[0].lines)) == ("shipping", LINES)


def test_a_reason_leads_with_the_source_whose_lines_changed(client, repo):
    repo.write({CART: CODE})
    sources = ["README.md", {"path": CART, "symbol": "shipping", "lines": LINES}]
    client.record("shipping", "It is free from 50.", sources, as_is=True)
    repo.write({"README.md": "", CART: CODE.replace(">=", ">")})
    assert listed(client)[1] == "deciding lines changed: shipping changed in cart.py (+1 more)"


def test_they_outlast_confirmations(client, repo, symbol):
    finding = record(client, repo, symbol)
    edited = CODE.replace("    if order", "    audit(order)\n    if order")
    repo.write({CART: edited})
    client.confirm(finding, as_is=True)
    assert lines_of(client) == (14, 15)
    repo.write({CART: edited.replace("return Decimal(0)", "note()\n        return NOTHING")})
    client.confirm(finding, as_is=True)
    assert lines_of(client) == (14, 16)


def test_they_outlast_a_record_that_leaves_them_out(client, repo, symbol):
    finding = record(client, repo, symbol)
    assert record(client, repo, symbol, lines=()) == finding
    assert lines_of(client) == LINES


def test_they_outlast_a_move(client, repo, symbol):
    finding = record(client, repo, symbol)
    repo.commit()
    repo.git("mv", CART, "basket.py")
    repo.write({"basket.py": "# Moved.\n" + CODE})
    (step,) = (s for s in client.inspect(finding).findings[0].steps if s.action == "confirm")
    client.confirm(finding, step.sources)
    assert lines_of(client) == (14, 15)
