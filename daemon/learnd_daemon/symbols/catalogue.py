"""The names of one file that can be stored, and where things are in it."""

import bisect
import functools
import re
from collections.abc import Iterator

from tree_sitter import Node

from learnd_daemon.model.lines import Span
from learnd_daemon.symbols import syntax
from learnd_daemon.symbols.nodes import Path, children, short, words
from learnd_daemon.symbols.outline import Outline, Unit
from learnd_daemon.symbols.table import Kind

_DEFINITIONS = words("""function_definition function_declaration function_item class_definition
    local_function_statement method_definition class_declaration enumerator enum_variant
    field_declaration enum_assignment enum_member_declaration method_elem property_signature
    method_signature""")
_WORD_BYTES = frozenset(byte for byte in range(128) if re.match(r"[\w$]", chr(byte)))


class Catalogue:
    """Says what a full name stands for, and where a piece of the file is.

    A definition inside a unit, such as a local function, is named `outer.inner` however deep it
    lies, and is fingerprinted as `outer` is.
    """

    def __init__(self, outline: Outline) -> None:
        self.outline = outline
        self.units: dict[Path, list[Unit]] = {}
        """By full name, inner ones aside: the units that bind it."""
        for unit in outline.units:
            for path in unit.paths:
                self.units.setdefault(path, []).append(unit)
        self._paths = {".".join(path): path for path in self.units}
        self._inner_of = functools.cache(self._find_inner)
        # Hidden code is a unit of its own, which lies across others.
        placed = (u for u in outline.units if u.node or u.imported or u is outline.root)
        self._by_start = sorted(placed, key=lambda unit: unit.start)
        self._starts = [unit.start for unit in self._by_start]
        self._line_ends = [found.start() for found in re.finditer(b"\n", outline.content)]

    def path_of(self, name: str) -> Path:
        """The parts of a full name, or none if the file has no such symbol."""
        if name in self._paths:
            return self._paths[name]
        outer, _, last = name.rpartition(".")
        path = (*self._paths.get(outer, ()), last)
        return path if self.inner(path) else ()

    def all_paths(self) -> list[Path]:
        inner = ((*path, name) for path in self.units for name in self._inner_of(path))
        return list(dict.fromkeys([*self.units, *inner]))

    def bindings(self, path: Path) -> list[Unit]:
        return self.units.get(path) or self.units[path[:-1]]

    def inner(self, path: Path) -> Node | None:
        """The definition, if the name is of one inside a unit."""
        return None if path in self.units else self._inner_of(path[:-1]).get(path[-1])

    def _find_inner(self, path: Path) -> dict[str, Node]:
        units = [unit for unit in self.units.get(path, ()) if unit.paths[0] == path]
        return dict(pair for unit in reversed(units) for pair in _inner_definitions(unit))

    def lines_of(self, path: Path) -> Span:
        """Where to point: at adjacent overloads together, or else at the fullest definition."""
        if inner := self.inner(path):
            return self.lines(*inner.byte_range)
        units = self.units[path]
        first, last = units[0], units[-1]
        between = bisect.bisect(self._starts, last.start) - bisect.bisect(self._starts, first.start)
        if between >= len(units):
            declared = first.kind is Kind.TYPE and not self.outline.language.macros
            first = last = first if declared else max(units, key=lambda u: u.end - u.start)
        return self.lines(first.start, last.end)

    def lines(self, start: int, end: int) -> Span:
        """The lines of a range of bytes."""
        first = bisect.bisect_left(self._line_ends, start) + 1
        return first, max(first, bisect.bisect_left(self._line_ends, end - 1) + 1)

    def holds(self, path: Path, lines: Span) -> bool:
        """Whether one definition of a name has all of those lines."""
        spans = (self.lines(unit.start, unit.end) for unit in self.units[path])
        return any(first <= min(lines) and max(lines) <= last for first, last in spans)

    def unit_at(self, offset: int) -> Unit:
        """The innermost unit around a byte."""
        unit = self._by_start[bisect.bisect_right(self._starts, offset) - 1]
        while unit.parent and unit.end <= offset:
            unit = unit.parent
        return unit

    def node_at(self, start: int, length: int) -> Node:
        tree = self.outline.tree
        return tree.named_descendant_for_byte_range(start, start + length) or tree

    def occurrences(self, spelled: str) -> Iterator[tuple[Node, int]]:
        """Each place outside comments with those very words: the node around it, and its end."""
        content, wanted = self.outline.content, spelled.encode()
        start = content.find(wanted) if wanted else -1
        while start >= 0:
            end = start + len(wanted)
            continues = start and wanted[0] in _WORD_BYTES and content[start - 1] in _WORD_BYTES
            if not continues and (end == len(content) or content[end] not in _WORD_BYTES):
                node = self.node_at(start, len(wanted))
                if "comment" not in node.type:
                    yield node, end
            start = content.find(wanted, end)


def _inner_definitions(unit: Unit) -> Iterator[tuple[str, Node]]:
    """From the last to the first, so that in a dictionary the first of a name remains."""
    skip, stack = {*unit.skip, *(target.id for target in unit.targets)}, list(unit.nodes)
    while stack:
        if (node := stack.pop()).id in skip:
            continue
        stack += node.named_children
        kind, name = node.type, None
        if kind in _DEFINITIONS:
            name = node.child_by_field_name("name") or node.child_by_field_name("declarator")
        elif kind == "enum_body":
            yield from ((short(value), value) for value in children(node, "property_identifier"))
        elif kind in syntax.DECLARATIONS:
            value = node.child_by_field_name("value")
            if value and value.type in syntax.FUNCTION_VALUES:
                name = node.child_by_field_name(syntax.DECLARATIONS[kind])
        if name and name.id not in skip and (word := syntax.WORD.search(short(name))):
            ends_unit = unit.node and node.end_byte == unit.node.end_byte
            if not (ends_unit and word[0] in unit.paths[0]):  # That is the unit itself.
                yield word[0], node
