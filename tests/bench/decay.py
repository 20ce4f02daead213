"""How many labelled findings the symbol rule holds on real history, and which false ones it misses.

    python -m tests.bench.decay CLONES

CLONES is a folder with clones of pytest, flask and httpx. It runs in this process and reads git
alone. A finding is held if one of its sources has another fingerprint, as in the daemon.
"""

import argparse
import functools
import json
import subprocess
from pathlib import Path

from learnd_daemon.model.symbols import Choice, Symbol, Unresolved
from learnd_daemon.symbols.lookup import Lookup
from learnd_daemon.symbols.resolve import analyse
from tests.bench.timing import report

LABELS = Path(__file__).parents[1] / "eval"
analysed = functools.lru_cache(maxsize=256)(analyse)


class Project:
    """A clone, with the labelled findings as they would be recorded at their commit."""

    def __init__(self, clones, name):
        self.clone, self.labels = clones / name, LABELS / name
        self.meta = json.loads((self.labels / "meta.json").read_text())
        self.texts = {}
        self.evidence = {
            finding["id"]: [self.recorded(source) for source in finding["sources"]]
            for finding in self.rows("findings")
        }

    def rows(self, name):
        return map(json.loads, (self.labels / f"{name}.jsonl").read_text().splitlines())

    def text(self, commit, cited):
        """Of a file, or for a path and a search, the lines that match."""
        if (commit, cited) not in self.texts:
            if isinstance(cited, tuple):
                arguments = ["grep", "-hF", "-e", cited[1], commit, "--", cited[0]]
            else:
                arguments = ["show", f"{commit}:{cited}"]
            done = subprocess.run(["git", "-C", self.clone, *arguments], capture_output=True)
            self.texts[commit, cited] = done.stdout
        return self.texts[commit, cited]

    def recorded(self, source):
        """A source's path, with its symbol or else None."""
        path, lines = source["path"], source.get("lines")
        if "search" in source:
            return (path, source["search"]), None
        file = analysed(path, self.text(self.meta["commit"], path))
        if isinstance(file, Unresolved) or not source.get("symbol"):
            return path, None
        found = Lookup(file, path).find(source["symbol"], lines and tuple(lines))
        return path, found.symbol if isinstance(found, Choice) else None

    def is_held(self, finding, commit, edited=()):
        """At that commit, with the texts in `edited` in place of their files."""
        for path, symbol in self.evidence[finding]:
            text = edited[path] if path in edited else self.text(commit, path)
            if text == self.text(self.meta["commit"], path):
                continue
            if symbol is None or isinstance(file := analysed(path, text), Unresolved):
                return True
            now = file.symbol(symbol.name)
            if not isinstance(now, Symbol) or now.fingerprint != symbol.fingerprint:
                return True
        return False

    def notices(self, mutation):
        commit, path, at = self.meta["commit"], mutation["path"], mutation["line"] - 1
        lines = self.text(commit, path).splitlines(keepends=True)
        lines[at : at + mutation["delete"]] = [mutation["insert"].encode()]
        return self.is_held(mutation["finding"], commit, {path: b"".join(lines)})


def main(clones):
    pytest = Project(clones, "pytest")
    for later, target in (("week", "85"), ("month", "145")):
        held = {id_ for id_ in pytest.evidence if pytest.is_held(id_, pytest.meta[later])}
        report(f"pytest: of {len(pytest.evidence)}, held after the {later}", len(held), "", target)
    misleading = [row["finding"] for row in pytest.rows("false") if row["harm"] == "misleading"]
    delivered = [id_ for id_ in misleading if id_ not in held]
    report(
        f"pytest: of {len(misleading)} misleading, delivered {delivered}", len(delivered), "", "1"
    )

    projects = [Project(clones, name) for name in ("flask", "httpx")]
    history = [
        (row["true"], project.is_held(row["finding"], row["commit"]))
        for project in projects
        for row in project.rows("history")
    ]
    report("flask and httpx: false and delivered", history.count((False, False)), "", "0")
    true = [is_held for is_true, is_held in history if is_true]
    report(f"flask and httpx: of {len(true)} still true, held", sum(true))
    planted = [(project, row) for project in projects for row in project.rows("mutations")]
    missed = [row["finding"] for project, row in planted if not project.notices(row)]
    report(f"flask and httpx: of {len(planted)} planted edits, missed", len(missed), "", "21")
    print(" ".join(missed))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", metavar="CLONES", type=Path)
    main(parser.parse_args().clones)
