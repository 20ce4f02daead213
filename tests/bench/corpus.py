"""A large workspace on real code: Python's standard library, with generated findings.

Each finding cites one real function, and sometimes a second file. Its words are a few of that
function's identifiers and a run of real docstring prose, so terms are as uneven as in real text.
A `long` finding is as long as those that agents record: 500 to 900 characters, three or four
sources, and cues.
"""

import ast
import functools
import random
import re
import shutil
import sysconfig
import warnings
from pathlib import Path
from typing import NamedTuple

from learnd_daemon.evidence import files
from learnd_daemon.model import authoring, events, paths
from tests.support import Repo, settle

STDLIB = Path(sysconfig.get_path("stdlib"))
_LEFT_OUT = {"site-packages", "dist-packages", "__pycache__", "test", "tests", "idle_test"}


class Function(NamedTuple):
    path: str
    name: str
    lines: tuple[int, int]
    identifiers: list[str]
    symbol: str


class Generated(NamedTuple):
    topic: str
    statement: str
    sources: list[tuple[str, tuple[int, int] | None]]
    intent: str
    """A query that it should answer: some of its words, among others."""
    symbol: str = ""
    """The dotted name of its function, unless that lies inside another."""
    cues: tuple[str, ...] = ()


@functools.cache
def _library():
    cited, functions, prose = [], [], []
    for file in sorted(STDLIB.rglob("*.py")):
        path = file.relative_to(STDLIB)
        if _LEFT_OUT & set(path.parts) or paths.forbidden(str(path)):
            continue
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(file.read_bytes())
        cited.append(str(path))
        owners, local = {}, set()
        for node in ast.walk(tree):
            named = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
            owner = (*owners.get(node, ()), node.name) if named else owners.get(node, ())
            if isinstance(node, ast.FunctionDef) or node in local:
                local.update(ast.iter_child_nodes(node))
            owners.update(dict.fromkeys(ast.iter_child_nodes(node), owner))
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                prose += re.findall(r"[A-Za-z]{2,}", ast.get_docstring(node) or "")
            if isinstance(node, ast.FunctionDef):
                names = {n.id for n in ast.walk(node) if isinstance(n, ast.Name)} | {node.name}
                lines = node.lineno, node.end_lineno
                symbol = "" if node in local else ".".join(owner)
                functions.append(Function(str(path), node.name, lines, sorted(names), symbol))
    return cited, functions, prose


def repository(root):
    for path in _library()[0]:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(STDLIB / path, root / path)
    return Repo.create(root, {})


def prose(chance, words):
    """A run of the library's docstrings."""
    every = _library()[2]
    start = chance.randrange(len(every) - words)
    return " ".join(every[start : start + words])


def generate(count, seed=1, long=False):
    cited, functions, _ = _library()
    chance = random.Random(seed)

    def run(length):
        return prose(chance, length).split()

    for _ in range(count):
        function = chance.choice(functions)
        own = chance.sample(function.identifiers, min(3, len(function.identifiers)))
        subject, body = run(4), run(14) + run(14)
        sources = [(function.path, function.lines)]
        if chance.random() < 0.3 and (other := chance.choice(cited)) != function.path:
            sources.append((other, None))
        statement, cues = f"{function.name} uses {', '.join(own)}: {' '.join(body)}.", ()
        if long:
            others = chance.sample(functions, chance.choice((2, 3)))
            sources[1:] = [(other.path, other.lines) for other in others]
            length, cues = chance.randrange(500, 800), tuple(" ".join(run(6))[:100] for _ in "1234")
            while len(statement) < length:
                statement += f" {chance.choice(others).name} {' '.join(run(14))}."
        yield Generated(
            " ".join([function.name, *subject])[:120],
            statement,
            sources,
            " ".join([function.name, *subject[:2], *chance.sample(body, 4), *run(3)]),
            function.symbol,
            cues,
        )


def lines(repo, findings, author="local:bench"):
    """The findings as export lines."""

    @functools.cache
    def prints(path):
        data = (repo.root / path).read_bytes()
        return files.fingerprint(data), files.blob_id(data, "sha1")

    for number, finding in enumerate(findings):
        sources = tuple(events.Source(p, *prints(p), lines=span) for p, span in finding.sources)
        scope = authoring.default_scope(sources)
        claim = authoring.claim(finding.topic, finding.statement, "architecture", scope)
        actor = authoring.Actor(author, 1_700_000_000_000 + number)
        yield events.encode(authoring.record(actor, claim, sources, cues=finding.cues)).decode()


def load(client, repo, count, seed=1, long=False):
    """Import `count` findings, wait for the index, and return them."""
    return send(client, repo, list(generate(count, seed, long)))


def send(client, repo, findings):
    exported = list(lines(repo, findings))
    for start in range(0, len(exported), 2_000):
        reply = client.import_events(exported[start : start + 2_000])
        assert not reply.bad_lines, reply.bad_lines[0]
    settle(client)
    return findings
