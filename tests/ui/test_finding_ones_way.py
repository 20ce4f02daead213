"""Addresses, the keyboard and what the page notices by itself, in Chromium."""

import re

from tests.support import Repo
from tests.ui import shop
from tests.ui.browser import Ui
from tests.ui.screen import expect
from tests.ui.shop import CART, LOGIN


def worktree(repo, folder):
    repo.git("worktree", "add", "-q", "--detach", str(folder))
    return Repo(folder)


def test_an_address_keeps_its_checkout_and_an_old_token_does_no_harm(window, home, repo, tmp_path):
    page = window.new_page()
    with Ui(home, repo) as first:
        page.goto(f"{first.origin}/#token={first.token}")
        expect(page.locator("h1")).to_have_text("shop")
        bookmark = page.url
    page.close()
    arguments = ["--no-open", "--port", str(first.port)]
    with Ui(home, worktree(repo, tmp_path / "hot fix & more"), arguments) as second:
        page = window.new_page()
        page.goto(second.address)
        expect(page.locator("h1")).to_have_text("hot fix & more")
        for address in (bookmark, first.address):
            old = window.new_page()
            old.goto(address)
            expect(old.locator("h1")).to_have_text("shop")
            assert old.evaluate("localStorage.token") == second.token


def test_an_open_tab_does_not_register_a_removed_checkout_again(window, home, client, repo):
    with Ui(home, repo) as ui:
        page = window.new_page()
        page.goto(ui.address)
        expect(page.locator(".live")).to_have_text("Live")
        expect(page.locator(".legend")).to_be_visible()
        client.remove_checkout()
        expect(page.get_by_role("alert")).to_contain_text("does not know this checkout")
        assert str(repo.root) not in [each.root for each in client.list_checkouts().checkouts]


def test_new_files_and_checkouts_show_by_themselves(visit, home, repo, tmp_path):
    page = visit(folder="src/auth")
    (repo.root / LOGIN).rename(repo.root / "src/auth/signin.py")
    home.client(worktree(repo, tmp_path / "hotfix-9")).status()
    expect(page.locator(".tile")).to_have_text(["signin.py"])
    expect(page.get_by_label("Checkout")).to_contain_text("hotfix-9")


def test_another_branchs_findings_are_not_said_to_match(visit, client, repo):
    repo.git("checkout", "-qb", "vat")
    shop.edit(repo, CART, "20", "21")
    repo.commit()
    shop.tax(client)
    repo.git("checkout", "-q", "main")
    said = re.compile("^Nothing is held1 finding will be given once another branch")
    expect(visit().locator("aside .panel").first).to_have_text(said)
    expect(visit("/findings", state="held").locator(".empty")).to_have_text(said)


def test_small_files_lead_to_the_table_and_back_keeps_the_place(visit, repo):
    repo.write({f"src/many/small{number}.py": "x = 1\n" for number in range(40)})
    repo.write({"src/many/large.py": "x = 1\n" * 10_000})
    page = visit(folder="src/many")
    page.keyboard.press("End")
    expect(page.get_by_text("Show all 41")).to_be_in_viewport()
    page.locator(".tile.rest").click()
    expect(page.locator(".entries .name")).to_have_count(41)
    last = page.locator(".entries .name a").last
    last.click()
    expect(page.locator(".empty")).to_contain_text("No finding cites")
    page.go_back()
    expect(last).to_be_in_viewport()


def test_a_finding_far_down_the_list_is_marked_in_it(visit, client, repo):
    ids = [
        shop.by("ops", client, repo, f"rule{n}", f"Rule{n} applies{n}.", LOGIN) for n in range(50)
    ]
    marked = visit(f"/findings/{ids[2]}").locator(".match[aria-current] .topic")
    expect(marked).to_have_text("rule2")
    expect(marked).to_be_in_viewport()
