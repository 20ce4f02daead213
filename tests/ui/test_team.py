"""The page beside a second author, through a live hub."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.conftest import FILES
from tests.support import Home, Repo
from tests.team.hubs import Hub, SqliteDatabase
from tests.team.network import Network
from tests.team.people import Person
from tests.ui import shop
from tests.ui.browser import Ui
from tests.ui.screen import button, expect, said, showing


@pytest.fixture
def pair(tmp_path):
    """Two members, each with a daemon and a checkout. Neither has joined."""
    with contextlib.ExitStack() as stack:
        hub = stack.enter_context(Hub(SqliteDatabase(tmp_path / "hub")))
        with ThreadPoolExecutor() as aside:  # Playwright has an event loop on this thread.
            tokens = aside.submit(hub.database.invite, "shop", "one", "two").result()
        people = []
        for number, token in enumerate(tokens):
            network = stack.enter_context(Network(hub))
            home = stack.enter_context(Home(tmp_path / f"home{number}"))
            people.append(Person(home, Repo.create(tmp_path / str(number), FILES), network, token))
        yield people


def test_a_teammates_finding_is_seen_edited_and_retired(window, pair):
    me, other = pair
    shop.fee(me.client)
    me.join(share_existing=True)
    other.join()
    with Ui(me.home, me.repo) as ui:
        page = window.new_page()
        page.goto(ui.at(f"/findings?{ui.query}&state=all"))
        theirs = shop.tax(other.client)
        expect(page.locator(".list .topic")).to_have_text(["sales tax", "refund fee"])
        page.locator(".match", has_text="sales tax").click()
        showing(page, "sales tax")
        expect(page.locator(".byline")).to_contain_text("by two")
        expect(button(page, "Retract")).to_have_count(0)

        button(page, "Correct").click()
        page.get_by_label("Cues").fill("VAT")
        corrected = other.client.edit(theirs, statement="Totals include a fifth in tax.").id
        me.wait_for(corrected, "current")
        button(page, "Save").click()
        expect(page.get_by_role("alert")).to_contain_text("Someone changed this finding")
        assert me.state(theirs) == "replaced"
        page.get_by_text("the finding that took its place").click()
        button(page, "Take it up").click()
        button(page, "Save").click()
        said(page).to_contain_text("Saved")
        expect(page.locator(".statement")).to_have_text("Totals include a fifth in tax.")
        expect(page.locator(".cues a")).to_have_text(["VAT"])

        button(page, "Retire").click()
        page.get_by_label("Reason").fill("The bank adds it.")
        page.keyboard.press("Enter")
        other.wait_for(corrected, "retired")
        button(page, "Undo").click()
        other.wait_for(corrected, "current")
