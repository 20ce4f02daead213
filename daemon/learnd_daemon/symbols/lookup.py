"""From a name as someone typed it to the symbol that is sure to cover what they meant.

A name is taken for a symbol only if all of it is accounted for and nothing else in the file defines
it. Otherwise it is whatever encloses every definition, or no symbol at all. `lines` choose among
the definitions, and mend a name that has none. Only a name that is not in the file is unknown.
"""

import difflib
import re
from collections import defaultdict
from itertools import takewhile

from learnd_daemon.model.lines import Span
from learnd_daemon.model.symbols import Choice, Unresolved
from learnd_daemon.symbols import spellings
from learnd_daemon.symbols.definitions import Definition, as_definition, definitions_of, is_title
from learnd_daemon.symbols.nodes import Path, short, text
from learnd_daemon.symbols.outline import Unit
from learnd_daemon.symbols.resolve import File
from learnd_daemon.symbols.spellings import words_of
from learnd_daemon.symbols.table import Kind

NEAREST = 5
MEANINGS = 3
# Enough of a definition to have any first line that someone would paste.
_HEADER_BYTES = 1000
_PACKAGE = re.compile(r"^package ([\w.]+)", re.MULTILINE)
_GO_SUBTEST = re.compile(r"(?:Test|Benchmark|Fuzz)\w*/\S")
_ROOTS = ("crate", "super")


