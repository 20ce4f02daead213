"""From a file and a full name to that symbol's fingerprint.

Pure: the same content gives the same answer on every machine with the same scheme.
"""

import functools
import importlib
import re

import tree_sitter

from learnd_daemon.model.symbols import Lines, Part, Symbol, Unresolved
from learnd_daemon.symbols.catalogue import Catalogue
from learnd_daemon.symbols.damage import errors
from learnd_daemon.symbols.digest import Digests
from learnd_daemon.symbols.effects import Effects
from learnd_daemon.symbols.languages import NO_GRAMMAR, language_of, scheme_of
from learnd_daemon.symbols.links import Links
from learnd_daemon.symbols.outline import Outline, TooDeepError, Unit
from learnd_daemon.symbols.reach import Graph, Reach
from learnd_daemon.symbols.table import Kind, Language, Path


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
    error = None
    if root.has_error and not language.macros:
        error = errors(root, content)[0][0]
    elif language.malformed and (node := language.malformed(root, content)):
        error = node.start_byte
    if error is not None:
        # The code may well be valid: every grammar lags behind its language.
        line = content.count(b"\n", 0, error) + 1
        return Unresolved("unsupported", f"learnd's grammar cannot read line {line}")
    try:
        return File(Outline(language, source, shown, root), scheme_of(name))
    except TooDeepError:
        return Unresolved("unsupported", "the file's definitions are nested too deeply")


@functools.cache
def _load(name: str) -> tuple[Language, tree_sitter.Parser]:
    language: Language = importlib.import_module(f"{__package__}.languages.{name}").LANGUAGE
    return language, tree_sitter.Parser(tree_sitter.Language(language.grammar()))


class File:
    """One analysed file, which answers for any number of names."""

    def __init__(self, outline: Outline, scheme: str) -> None:
        self._scheme = scheme
        links = Links(outline)
        effects = Effects(links)
        self.catalogue = Catalogue(outline, links.namesakes)
        self._graph = Graph(links, effects)
        self._digests = Digests(links, effects)
        self._parts: dict[Unit, Part] = {}
        self._own_lines: dict[Unit, list[Lines]] = {}
        self._last_reach: tuple[Path, set[Unit]] = ((), set())

    def symbol(self, name: str) -> Symbol | Unresolved:
        """The symbol of exactly this full name."""
        if path := self.catalogue.paths.get(name):
            return self.symbol_at(path)
        last = name.rpartition(".")[2]
        if any(unit.opaque and last in unit.usage.names for unit in self.catalogue.outline.units):
            return Unresolved("unsupported", "it is inside code that the grammar cannot delimit")
        return Unresolved("unknown", "the file defines no such symbol")

    def symbol_at(self, path: Path) -> Symbol:
        name, seeds = ".".join(path), self.catalogue.units[path]
        units = sorted(self.reach(path), key=lambda unit: (unit.index, unit.text))
        lines = self.catalogue.lines_of(path)
        itself = Part(name, lines, self._digests.combine(name, seeds)[:4])
        parts = [self._part(unit) for unit in units[1:] if unit not in seeds]
        fingerprint = f"{self._scheme}:{self._digests.combine(name, units)}"
        return Symbol(name, lines, fingerprint, (itself, *parts), self._covered(units[1:]))

    def prepare(self) -> None:
        """Works out ahead what the fingerprints of different symbols share."""
        self._graph.slices.cut_ahead()
        for unit in self.catalogue.outline.units[1:]:
            self._part(unit)

    def release(self) -> None:
        """Breaks the cycles among its units, so that they are freed without the collector."""
        for unit in self.catalogue.outline.units:
            unit.children.clear()

    def reach(self, path: Path) -> set[Unit]:
        """The units that this name's fingerprint covers."""
        if self._last_reach[0] != path:
            self._last_reach = path, Reach(self._graph, self.catalogue.units[path]).units()
        return self._last_reach[1]

    def _part(self, unit: Unit) -> Part:
        if unit not in self._parts:
            lines = self.catalogue.lines(unit.start, unit.end)
            tag = self._digests.of(unit).hex()[:4]
            self._parts[unit] = Part(_label(unit), lines, tag, unit.imported is not None)
        return self._parts[unit]

    def _covered(self, units: list[Unit]) -> tuple[Lines, ...]:
        merged: list[Lines] = []
        for first, last in sorted(span for unit in units for span in self._lines_of_text(unit)):
            if merged and first <= merged[-1][1] + 1:
                merged[-1] = (merged[-1][0], max(last, merged[-1][1]))
            else:
                merged.append((first, last))
        return tuple(merged)

    def _lines_of_text(self, unit: Unit) -> list[Lines]:
        """Where a unit's text is, which for a scope is between its members."""
        if unit not in self._own_lines:
            members = sorted((child.start, child.end) for child in unit.children)
            edges = [unit.start, *(edge for member in members for edge in member), unit.end]
            self._own_lines[unit] = [
                self.catalogue.lines(end - len(gap.lstrip()), start + len(gap.rstrip()))
                for start, end in zip(edges[::2], edges[1::2], strict=True)
                if (gap := self.catalogue.outline.content[start:end]).strip()
            ]
        return self._own_lines[unit]


def _label(unit: Unit) -> str:
    """Names a part without quoting its code, which may hold anything."""
    if unit.whole:
        return _label(unit.whole)
    if unit.paths:
        return ".".join(unit.paths[0])
    if unit.imported:
        return f"import {unit.imported.name}" if unit.imported.name else "an import"
    what = {
        Kind.BRANCH: "a condition",
        Kind.DIRECTIVE: "a directive",
        Kind.DOC: "the documentation",
    }.get(unit.kind, "a statement")
    scope = unit.scope
    return f"{what} in {'.'.join(scope.prefix)}" if scope and scope.prefix else what
