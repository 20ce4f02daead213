"""`learnd ui` in headless Chromium: the first screen, a search, and opening a finding.

Each is timed in the page, from the navigation or the key to the frame that shows the result.
"""

import sys

from tests.bench import corpus
from tests.bench.timing import in_turns, p50, report, scratch
from tests.ui.browser import Ui, chromium

ROUNDS = 9
# `whenShown` gives the time just after the first frame in which its condition is true.
WATCH = """
window.whenShown = (isShown) => new Promise((resolve) => {
  const done = () => resolve(performance.now());
  const check = () => (isShown() ? setTimeout(done) : requestAnimationFrame(check));
  requestAnimationFrame(check);
});
window.firstScreen = whenShown(() => document.querySelector(".tile, .list .match, body > pre"));
"""
SEARCH = """async (text) => {
  const input = document.querySelector(".search input");
  const before = document.querySelector(".list .match");
  const start = performance.now();
  input.value = text;
  input.dispatchEvent(new Event("input"));
  return (await whenShown(() => document.querySelector(".list .match") !== before)) - start;
}"""
NEXT = """async () => {
  const isNew = (before) => document.querySelector(".detail:not([inert]) .sheet") ?? before;
  await whenShown(() => isNew(null));
  const [before, start] = [isNew(null), performance.now()];
  dispatchEvent(new KeyboardEvent("keydown", { key: "j" }));
  return (await whenShown(() => isNew(before) !== before)) - start;
}"""


def real_sized(count):
    """Findings as long as real ones: about 700 characters, on three or four sources."""
    short = list(corpus.generate(3 * count))
    for one, *others in zip(short[::3], short[1::3], short[2::3], strict=True):
        sources = {path: lines for each in (one, *others) for path, lines in each.sources}
        statement = " ".join(each.statement for each in (one, *others))
        yield one._replace(statement=statement, sources=list(sources.items()))


def measure(browser, ui, client, findings, label):
    def first_screen(path):
        """In a new profile, with nothing cached."""
        with browser.new_context(viewport={"width": 1440, "height": 900}) as window:
            page = window.new_page()
            page.add_init_script(WATCH)
            page.goto(ui.at(path), wait_until="commit")
            return page.evaluate("firstScreen")

    words = [finding.topic.split()[-1] for finding in findings[:ROUNDS]]
    texts = [text for word in words for text in (word[:1], f"{word} the")]
    screens = {"overview": "/", "list": "/findings", "a bare text file": "/static/js/log.js"}
    rounds = [list(map(first_screen, screens.values())) for _ in range(ROUNDS)]
    for name, times in zip(screens, zip(*rounds, strict=True), strict=True):
        report(f"{label}: first screen, {name}", p50(times), "ms", "" if "bare" in name else "300")
    with browser.new_context(viewport={"width": 1440, "height": 900}) as window:
        page = window.new_page()
        page.add_init_script(WATCH)
        page.goto(ui.at("/findings"))
        report(f"{label}: next finding", p50([page.evaluate(NEXT) for _ in words]), "ms")
        times = [page.evaluate(SEARCH, text) for text in texts]
        report(f"{label}: search", p50(times), "ms", "300")
        report(f"{label}: slowest of {len(times)} searches", max(times), "ms")
    calls = in_turns(ROUNDS, map=lambda _: client.map(), search=lambda n: client.search(words[n]))
    for name, times in calls.items():
        report(f"{label}: the daemon's {name} alone", p50(times), "ms")


def main(counts=(1_000, 10_000)):
    with scratch() as (folder, home), chromium() as browser:
        for count in counts:
            repo = corpus.repository(folder / str(count))
            client = home.client(repo)
            findings = corpus.send(client, repo, list(real_sized(count)))
            for path in sorted(repo.root.rglob("*.py"))[::20]:
                path.write_bytes(path.read_bytes() + b"\n# Edited.\n")
            held = client.search(page_size=1).states["held"]
            with Ui(home, repo) as ui:
                measure(browser, ui, client, findings, f"{count:,} findings, {held:,} held")


if __name__ == "__main__":
    main([int(count) for count in sys.argv[1:]] or (1_000, 10_000))
