"""Confirming, settling, retiring, retracting and undoing, in Chromium."""

import re

import pytest

from tests.conftest import FILES
from tests.support import state
from tests.ui import shop
from tests.ui.screen import button, delayed, expect, only_current, press_when_read, said, showing
from tests.ui.shop import CART, LOGIN, REFUND

# By the page's own timers, which keep their order however busy the machine is.
TAP_ON_THE_NEXT = """async () => {
  const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  const topic = () => document.querySelector(".detail:not([inert]) h1")?.textContent;
  while (topic() !== "sales tax") await pause(20);
  for (const key of "cqqqqqc") {
    await pause(300);
    dispatchEvent(new KeyboardEvent("keydown", { key }));
  }
}"""


def test_held_findings_are_worked_through_by_keyboard(visit, client, repo):
    tax, fee, lockout = shop.tax(client), shop.fee(client), shop.lockout(client)
    shop.edit(repo, CART, "20", "25")
    shop.edit(repo, REFUND, "- order.fee", "")
    shop.edit(repo, LOGIN, "3", "5")
    page = visit()
    page.keyboard.press("3")
    showing(page, "lockout")
    page.keyboard.press("j")
    showing(page, "refund fee")
    press_when_read(page, "x")
    expect(page.get_by_role("dialog")).to_be_visible()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    showing(page, "sales tax")
    press_when_read(page, "c")
    showing(page, "lockout")
    page.keyboard.press("e")
    page.keyboard.press("Control+a")
    page.keyboard.type("Five failed attempts lock an account.")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("heading", name="Nothing is held")).to_be_visible()
    assert [state(client, id_) for id_ in (tax, fee, lockout)] == [
        "current",
        "retracted",
        "replaced",
    ]
    assert client.search("five").matches[0].state == "current"


def two_held(visit, client, repo):
    ids = shop.tax(client), shop.fee(client)
    shop.edit(repo, CART, "20", "25")
    shop.edit(repo, REFUND, "- order.fee", "")
    page = visit("/findings", state="held")
    showing(page, "refund fee")
    return page, *ids


def test_a_key_acts_only_on_a_finding_that_there_was_time_to_read(visit, client, repo):
    page, tax, _ = two_held(visit, client, repo)
    page.evaluate(f"void (window.tapping = ({TAP_ON_THE_NEXT})())")
    press_when_read(page, "c")
    page.evaluate("tapping")
    said(page).to_contain_text("Confirmed “refund fee”")
    expect(button(page, "Confirm")).to_be_enabled()
    assert state(client, tax) == "stale"


def test_typing_after_an_early_e_is_not_taken_for_keys(visit, client, repo):
    page, tax, _ = two_held(visit, client, repo)
    with delayed(page, "review"):
        page.keyboard.type("jetax 1 cart")
    expect(page.get_by_label("Topic")).to_have_value("sales tax")
    assert state(client, tax) == "stale"


def test_a_slow_write_does_not_bring_back_someone_who_has_moved_on(visit, client, repo):
    page, *_ = two_held(visit, client, repo)
    with delayed(page, "confirm"):
        press_when_read(page, "c")
        page.keyboard.press("5")
        expect(page.locator("h1")).to_have_text("What agents were given")
    said(page).to_contain_text("Confirmed “refund fee”")
    expect(page.locator("nav .count")).to_have_text("1")
    assert "/log" in page.url


def test_undo_takes_back_a_confirmation_and_returns_to_it(visit, client, repo):
    page, _, fee = two_held(visit, client, repo)
    button(page, "Confirm").click()
    showing(page, "sales tax")
    page.keyboard.press("Control+z")
    showing(page, "refund fee")
    expect(page.locator(".list .topic")).to_have_count(2)
    assert state(client, fee) == "stale"


def test_a_finding_whose_file_is_gone_is_retired_and_brought_back(visit, client, repo):
    theirs = shop.by("ops", client, repo, "tries", "Tries are never reset.", LOGIN)
    (repo.root / LOGIN).unlink()
    page = visit(f"/findings/{theirs}")
    expect(page.locator(".flag")).to_have_text("Gone")
    expect(page.locator("footer .button")).not_to_contain_text([re.compile("Confirm|Retract")])
    press_when_read(page, "r")
    page.get_by_label("Reason").fill("Logins are another service's now.")
    page.keyboard.press("Enter")
    expect(page.locator(".badge")).to_have_text("Retired")
    expect(page.locator(".finding .callout")).to_contain_text("another service's")
    button(page, "Bring it back").click()
    expect(page.locator(".badge")).to_have_text("Stale")


def test_confirming_fails_if_the_code_has_changed_since_it_was_shown(visit, client, repo):
    tax = shop.tax(client)
    shop.edit(repo, CART, "20", "25")
    page = visit(f"/findings/{tax}")
    expect(page.locator(".added")).to_have_text(["TAX = 25"])
    shop.edit(repo, CART, "20", "0")
    button(page, "Confirm").click()
    expect(page.get_by_role("alert")).to_contain_text("The code changed after it was shown")
    assert state(client, tax) == "stale"
    expect(page.locator(".added")).to_have_text(["TAX = 0"])
    press_when_read(page, "c")
    expect(page.locator(".badge")).to_have_text("Current")
    expect(page.locator(".history li").first).to_contain_text("Confirmed")


