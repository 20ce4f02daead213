"""Looking through findings, in Chromium."""

import re

import pytest

from tests.support import Repo, wait_for
from tests.ui import shop
from tests.ui.browser import Ui, stand_in_browser
from tests.ui.screen import expect, press_when_read
from tests.ui.shop import CART, LOGIN, REFUND


def topics(page):
    return expect(page.locator(".list .topic"))


def test_the_map_leads_to_folders_and_files(visit, client, repo):
    shop.tax(client)
    shop.fee(client)
    shop.edit(repo, REFUND, "- order.fee", "+ order.fee")
    page = visit()
    tiles = page.locator(".tile")
    expect(tiles).to_have_text(["cart.py1 current", "refund.py1 held", "login.py"])
    expect(tiles.nth(1)).to_have_attribute("title", re.compile(r"refund.py\n\d+ B\n1 held"))
    areas = [(box := tile.bounding_box())["width"] * box["height"] for tile in tiles.all()]
    sizes = [(repo.root / path).stat().st_size for path in (CART, REFUND)]
    assert areas[0] / areas[1] == pytest.approx(sizes[0] / sizes[1], rel=0.05)
    assert len({t.evaluate("t => getComputedStyle(t).backgroundImage") for t in tiles.all()}) == 3
    page.locator(".group", has_text="pay/").click(position={"x": 20, "y": 10})
    expect(page.locator("h1")).to_have_text("shop/src/pay")
    page.locator(".tile", has_text="cart.py").click()
    topics(page).to_have_text(["sales tax"])
    page.go_back()
    expect(page.locator("h1")).to_have_text("shop/src/pay")


def test_switching_checkouts_keeps_the_finding_in_view(visit, home, client, repo, tmp_path):
    tax, other = shop.tax(client), Repo(tmp_path / "hotfix")
    repo.git("worktree", "add", "-q", str(other.root))
    shop.edit(other, CART, "20", "25")
    home.client(other).status()
    page = visit(f"/findings/{tax}")
    expect(page.locator(".badge")).to_have_text("Current")
    page.get_by_label("Checkout").select_option(str(other.root))
    expect(page.locator(".badge")).to_have_text("Stale")
    shop.edit(other, CART, "20", "20")
    expect(page.locator(".badge")).to_have_text("Current")


def test_search_as_you_type_and_filters(visit, client, repo):
    shop.tax(client)
    shop.fee(client)
    shop.by("ops", client, repo, "tries", "Tries are never reset.", LOGIN)
    shop.edit(repo, REFUND, "- order.fee", "")
    page = visit()
    page.keyboard.type("/rounding")
    topics(page).to_have_text(["sales tax"])
    expect(page.locator(".list mark")).to_have_text(["round"])
    expect(page.locator(".detail h1")).to_have_text("sales tax")
    page.keyboard.type(" zebra")
    expect(page.get_by_text("No finding matches")).to_be_visible()
    page.get_by_label("Search findings").fill("")
    page.get_by_label("Author").select_option("ops")
    topics(page).to_have_text(["tries"])
    page.get_by_label("Author").select_option("")
    page.get_by_label("Folder").select_option("src/pay")
    topics(page).to_have_text(["refund fee", "sales tax"])
    page.get_by_label("State", exact=True).select_option("held")
    topics(page).to_have_text(["refund fee"])
    page.reload()
    topics(page).to_have_text(["refund fee"])


def test_a_long_list_goes_on_as_it_is_scrolled(visit, client, repo):
    for number in range(50):
        shop.by("ops", client, repo, f"rule{number}", f"Rule{number} applies{number}.", LOGIN)
    page = visit("/findings")
    topics(page).to_have_count(40)
    page.locator(".list .match").last.scroll_into_view_if_needed()
    topics(page).to_have_count(50)


def test_a_finding_has_an_address_that_works_in_another_tab(visit, window, ui, client):
    shop.tax(client)
    first = visit("/findings")
    expect(first).to_have_url(re.compile("/findings/"))
    assert (ui.token in first.url, window.cookies()) == (False, [])
    page = window.new_page()
    page.goto(first.url)
    expect(page.locator(".statement")).to_have_text("Totals include tax, rounded down.")
    expect(page.locator(".cues a")).to_have_text(["price is too high at checkout"])
    expect(page.locator(".code .keyword")).to_have_text(["def", "return"])
    expect(page.locator(".history li")).to_have_text([re.compile("Recorded by")])


def test_folded_lines_open(visit, client, repo):
    repo.write({"long.py": "".join(f"v{number} = 0\n" for number in range(1, 401))})
    id_ = client.record("middle", "It is zero.", ["long.py:300-301"], as_is=True).id
    page = visit(f"/findings/{id_}")
    expect(page.locator(".code code")).to_have_text(["v300 = 0", "v301 = 0"])
    for remaining in (202, 301, 400):
        page.locator(".fold").first.click()
        expect(page.locator(".code code")).to_have_count(remaining)
    expect(page.locator(".code code")).to_have_text([f"v{n} = 0" for n in range(1, 401)])


