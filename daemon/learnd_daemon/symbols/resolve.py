"""From a file and a full name to that symbol's fingerprint.

Pure: the same content gives the same answer on every machine with the same scheme.
"""

import functools
import hashlib
import importlib
import re
from collections import defaultdict
from collections.abc import Iterable

import tree_sitter

from learnd_daemon.model.lines import Span, numbers, spans
from learnd_daemon.model.symbols import Part, Symbol, Unresolved
from learnd_daemon.symbols.catalogue import Catalogue
from learnd_daemon.symbols.damage import first_error
from learnd_daemon.symbols.languages import MODULES, NO_GRAMMAR, language_of, scheme_of
from learnd_daemon.symbols.nodes import Path
from learnd_daemon.symbols.outline import Outline, TooDeepError, Unit
from learnd_daemon.symbols.rule import Coverage, Rule
from learnd_daemon.symbols.table import Kind, Language
from learnd_daemon.symbols.tokens import spell

_RUN_IN_ORDER = (Kind.VARIABLE, Kind.STATEMENT)


def analyse(path: str, content: bytes) -> "File | Unresolved":
    if (name := language_of(path)) is None:
        return NO_GRAMMAR
    language, parser = _load(name)
    content = content.removeprefix(b"\xef\xbb\xbf").removesuffix(b"\n") + b"\n"
    if b"\0" in content or re.search(rb"\r(?!\n)", content):
        return Unresolved("unsupported", "the file is not plain text with LF or CRLF line ends")
    for source in language.readings(content):
        shown = source.shown()
        if not (root := parser.parse(shown).root_node).has_error:
            break
    if root.has_error and not language.macros:
        # The code may well be valid: every grammar lags behind its language.
        line = content.count(b"\n", 0, first_error(root)) + 1
        return Unresolved("unsupported", f"learnd's grammar cannot read line {line}")
    try:
        return File(Outline(language, source, shown, root), scheme_of(name))
    except TooDeepError:
        return Unresolved("unsupported", "the file's definitions are nested too deeply")


@functools.cache
def _load(name: str) -> tuple[Language, tree_sitter.Parser]:
    module = importlib.import_module(f"{__package__}.languages.{MODULES.get(name, name)}")
    language: Language = getattr(module, name.upper())
    return language, tree_sitter.Parser(tree_sitter.Language(language.grammar()))


class File:
    """One parsed file, which answers for any number of names, and reads only what they need."""

    def __init__(self, outline: Outline, scheme: str) -> None:
        self._scheme = scheme
        self._outline = outline
        self.catalogue = Catalogue(outline)
        self._rule = Rule(self.catalogue)
        self.coverage = functools.cache(self._coverage)
        self._digest = functools.cache(self._hash)

    def symbol(self, name: str) -> Symbol | Unresolved:
        """The symbol of exactly this full name."""
        if path := self.catalogue.path_of(name):
            return self.symbol_at(path)
        for node, _ in self.catalogue.occurrences(name.rpartition(".")[2]):
            unit = self.catalogue.unit_at(node.start_byte)
            if self._outline.language.macros and unit.kind is Kind.DIRECTIVE and unit.node:
                return Unresolved("unsupported", "it is in code that the grammar cannot delimit")
        return Unresolved("unknown", "the file defines no such symbol")

    def symbol_at(self, path: Path) -> Symbol:
        name, bindings = ".".join(path), self.catalogue.bindings(path)
        coverage, lines = self.coverage(path), self.catalogue.lines_of(path)
        units = sorted(coverage.units - {self._outline.root}, key=_position)
        itself = Part(name, lines, self._combine(name, bindings, coverage)[:4])
        parts = [self._part(unit, coverage) for unit in units if unit not in bindings]
        fingerprint = f"{self._scheme}:{self._combine(name, units, coverage)}"
        covered = spans(numbers(span for unit in units for span in self._lines_of_code(unit)))
        return Symbol(name, lines, fingerprint, (itself, *parts), covered)

    def _coverage(self, path: Path) -> Coverage:
        return self._rule.coverage(self.catalogue.bindings(path))

    def _hash(self, unit: Unit, is_own: bool) -> bytes:
        """Of a unit's code and its place, up to the top of the file. An own docstring counts."""
        above = self._digest(unit.parent, False) if unit.parent else b""
        code = spell(self._outline.language, self._outline.content, unit.nodes, unit.skip, is_own)
        return hashlib.sha256(b"\2".join([above, unit.place, unit.extra, code])).digest()

    def _combine(self, name: str, units: list[Unit], coverage: Coverage) -> str:
        """A definition may move. Order counts among statements, and among bindings of one name."""
        runs: defaultdict[object, list[bytes]] = defaultdict(list)
        for unit in units:
            digest = self._digest(unit, unit in coverage.own)
            runs[unit.paths[0] if unit.paths else unit.whole or unit].append(digest)
            if unit.kind in _RUN_IN_ORDER and unit not in coverage.callers:
                runs["in", unit.scope].append(digest)
        hashes = sorted(hashlib.sha256(b"".join(run)).digest() for run in runs.values())
        return hashlib.sha256(name.encode() + b"\0" + b"".join(hashes)).hexdigest()

    def _part(self, unit: Unit, coverage: Coverage) -> Part:
        return Part(
            _label(unit.whole or unit),
            self.catalogue.lines(unit.start, unit.end),
            self._digest(unit, unit in coverage.own).hex()[:4],
            is_import=unit.imported is not None,
            is_caller=unit in coverage.callers,
        )

    def _lines_of_code(self, unit: Unit) -> Iterable[Span]:
        """A scope's code is between its members, and an excerpt has its conditions."""
        if unit.kind is Kind.EXCERPT:
            return [self.catalogue.lines(*node.byte_range) for node in unit.nodes]
        members = sorted((child.start, child.end) for child in unit.children)
        edges = [unit.start, *(edge for member in members for edge in member), unit.end]
        return [
            self.catalogue.lines(end - len(gap.lstrip()), start + len(gap.rstrip()))
            for start, end in zip(edges[::2], edges[1::2], strict=True)
            if (gap := self._outline.content[start:end]).strip()
        ]


def _position(unit: Unit) -> tuple[int, int, bytes]:
    return unit.start, -unit.end, unit.extra


def _label(unit: Unit) -> str:
    """Names a part without quoting its code, which may hold anything."""
    if unit.paths:
        return ".".join(unit.paths[0])
    if unit.imported:
        return "an import" if unit.imported.name == "*" else f"import {unit.imported.name}"
    what = {Kind.BRANCH: "a condition", Kind.DIRECTIVE: "a directive"}.get(unit.kind, "a statement")
    scope = unit.scope
    return f"{what} in {'.'.join(scope.prefix)}" if scope and scope.prefix else what