class Lookup:
    """Looks typed names up in one file."""

    def __init__(self, file: File, path: str) -> None:
        self._file = file
        self._catalogue = file.catalogue
        self._content = file.catalogue.outline.content
        self._path_words = set(words_of(path.lower()))

    def find(self, typed: str, lines: Span | None = None) -> Choice | Unresolved:
        if _GO_SUBTEST.match(typed) and (test := self._go_test(typed)):
            return Choice(self._file.symbol_at(test), encloses=not typed.endswith(test[-1]))
        named, literal = self._named(typed), spellings.as_literal(typed)
        name = named[0].chain[-1] if named else literal
        definitions = named if named and literal == name else named + self._titled(literal)
        if not definitions:
            return self._mended(typed, lines)
        if pointed := [each for each in definitions if self._overlaps(each.start, each.end, lines)]:
            definitions = pointed
        else:
            definitions = definitions + self._in_doubt(typed, name, definitions, lines)
        if path := self._enclosing(definitions):
            return Choice(self._file.symbol_at(path), encloses=path[-1] != name)
        names = dict.fromkeys(".".join(each.symbol) for each in definitions if each.symbol)
        if names and named[1:]:
            return Unresolved("ambiguous", "has several meanings", tuple(names)[:MEANINGS])
        return Unresolved("ambiguous", "is not inside one symbol")

    def _named(self, typed: str) -> list[Definition]:
        """The definitions of `typed`, if all of it is a name or the first line of a definition."""
        exact = self._catalogue.path_of(typed)
        if not exact and re.fullmatch(r"\w+(?: +\w+)+", typed):
            # `struct node` is how a definition starts, but `static files` may be mere words.
            phrase = tuple(typed.split())
            found = self._matching(phrase[-1:])
            return found if any(_is_subsequence(phrase, self._header(d)) for d in found) else []
        for path in dict.fromkeys([exact, spellings.as_path(typed)]):
            if found := self._matching(path):
                return found
        if exact and (inner := self._catalogue.inner(exact)):
            return [Definition(exact, exact, self._catalogue.bindings(exact)[0], *inner.byte_range)]
        found = self._matching(path := spellings.declared_path(typed))
        rest = set(words_of(typed)) - {"$".join(path), *path} - spellings.KEYWORDS
        is_pasted = any(rest.issubset(self._header(definition)) for definition in found)
        return found if is_pasted or spellings.is_declaration(typed) else []

    def _titled(self, literal: str) -> list[Definition]:
        """Every place that has a phrase, if it is the title of something in one of them."""
        nodes = [node for node, _ in self._catalogue.occurrences(literal)]
        if not any(text(node) == literal and is_title(node) for node in nodes):
            return []
        return [as_definition(self._catalogue, node) for node in nodes]

    def _matching(self, path: Path) -> list[Definition]:
        if not path or not path[-1]:
            return []
        definitions = definitions_of(self._catalogue, path[-1])
        if not definitions and path[-1][1:].endswith("!"):  # How Rust calls a macro.
            return self._matching((*path[:-1], path[-1][:-1]))
        if path[1:] and path[0] in spellings.SELVES:
            path = path[1:]
            definitions = [definition for definition in definitions if definition.chain[1:]]
        for skipped in range(len(path)):
            module, rest = path[:skipped], path[skipped:]
            # `outer.inner` may leave out what lies between the two.
            found = [each for each in definitions if each.chain[-len(rest) :] == rest] or [
                each for each in definitions if _is_subsequence(rest, each.chain)
            ]
            if found:
                accounted = not module or self._is_module(module, rest)
                return _without_exports(found) if accounted else []
        return []

    def _is_module(self, module: Path, rest: Path) -> bool:
        """Whether those qualifiers name the file itself, which its own names leave out."""
        spelled = f"{module[-1]}.{rest[0]}"
        if any(text(node) == spelled for node, _ in self._catalogue.occurrences(spelled)):
            return False  # It is some object's member, as in `router.get` in router.js.
        code = self._content.decode(errors="replace")
        package = words_of(" ".join(_PACKAGE.findall(code)))
        if module[-1] in (*self._path_words, *package, *_ROOTS):
            return True
        return bool(rest[1:]) and module[-1].islower() and module[-1] not in words_of(code)

    def _header(self, definition: Definition) -> Path:
        """The words of a definition, up to a line that opens its body and no parameter list."""
        unit, start = definition.unit, definition.start
        start = unit.node.start_byte if unit.node and start == unit.start else start
        start = self._content.rfind(b"\n", max(start - _HEADER_BYTES, 0), start) + 1 or start
        code = self._content[start : min(definition.end, start + _HEADER_BYTES)]
        header = re.split(rb"(?<=[{:])\n(?![^()]*\)\s*(?:=>|[:{]))", code, maxsplit=1)[0]
        return tuple(words_of(header.decode(errors="replace")))

    def _in_doubt(
        self, typed: str, name: str, definitions: list[Definition], lines: Span | None
    ) -> list[Definition]:
        """The places that only spell the name, and still may be what was meant."""
        nodes = [node for node, _ in self._catalogue.occurrences(name) if text(node) == name]
        is_declared = any(definition.chain in definition.unit.paths for definition in definitions)
        # A local or a type's member has no better claim to a bare name than a parameter has.
        is_string = typed.strip()[:1] in "'\""
        if not is_string and (is_declared or spellings.as_path(typed) != (name,)):
            nodes = [n for n in nodes if self._overlaps(n.start_byte, n.end_byte, lines)]
        units = {definition.unit for definition in definitions}
        mentions = (as_definition(self._catalogue, node) for node in nodes)
        return [found for found in mentions if found.unit not in units]

    def _overlaps(self, start: int, end: int, lines: Span | None) -> bool:
        first, last = self._catalogue.lines(start, end)
        return lines is not None and first <= max(lines) and min(lines) <= last

    def _enclosing(self, definitions: list[Definition]) -> Path:
        """The narrowest name whose fingerprint covers them all."""
        parts = zip(*(definition.symbol for definition in definitions), strict=False)
        path = tuple(names[0] for names in takewhile(lambda names: len(set(names)) == 1, parts))
        units = {definition.unit for definition in definitions}
        while path and not self._covers(path, units):
            path = path[:-1]
        return path

    def _covers(self, path: Path, units: set[Unit]) -> bool:
        is_symbol = path in self._catalogue.units or self._catalogue.inner(path)
        return bool(is_symbol) and units <= self._file.coverage(path).units

    def _go_test(self, typed: str) -> Path:
        """`TestParse/empty_input` is a subtest of a function, or a method of a suite."""
        for name in reversed(typed.split("/")[:2]):
            found = [path for path in self._catalogue.units if path[-1] == name]
            if len(found) == 1 and _GO_SUBTEST.match(f"{name}/_"):
                return found[0]
        return ()

    def _mended(self, typed: str, lines: Span | None) -> Choice | Unresolved:
        """For a name that nothing defines: the symbol at `lines`, or else the nearest names."""
        path = spellings.as_path(typed)
        last = (path or spellings.declared_path(typed) or (typed,))[-1]
        there = self._symbols_at(lines) if lines else []
        like = [found for found in there if _is_like(last, found[-1])]
        around = [found for found in there[:1] if lines and self._is_meant(typed, found, lines)]
        if like := like or around:
            best = max(like, key=lambda found: _likeness(last, found[-1]))
            return Choice(self._file.symbol_at(best), encloses=False)
        nearest = [".".join(found) for found in there[:1]] + self._nearest(last)
        suggested = tuple(dict.fromkeys(nearest))[:NEAREST]
        if not self._is_in_file(typed, path):
            return Unresolved("unknown", "is not in the file", suggested)
        close = tuple(name for name in suggested if _is_like(last, name.rpartition(".")[2]))
        return Unresolved("ambiguous", "is not a symbol that it defines", close)

    def _symbols_at(self, lines: Span) -> list[Path]:
        """Those that overlap the lines: first those that hold them all, narrowest first."""
        catalogue = self._catalogue
        sizes = {
            path: unit.end - unit.start
            for path, units in catalogue.units.items()
            for unit in units
            if unit.kind is not Kind.DOC and self._overlaps(unit.start, unit.end, lines)
        }
        return sorted(sizes, key=lambda path: (not catalogue.holds(path, lines), sizes[path]))

    def _is_meant(self, typed: str, path: Path, lines: Span) -> bool:
        """Whether a symbol holds the lines, and a word of the name is on them or in its own.

        With no trace of the name, the file is more likely wrong than the name.
        """
        if not self._catalogue.holds(path, lines):
            return False
        shown = b" ".join(self._content.split(b"\n")[min(lines) - 1 : max(lines)])
        there = spellings.stems(f"{' '.join(path)} {shown.decode(errors='replace')}")
        return not there.isdisjoint(spellings.stems(typed) - spellings.DESCRIPTIVE)

    def _is_in_file(self, typed: str, path: Path) -> bool:
        code = self._content.decode(errors="replace")
        own = set(words_of(code))
        known = {word.lower() for word in own} | self._path_words
        if path and (last := set(words_of(path[-1]))):
            # A qualifier in lower case may be a module or a variable, which the file need not name.
            types = {word.lower() for word in words_of(" ".join(path[:-1])) if word[0].isupper()}
            return last <= own | self._path_words and types <= known
        if telling := {word.lower() for word in words_of(typed)} - spellings.DESCRIPTIVE:
            # A signature from memory may have other types and parameters than the file's.
            declared = spellings.declared_path(typed) if re.search(r"\w\(", typed) else ()
            return telling <= known or bool(self._matching(declared))
        literal = spellings.as_literal(typed)
        return bool(literal) and (literal in code or bool(own & set(words_of(typed))))

    def _nearest(self, name: str) -> list[str]:
        by_last: defaultdict[str, list[str]] = defaultdict(list)
        for path in self._catalogue.all_paths():
            by_last[path[-1].lower()].append(".".join(path))
        close = difflib.get_close_matches(name.lower(), by_last, NEAREST, 0.5)
        close = close or difflib.get_close_matches(name.lower(), by_last, NEAREST, 0)
        return [full for last in close for full in by_last[last]]


def _likeness(typed: str, name: str) -> float:
    return difflib.SequenceMatcher(None, typed.lower(), name.lower()).ratio()


def _is_like(typed: str, name: str) -> bool:
    return _likeness(typed, name) >= 0.75


def _without_exports(definitions: list[Definition]) -> list[Definition]:
    """Beside the file's own `total`, `exports.total = total` and `{total}` are nothing new."""
    name = definitions[0].chain[-1]
    export = re.compile(rf"[\w$.]*\b{re.escape(name)}\s*[:=]\s*{re.escape(name)};?")

    def is_export(definition: Definition) -> bool:
        node = definition.unit.node
        if node is None or not definition.chain[1:]:
            return False
        return node.type == "shorthand_property_identifier" or bool(export.fullmatch(short(node)))

    is_own = any(not definition.chain[1:] for definition in definitions)
    return [definition for definition in definitions if not (is_own and is_export(definition))]


def _is_subsequence(parts: Path, chain: Path) -> bool:
    remaining = iter(chain)
    return all(part in remaining for part in parts)