def test_a_diff_is_not_swapped_under_its_reader(visit, client, repo):
    tax = shop.tax(client)
    shop.edit(repo, CART, "20", "25")
    page = visit(f"/findings/{tax}")
    expect(page.locator(".added")).to_have_text(["TAX = 25"])
    shop.edit(repo, CART, "20", "0")
    expect(page.locator(".notice")).to_contain_text("changed again")
    expect(page.locator(".added")).to_have_text(["TAX = 25"])
    button(page, "Show the change").click()
    expect(page.locator(".added")).to_have_text(["TAX = 0"])


def test_a_change_too_long_for_one_answer_is_shown_whole_and_confirmed(visit, client, repo):
    fee = shop.fee(client)
    added = "".join(
        f"setting_number_{number} = 'a value of some length'\n" for number in range(700)
    )
    repo.write({REFUND: FILES[REFUND] + added})
    page = visit(f"/findings/{fee}")
    expect(page.locator(".added")).to_have_count(700)
    button(page, "Confirm").click()
    expect(page.locator(".badge")).to_have_text("Current")


def test_confirming_follows_a_moved_file(visit, client, repo):
    fee = shop.fee(client)
    repo.git("mv", REFUND, "src/pay/returns.py")
    page = visit(f"/findings/{fee}")
    expect(page.locator(".exhibit header")).to_contain_text("src/pay/returns.py")
    expect(page.locator(".code")).to_contain_text("order.paid")
    button(page, "Confirm").click()
    expect(page.locator(".badge")).to_have_text("Current")
    assert [source.path for source in only_current(client).sources] == ["src/pay/returns.py"]


def test_a_search_shows_its_matches_and_a_new_one_is_confirmed(visit, client, repo):
    search = {"path": "src", "search": "ATTEMPTS"}
    id_ = client.record("limit", "Only the login counts attempts.", [search], as_is=True).id
    page = visit(f"/findings/{id_}")
    expect(page.locator(".line")).to_have_count(2)
    repo.write({"src/api.py": "print(ATTEMPTS)\n"})
    expect(page.locator(".added")).to_have_text(["src/api.py:1: print(ATTEMPTS)"])
    button(page, "Confirm").click()
    expect(page.locator(".badge")).to_have_text("Current")


def test_a_moved_file_that_is_also_searched_is_confirmed(visit, client, repo):
    sources = [REFUND, {"path": "src", "search": "order.fee"}]
    id_ = client.record("fee", "Only a refund reads the fee.", sources, as_is=True).id
    repo.git("mv", REFUND, "src/pay/returns.py")
    page = visit(f"/findings/{id_}")
    button(page, "Confirm").click()
    expect(page.locator(".badge")).to_have_text("Current")


def test_a_changed_binary_file_can_be_confirmed(visit, client, repo):
    repo.write({"logo.png": b"\0\1"})
    id_ = client.record("logo", "The logo is square.", ["logo.png"], as_is=True).id
    repo.write({"logo.png": b"\0\2"})
    page = visit(f"/findings/{id_}")
    button(page, "Confirm").click()
    expect(page.locator(".badge")).to_have_text("Current")


@pytest.mark.parametrize("key", ["a", "d"])
def test_a_conflict_stands_side_by_side_and_is_settled(visit, client, key):
    tax, rival = shop.tax(client), shop.rival_tax(client)
    page = visit(f"/findings/{tax}")
    statements = page.locator(".pair .statement")
    expect(statements).to_have_text([re.compile("Totals"), re.compile("later")])
    left, right = (each.bounding_box() for each in statements.all())
    assert (left["y"] == right["y"], left["x"] + left["width"] < right["x"]) == (True, True)
    press_when_read(page, key)
    expect(page.locator(".badge")).to_have_text(["Current"])
    assert state(client, rival) == "current"
    expect(page.locator(".history")).to_contain_text({"a": "agree", "d": "distinct"}[key])


def test_a_contradiction_is_not_asked_about_again_and_ends_with_the_wrong_side(visit, client):
    tax, rival = shop.tax(client), shop.rival_tax(client)
    page = visit(f"/findings/{tax}", state="held")
    button(page, "Contradict").click()
    expect(page.locator(".sheet .callout")).to_contain_text("They contradict each other")
    expect(page.locator("footer p")).to_contain_text("Correct or retire the wrong one")
    button(page, "Retract").last.click()
    button(page, "Retract for good").click()
    expect(page.get_by_role("heading", name="Nothing is held")).to_be_visible()
    assert (state(client, tax), state(client, rival)) == ("current", "retracted")
    expect(button(page, "Undo")).to_have_count(0)


def test_retracting_first_names_all_that_it_takes_or_brings_back(visit, client):
    tax = shop.tax(client)
    renamed = client.edit(tax, topic="VAT").id
    corrected = client.edit(renamed, topic="net prices", statement="Totals have no tax.").id
    for id_, effect in [(tax, "Erased with it.*VAT"), (corrected, "Brought back.*VAT")]:
        page = visit(f"/findings/{id_}")
        press_when_read(page, "x")
        expect(page.get_by_role("dialog")).to_contain_text(re.compile(effect))
        page.keyboard.press("Enter")  # Keeps it.
        expect(page.locator("dialog")).to_have_count(0)
    assert (state(client, tax), state(client, corrected)) == ("replaced", "current")