def test_deciding_lines_are_marked_where_they_are_today(visit, client, repo):
    tax = client.record("tax", "It rounds down.", [f"{CART}::total:5-5"], as_is=True).id
    page = visit(f"/findings/{tax}")
    expect(page.locator(".labels > *")).to_have_text([CART, "total 5–5"])
    expect(page.locator(".deciding")).to_contain_text(["// 100"])
    shop.edit(repo, CART, "// 100", "/ 100")
    expect(page.locator(".flag")).to_have_text("Deciding lines changed")
    expect(page.locator("details .deciding")).to_contain_text(["TAX) / 100"])


def test_the_log_shows_what_a_conversation_was_given_and_missed(visit, home, client, repo):
    shop.tax(client)
    shop.fee(client)
    shop.edit(repo, REFUND, "- order.fee", "")
    with home.adapter(repo) as agent:
        agent.call("get_context", user_intent="is sales tax rounded down")
        agent.call("get_context", user_intent="does a refund keep the refund fee")
    page = visit("/log")
    expect(page.get_by_role("region", name="Given in full")).to_contain_text("sales tax")
    page.get_by_role("region", name="Missed while held").get_by_text("refund fee").click()
    expect(page.locator(".list .uses")).to_have_text(["missed 1×", "given 1×"])
    expect(page.locator(".byline .uses")).to_have_text("missed 1 time")


def test_the_overview_says_when_much_is_held_and_what_to_run(visit, client, repo):
    for number in range(20):
        shop.by("ops", client, repo, f"rule{number}", f"Rule{number} applies{number}.", LOGIN)
    shop.edit(repo, LOGIN, "3", "5")
    page = visit()
    expect(page.locator(".callout")).to_contain_text("20 of 20 findings are held")
    expect(page.locator(".callout .command")).to_have_text("learnd upkeep on")
    expect(page.get_by_role("heading", name="Upkeep is off")).to_be_visible()


def test_an_edit_shows_without_a_reload(visit, client, repo):
    tax = shop.tax(client)
    overview, page = visit(), visit(f"/findings/{tax}")
    expect(page.locator(".badge")).to_have_text("Current")
    shop.edit(repo, CART, "20", "25")
    expect(page.locator(".line.removed")).to_have_text(["TAX = 20"])
    expect(page.locator(".line.added .mark")).to_have_text(["25"])
    expect(page.locator("nav .count")).to_have_text("1")
    expect(overview.locator(".tile", has_text="cart.py")).to_contain_text("1 held")
    shop.fee(client)
    topics(page).to_have_text(["refund fee", "sales tax"])


def test_markup_stays_text(visit, window, ui, client, repo):
    markup = "<img src=x onerror=alert(1)>"
    path = f"src/{markup}/{markup}.py"
    repo.write({path: "x = 1\n"})
    repo.commit()
    id_ = shop.by(markup, client, repo, markup, f"`{markup}` <script>alert(1)</script>", path)
    client.confirm(id_, cues=[markup], as_is=True)
    happened = []
    window.on("dialog", lambda dialog: happened.append(dialog.message))
    window.on("request", lambda r: r.url.startswith(ui.origin) or happened.append(r.url))
    task = visit("/task", intent=markup, why=id_)
    expect(task.locator(".candidate .topic")).to_have_text([markup])
    repo.write({path: f"x = 1  # </code>{markup}\n"})
    overview, page = visit(folder="src"), visit(f"/findings/{id_}", q=markup)
    expect(overview.locator(".entries")).to_contain_text(markup)
    for part in (".list .topic", ".detail h1", ".byline", ".cues", ".path", ".added", ".history"):
        expect(page.locator(part)).to_contain_text(markup)
    press_when_read(page, "r")
    expect(page.get_by_role("dialog")).to_contain_text("<script>")
    assert [each.locator("main img, main script").count() for each in window.pages] == [0, 0, 0]
    assert happened == []
    # Were some code to try, the policy would stop it.
    with pytest.raises(Exception, match="TrustedHTML"):
        page.evaluate("markup => document.body.innerHTML = markup", markup)


def test_empty_and_error_states_say_what_to_do(visit, window, ui, client):
    stranger = window.new_page()
    stranger.goto(f"{ui.origin}/findings")
    expect(stranger.get_by_role("alert")).to_contain_text("Open the whole address")
    expect(visit().locator("aside")).to_contain_text("learnd survey")
    expect(visit("/findings", folder=CART).locator(".empty")).to_contain_text(f"survey {CART}")
    expect(visit("/findings/ffff").get_by_role("alert")).to_contain_text("No finding")
    expect(stranger.get_by_text("No findings yet")).to_be_visible()  # Another tab got the token.


