"""Edits that must and must not change a fingerprint, from the scripts in cases/.

A script has `@@ file PATH SYMBOL` and the file's text, then edits to it. An edit is `@@ held`,
`@@ gone` (the symbol no longer resolves) or `@@ current`, and a title. Its `-` lines are text
that occurs once, and the `+` lines after them replace it; `+` lines alone are appended.

related.edits holds small files, each under `@@ PATH SYMBOL`, with one edit as «before|after» that
reaches the symbol by some less obvious way. In unrelated.edits the edit only seems to, and in
formatted.edits it is a formatter's. In those files ¦ stands for a bar.
"""

import re
from dataclasses import dataclass
from pathlib import Path

import pytest

from learnd_daemon.model.symbols import Symbol, Unresolved
from learnd_daemon.symbols.languages import SUFFIXES, language_of
from tests.symbols.files import stored, typed

FOLDER = Path(__file__).with_name("cases")
MUST_HOLD = """body, indentation, decorator, constant, constant: two hops, helper, helper: two hops,
    constructor, redefinition, rebinding, mutation, condition, directive, commented out"""
MUST_SURVIVE = "function added, function edited, function moved, import added"


@dataclass
class Case:
    path: str
    symbol: str
    verdict: str
    title: str
    before: str
    script: str

    @property
    def after(self):
        text = self.before
        for old, new in re.findall(r"((?:^-.*\n)*)((?:^\+.*\n)+)", self.script, re.M):
            old, new = (re.sub(r"(?m)^.", "", lines)[:-1] for lines in (old, new))
            # Indented text is matched from the start of its line.
            lead = "\n" if old[:1].isspace() and f"\n{old}" in text else ""
            assert not old or text.count(lead + old) == 1, f"{old!r} must occur once"
            text = text.replace(lead + old, lead + new) if old else f"{text}{new}\n"
        return text


def load():
    for script in sorted(FOLDER.glob("*.txt")):
        for section in re.split(r"(?m)^@@ ", script.read_text())[1:]:
            head, body = section.split("\n", 1)
            verdict, title = head.split(" ", 1)
            if verdict == "file":
                (path, symbol), before = title.split(), body
                continue
            yield Case(path, symbol, verdict, title, before, body)
            if path.endswith(".ts"):
                yield Case(path + "x", symbol, verdict, title, before, body)


CASES = list(load())


def cited(path, content, name):
    """A case gives the full name, or else one that means nothing else."""
    symbol = stored(path, content, name)
    return symbol if isinstance(symbol, Symbol) else typed(path, content, name)


@pytest.mark.parametrize("case", CASES, ids=lambda c: f"{c.path} {c.verdict} {c.title}")
def test_edit(case):
    before = cited(case.path, case.before, case.symbol)
    assert isinstance(before, Symbol), before
    after = stored(case.path, case.after, before.name)
    if case.verdict == "gone":
        assert isinstance(after, Unresolved)
        return
    assert isinstance(after, Symbol), after
    recorded = {part.tag for part in before.parts}
    changed = [part.name for part in after.parts if part.tag not in recorded]
    assert (after.fingerprint == before.fingerprint) == (case.verdict == "current"), changed


@pytest.mark.parametrize("language", sorted(SUFFIXES))
def test_every_language_has_the_whole_matrix(language):
    cases = [case for case in CASES if language_of(case.path) == language]
    held = {case.title for case in cases if case.verdict != "current"}
    assert held >= set(re.split(r",\s+", MUST_HOLD))
    assert {case.title for case in cases} - held >= set(MUST_SURVIVE.split(", "))


def entries(name):
    return FOLDER.joinpath(name).read_text().split("@@ ")[1:]


def fingerprints(entry):
    head, text = entry.split("\n", 1)
    path, name = head.split()
    versions = (re.sub(r"(?s)«(.*?)\|(.*?)»", side, text) for side in (r"\1", r"\2"))
    versions = (version.replace("¦", "|") for version in versions)
    before = cited(path, next(versions), name)
    after = stored(path, next(versions), before.name)
    return before.fingerprint, after.fingerprint


@pytest.mark.parametrize("entry", entries("related.edits"))
def test_a_related_edit_holds(entry):
    before, after = fingerprints(entry)
    assert before != after


@pytest.mark.parametrize("entry", entries("unrelated.edits") + entries("formatted.edits"))
def test_an_unrelated_edit_stays_current(entry):
    before, after = fingerprints(entry)
    assert before == after
