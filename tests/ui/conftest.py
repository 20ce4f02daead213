import importlib.util
from urllib.parse import urlencode

import pytest

from tests.conftest import FILES
from tests.support import Repo
from tests.ui.browser import CHROMIUM, Ui, chromium


@pytest.fixture(scope="session")
def ui(home, tmp_path_factory):
    """A server that tests share. Each names a checkout of its own in the address."""
    with Ui(home, Repo.create(tmp_path_factory.mktemp("first"), FILES)) as serving:
        yield serving


# Not for the session: while it runs, Playwright keeps an event loop on this thread.
@pytest.fixture(scope="package")
def browser():
    if not (CHROMIUM and importlib.util.find_spec("playwright")):
        pytest.skip("the page's tests need playwright, and Chromium on PATH")
    with chromium() as running:
        yield running


@pytest.fixture
def window(browser):
    """A browser profile of its own. No script in it may fail, or break the page's policy."""
    from playwright.sync_api import expect

    expect.set_options(timeout=30_000)
    context, faults = browser.new_context(viewport={"width": 1300, "height": 850}), []
    context.on("weberror", lambda fault: faults.append(fault.error.stack))
    context.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
    yield context
    context.close()
    assert faults == []


@pytest.fixture
def visit(window, ui, repo, client):
    """Opens a screen of the test's checkout, and waits until it is live."""

    def opened(path="/", **query):
        page = window.new_page()
        page.goto(ui.at(f"{path}?{urlencode({'checkout': repo.root, **query})}"))
        page.locator("[data-live=true]").wait_for()
        return page

    client.status()  # Registers it.
    return opened