def test_the_page_outlives_the_daemon_and_says_when_its_server_stops(window, own_home, repo):
    client, page = own_home.client(repo), window.new_page()
    tax = shop.tax(client)
    with Ui(own_home, repo) as ui:
        page.goto(ui.at(f"/findings/{tax}"))
        expect(page.locator(".live")).to_have_text("Live")
        own_home.stop()
        expect(page.get_by_role("alert").first).to_contain_text("learnd daemon start")
        assert client.running() is None
        client.hello()
        shop.edit(repo, CART, "20", "25")
        expect(page.locator(".badge")).to_have_text("Stale")
        assert "Traceback" not in ui.stop()
    expect(page.locator(".live")).to_have_text("Not connected")
    page.keyboard.press("1")
    expect(page.get_by_role("alert")).to_contain_text("Run learnd ui again")


def test_the_theme_follows_the_system_until_it_is_switched(visit):
    def is_dark():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(re.search(r"\d+", colour)[0]) < 128

    page = visit()
    assert not is_dark()
    page.emulate_media(color_scheme="dark")
    assert is_dark()
    page.get_by_label("Switch theme").click()
    page.reload()
    assert not is_dark()


def test_every_screen_fits_a_narrow_window(visit, client):
    def overflowing():
        return page.evaluate(
            """[...document.querySelectorAll("body *")]
            .filter((each) => each.getBoundingClientRect().right > innerWidth)
            .map((each) => each.className)"""
        )

    shop.tax(client)
    shop.rival_tax(client)
    shop.fee(client)
    page = visit(intent="refund fee")
    page.set_viewport_size({"width": 360, "height": 700})
    wait_for(lambda: page.locator(".tile").count() and not overflowing())
    page.get_by_role("link", name="Try a task").click()
    page.get_by_label("Task").fill("refund fee")
    expect(page.locator(".candidate")).to_have_count(1)
    assert overflowing() == []
    page.get_by_role("link", name="Findings", exact=True).click()
    page.locator(".match.conflict").first.click()
    expect(page.locator(".pair .statement")).to_have_count(2)
    expect(page.locator(".list")).to_be_hidden()
    assert overflowing() == []
    page.locator(".back").click()
    expect(page.locator(".list")).to_be_visible()


def test_a_task_shows_what_an_agent_is_given_and_counts_no_delivery(visit, client):
    shop.tax(client)
    shop.fee(client)
    intent = "sales tax is rounded down at checkout, and a fee"
    expected = client.context(intent, explain=True, with_text=True)
    page = visit("/task")
    page.keyboard.type(intent)
    full, named = (page.get_by_role("region", name=tier) for tier in ("in full", "by topic"))
    expect(page.locator(".cost b").first).to_have_text(f"{len(expected.text):,}")
    expect(full.locator(".statement")).to_have_text(["Totals include tax, rounded down."])
    expect(named.locator(".topic")).to_have_text([each.topic for each in expected.more])
    page.get_by_text("The exact text").click()
    expect(page.locator("pre")).to_have_text(expected.text)
    assert client.status().deliveries.count == 0


def test_a_task_says_why_a_chosen_finding_was_not_given(visit, client, repo):
    shop.tax(client)
    shop.lockout(client)
    page = visit("/task", intent="the cart has the wrong sales tax")
    outcome = expect(page.locator(".verdict .outcome"))
    page.get_by_label("Finding to explain").fill("lockout")
    page.get_by_role("button", name="lockout").click()
    outcome.to_have_text("Below the floor")
    page.get_by_label("Task").fill("failed attempts lock the account")
    outcome.to_have_text("Given in full")
    page.get_by_label("Scope").fill("src/pay")
    outcome.to_have_text("Out of scope")
    shop.edit(repo, LOGIN, "3", "5")
    outcome.to_have_text("Held")
    expect(page.locator(".verdict")).to_contain_text(LOGIN)
    page.get_by_text("Forget the chosen finding").click()
    expect(page.locator(".verdict")).to_have_count(0)


def test_a_task_may_be_only_files_and_escape_gives_the_keys_back(visit, client):
    shop.tax(client)
    shop.fee(client)
    page = visit("/task")
    page.get_by_label("Files in hand").fill(f"{REFUND} , ")
    expect(page.locator(".candidate .topic")).to_have_text(["refund fee"])
    page.keyboard.press("Escape")
    page.keyboard.press("1")
    expect(page.locator("h1")).to_have_text("shop")


def test_the_browser_is_let_in_by_what_it_is_given(window, home, repo, tmp_path):
    browser, given = stand_in_browser(tmp_path)
    with Ui(home, repo, arguments=(), env={"BROWSER": browser}) as ui:
        page = window.new_page()
        page.goto(given(), wait_until="commit")
        expect(page.locator("h1")).to_have_text("shop")
        assert page.url == f"{ui.origin}/?checkout={repo.root}"
