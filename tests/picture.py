"""Draws docs/ui.png and docs/ui-held.png from the real page: python -m tests.picture PYTEST_CLONE.

It records the evaluation's findings on pytest, asks its prompts as an agent, and then moves the
checkout a week on.
"""

import os
import sys

from tests import evaluation
from tests.bench.timing import scratch
from tests.support import PROJECT, Repo
from tests.ui.browser import Ui, chromium

SHOWN = "Order of the end-of-run terminal output"


def prepare(folder, home, clone):
    repo, meta = Repo(clone).clone(folder / "pytest"), evaluation.meta("pytest")
    repo.git("checkout", "-q", meta["commit"])
    client = home.client(repo)
    for row in evaluation.rows("pytest", "findings"):
        words = {"cues": row.get("cues", ()), "category": row.get("category", "")}
        client.record(row["topic"], row["statement"], row["sources"], as_is=True, **words)
    prompts = [row["prompt"] for row in evaluation.rows("pytest", "prompts")]
    for commit, asked in [(meta["commit"], prompts[::2]), (meta["week"], prompts[1::2])]:
        repo.git("checkout", "-q", commit)
        for start in range(0, len(asked), 5):
            with home.adapter(repo) as agent:
                for prompt in asked[start : start + 5]:
                    agent.call("get_context", user_intent=prompt)
    return repo


def main(clone):
    os.environ["LOGNAME"] = "dev"  # The author.
    with scratch() as (folder, home), chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 760}, device_scale_factor=1.25)
        with Ui(home, prepare(folder, home, clone)) as ui:
            page.goto(ui.address)
            for part in ("[data-live=true]", ".callout", "nav .count"):
                page.locator(part).first.wait_for()
            page.screenshot(path=PROJECT / "docs/ui.png")
            page.get_by_role("link", name="Work through them").click()
            page.locator(".list .match", has_text=SHOWN).click()
            page.locator(".detail:not([inert]) h1", has_text=SHOWN).wait_for()
            page.locator("[data-writes]:enabled").first.wait_for()
            page.mouse.move(0, 0)
            page.screenshot(path=PROJECT / "docs/ui-held.png")


if __name__ == "__main__":
    main(sys.argv[1])
