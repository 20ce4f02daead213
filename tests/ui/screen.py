"""What a person does at the page, for tests in a browser."""

import contextlib
import re

import pytest

from tests.support import wait_for

expect = pytest.importorskip("playwright.sync_api").expect


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def showing(page, topic):
    expect(page.locator(".detail:not([inert]) h1").first).to_have_text(topic)


def press_when_read(page, key):
    """Waits until the finding has been on screen for long enough."""
    expect(page.locator(".detail:not([inert]) [data-writes]").first).to_be_enabled()
    page.keyboard.press(key)


@contextlib.contextmanager
def delayed(page, call):
    """Holds up the page's requests for one call, of which there must be one."""
    address, waiting = re.compile(f"/api/{call}"), []
    page.route(address, lambda route: waiting.append(route))
    yield
    wait_for(lambda: page.title() and waiting)  # Playwright runs handlers only within its calls.
    page.unroute(address)


def said(page):
    return expect(page.locator("#toast"))


def only_current(client):
    [finding] = client.inspect(state="current").findings
    return client.inspect(finding.id).findings[0]
