"""The form that corrects a finding, in Chromium."""

import pytest

from tests.conftest import FILES
from tests.support import state
from tests.ui import shop
from tests.ui.screen import button, expect, only_current, said, showing
from tests.ui.shop import CART, REFUND


def fill_in(page, **fields):
    button(page, "Correct").click()
    for label, text in fields.items():
        page.get_by_label(label).fill(text)


def save(page):
    page.keyboard.press("Control+Enter")


def cited(client):
    return [(s.path, s.symbol, list(s.lines)) for s in only_current(client).sources]


def test_a_correction_fails_on_changed_code_and_keeps_what_was_typed(visit, client, repo):
    tax = shop.tax(client)
    page = visit(f"/findings/{tax}")
    fill_in(page, Statement="Totals include a quarter in tax.", Cues="wrong price\n\nVAT")
    shop.edit(repo, CART, "20", "25")
    save(page)
    expect(page.get_by_role("alert")).to_contain_text("Nothing was saved")
    expect(page.locator(".added")).to_have_text(["TAX = 25"])
    assert state(client, tax) == "stale"
    button(page, "Take it up").click()
    save(page)
    expect(page.locator(".statement")).to_have_text("Totals include a quarter in tax.")
    assert (only_current(client).cues, state(client, tax)) == (["wrong price", "VAT"], "replaced")
    button(page, "Undo").click()
    expect(page.locator(".badge")).to_have_text("Stale")


def test_a_correction_drops_a_lost_file_and_follows_cited_lines(visit, client, repo):
    id_ = client.record("money", "Both use cents.", [f"{CART}:4-5", REFUND], as_is=True).id
    (repo.root / REFUND).unlink()
    shop.edit(repo, CART, "TAX = 20\n", "TAX = 20\nCENTS = 100\n")
    page = visit(f"/findings/{id_}")
    expect(page.locator("footer p")).to_contain_text(REFUND)
    fill_in(page, Statement="The cart uses cents.")
    save(page)
    expect(page.locator(".badge")).to_have_text("Current")
    assert cited(client) == [(CART, "", [5, 6])]


def test_an_unticked_source_is_dropped_and_a_lost_symbol_is_named_anew(visit, client, repo):
    search = {"path": "src", "search": "ATTEMPTS"}
    mixed = client.record("limit", "One file counts attempts.", [REFUND, search], as_is=True).id
    page = visit(f"/findings/{mixed}")
    fill_in(page)
    page.get_by_text("Sources, scope and category").click()
    page.get_by_role("checkbox", name=REFUND).uncheck()
    save(page)
    said(page).to_contain_text("Corrected")
    assert cited(client) == [("src", "", [])]

    tax = shop.tax(client)
    repo.write({CART: "def gross(cart):\n    return sum(item.with_tax for item in cart)\n"})
    page = visit(f"/findings/{tax}")
    fill_in(page, **{f"Symbol in {CART}": "gross"})
    save(page)
    expect(page.locator(".badge")).to_have_text("Current")
    expect(page.locator(".labels")).to_contain_text("gross")


def test_symbols_that_moved_to_two_files_are_shown_and_kept_in_each(visit, client, repo):
    sources = [f"{CART}::total", f"{REFUND}::refund"]
    id_ = client.record("money", "Both work in cents.", sources, as_is=True).id
    repo.write({CART: "", REFUND: "", "src/a.py": FILES[CART], "src/b.py": FILES[REFUND]})
    page = visit(f"/findings/{id_}")
    expect(page.locator(".exhibit")).to_contain_text(["net * (100", "order.paid"])
    fill_in(page, Statement="Both work in whole cents.")
    save(page)
    expect(page.locator(".badge")).to_have_text("Current")
    assert [each[:2] for each in cited(client)] == [("src/a.py", "total"), ("src/b.py", "refund")]


def test_a_symbol_that_has_become_ambiguous_is_not_widened(visit, client, repo):
    tax = shop.tax(client)
    twin = "\n\nclass Cart:\n    def total(self):\n        return 0\n"
    repo.write({CART: FILES[CART].replace("20", "25") + twin})
    page = visit(f"/findings/{tax}")
    fill_in(page, Statement="Totals include a quarter in tax.")
    save(page)
    said(page).to_contain_text("Corrected")
    assert [symbol for _, symbol, _ in cited(client)] == ["total"]


@pytest.mark.parametrize("is_stale", [False, True])
def test_case_category_and_no_cues_are_really_saved(visit, client, repo, is_stale):
    tax = shop.tax(client)
    if is_stale:
        shop.edit(repo, CART, "20", "25")
    page = visit(f"/findings/{tax}")
    fill_in(page, Statement="Totals include TAX, rounded down.", Cues="")
    page.get_by_text("Sources, scope and category").click()
    page.get_by_label("Category").select_option("decision")
    save(page)
    expect(page.locator(".statement")).to_have_text("Totals include TAX, rounded down.")
    finding = only_current(client)
    assert (finding.category, finding.cues) == ("decision", [])


def test_it_never_says_saved_when_nothing_was(visit, client):
    page = visit(f"/findings/{shop.tax(client)}")
    fill_in(page, Statement="  ")
    save(page)
    expect(page.locator("textarea:invalid")).to_be_visible()
    page.get_by_label("Statement").fill("Totals include tax, rounded down.")
    save(page)
    said(page).to_contain_text("Nothing was changed")


def test_a_new_cue_does_not_confirm_a_stale_finding(visit, client, repo):
    tax = shop.tax(client)
    shop.edit(repo, CART, "20", "25")
    page = visit(f"/findings/{tax}")
    fill_in(page, Cues="VAT")
    save(page)
    expect(page.locator(".cues a")).to_have_text(["VAT"])
    assert state(client, tax) == "stale"


def test_anothers_cues_reach_the_page_and_outlast_a_draft(visit, client):
    tax = shop.tax(client)
    page = visit(f"/findings/{tax}")
    client.edit(tax, cues=["first", "second"])
    expect(page.locator(".cues a")).to_have_text(["first", "second"])
    fill_in(page, Cues="first\nmine")
    client.edit(tax, cues=["first", "second", "theirs"])
    save(page)
    expect(page.get_by_role("alert")).to_contain_text("Someone changed this finding")
    button(page, "Take it up").click()
    save(page)
    expect(page.locator(".cues a")).to_have_text(["first", "mine", "theirs"])


def test_a_draft_survives_until_it_is_discarded(visit, client):
    tax, _ = shop.tax(client), shop.fee(client)
    page = visit(f"/findings/{tax}")
    fill_in(page, Statement="Half a thought")
    page.locator(".code").click()
    page.keyboard.press("Escape")
    button(page, "Take it up").click()
    page.get_by_label("Search findings").fill("refund")
    showing(page, "refund fee")
    page.get_by_label("Search findings").fill("rounded")
    page.reload()
    button(page, "Take it up").click()
    expect(page.get_by_label("Statement")).to_have_value("Half a thought")
    page.keyboard.press("Escape")
    button(page, "Discard it").click()
    fill_in(page)
    expect(page.get_by_label("Statement")).to_have_value("Totals include tax, rounded down.")
