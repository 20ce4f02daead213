"""Draws docs/status.svg from a real `learnd status`: python -m tests.picture FLASK_CLONE."""

import html
import re
import sys

from tests import evaluation
from tests.bench.timing import scratch
from tests.support import PROJECT, Repo

COLOURS = {"2": "#8b949e", "32": "#56d364", "33": "#e3b341", "35": "#d2a8ff", "36": "#79c0ff"}


def status(clone):
    with scratch() as (folder, home):
        repo = Repo(clone).clone(folder / "flask")
        repo.git("checkout", "-q", evaluation.meta("flask")["commit"])
        repo.git("remote", "set-url", "origin", "https://github.com/pallets/flask")
        client = home.client(repo)
        for row in [*evaluation.rows("flask", "findings"), evaluation.rows("flask", "pairs")[2]]:
            client.record(row["topic"], row["statement"], row["sources"], as_is=True)
        for query in evaluation.rows("flask", "queries"):
            client.context(query["intent"], paths=query["paths"])
        file = repo.root / "src/flask/helpers.py"
        file.write_text(file.read_text().replace("code: int = 303", "code: int = 302"))
        return home.run(repo, "status", env={"FORCE_COLOR": "1", "HOME": str(folder)}).stdout


def span(styled):
    style = 'font-weight="bold"' if styled[1] == "1" else f'fill="{COLOURS[styled[1]]}"'
    return f"<tspan {style}>{styled[2]}</tspan>"


def svg(text):
    lines = [re.sub(r"\x1b\[(\d+)m(.*?)\x1b\[0m", span, html.escape(t)) for t in text.splitlines()]
    rows = "\n".join(
        f'<text x="20" y="{32 + 19 * n}">{line}</text>' for n, line in enumerate(lines)
    )
    size = f'width="760" height="{19 * len(lines) + 32}"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} xml:space="preserve" font-size="14" '
        'font-family="ui-monospace, Menlo, DejaVu Sans Mono, monospace" fill="#e6edf3">\n'
        f'<rect {size} rx="8" fill="#0d1117"/>\n{rows}\n</svg>\n'
    )


if __name__ == "__main__":
    (PROJECT / "docs/status.svg").write_text(svg("$ learnd status\n" + status(sys.argv[1])))
