"""Cuts a syntax tree into units: definitions, statements, and the headers of what encloses them.

Every token of code lands in exactly one unit. No function's body is looked into here, so an
outline costs little beyond the parse.
"""

import bisect
from collections.abc import Sequence
from dataclasses import dataclass, field

from tree_sitter import Node

from learnd_daemon.symbols.damage import unsound
from learnd_daemon.symbols.nodes import Path, descendants
from learnd_daemon.symbols.preprocess import CONDITION, Source
from learnd_daemon.symbols.table import Import, Kind, Language, Shape
from learnd_daemon.symbols.tokens import spell_text

MAX_DEPTH = 64
TYPES = (Kind.TYPE, Kind.OBJECT, Kind.EXTENSION)


class TooDeepError(Exception):
    """The definitions are nested beyond `MAX_DEPTH`."""


@dataclass(eq=False, slots=True)
class Unit:
    """The smallest piece of a file that a fingerprint covers or leaves out."""

    kind: Kind
    parent: "Unit | None"
    start: int
    end: int
    """`start` and `end` include the comments that go with it."""
    node: Node | None = None
    nodes: Sequence[Node] = ()
    """Its code: `node`, and the attributes and comments around that."""
    skip: frozenset[int] = frozenset()
    """The ids of the nodes in it that are other units' code, as a scope's members are."""
    extra: bytes = b""
    """Its code that has no nodes: an import as its language spells it, or a hidden macro."""
    paths: Sequence[Path] = ()
    targets: Sequence[Node] = ()
    receiver: str = ""
    children: "list[Unit]" = field(default_factory=list)
    place: bytes = b""
    """Its branch of the parent, and the access label that it falls under."""
    prefix: Path = ()
    """What the names of its members start with."""
    owner: str = ""
    """The type that it is a member of."""
    imported: Import | None = None
    test_module: "Unit | None" = None
    """The scope around it that only tests compile."""
    is_opened: bool = False
    """It is only a header, and its members are units of their own."""
    whole: "Unit | None" = None
    """The unit that an excerpt is from."""

    @property
    def scope(self) -> "Unit | None":
        """The nearest enclosing unit that is not a mere branch."""
        unit = self.parent
        while unit and unit.kind is Kind.BRANCH:
            unit = unit.parent
        return unit


class Outline:
    """The units of one file, each parent before its children."""

    def __init__(self, language: Language, source: Source, shown: bytes, root: Node) -> None:
        self.language = language
        self.content = source.content
        self.tree = root
        self._shown = shown
        self.units: list[Unit] = []
        self.root = self._add(Unit(Kind.NAMESPACE, None, 0, 0))
        for node in root.named_children:
            if "comment" not in node.type and node.type != "hash_bang_line":
                break
            if language.file_directive.match(self.content, node.start_byte):
                words = self.content[node.start_byte : node.end_byte].lstrip(b"#/").split()
                self._add(Unit(Kind.DIRECTIVE, self.root, *node.byte_range, extra=b" ".join(words)))
        self._members(self.root, [root] if root.is_error else root.children, 0)
        for start, end in source.annotations:
            self._annotate(start, end)
        if source.lines:
            self._place_in_conditions()
        for start, end in source.shared:
            hidden = spell_text(self.content[start:end])
            self._add(Unit(Kind.DIRECTIVE, self.root, start, end, extra=hidden))

    def _annotate(self, start: int, end: int) -> None:
        """Gives a hidden word to the definition around it, or else to the one after it."""
        unit = self.root
        while (
            unit is self.root
            or unit.kind is Kind.BRANCH
            or self.content.find(b"{", unit.start, start) >= 0
        ):
            if (member := next((c for c in unit.children if c.end > start), None)) is None:
                break
            unit = member
        unit.start = min(unit.start, start)
        unit.extra += b"\0" + spell_text(self.content[start:end])

    def _place_in_conditions(self) -> None:
        """Gives each unit the hidden `#if` lines that it stands under."""
        open_: list[bytes] = []
        offsets, conditions = [0], [b""]
        for line in CONDITION.finditer(self.content):
            if line[1] == b"if":
                open_.append(spell_text(line[0]))
            elif open_:
                open_[-1:] = [] if line[1] == b"endif" else [open_[-1] + spell_text(line[0])]
            if len(open_) > MAX_DEPTH:
                raise TooDeepError
            offsets.append(line.start())
            conditions.append(b" ".join(open_))
        for unit in self.units[1:]:
            start = unit.node.start_byte if unit.node else unit.start
            unit.place += conditions[bisect.bisect_right(offsets, start) - 1]

    def _add(self, unit: Unit) -> Unit:
        self.units.append(unit)
        if unit.parent:
            unit.parent.children.append(unit)
            unit.test_module = unit.parent.test_module
        return unit

    def _members(self, parent: Unit, nodes: list[Node], depth: int, branch: int = 0) -> None:
        if depth > MAX_DEPTH:
            raise TooDeepError
        first, statements = len(parent.children), self._statements(nodes)
        doubtful = unsound(statements, self._shown) if self.tree.has_error else ()
        for node, code in statements.items():
            shape = Shape(Kind.DIRECTIVE) if node in doubtful else self._shape(node)
            if isinstance(shape, list):
                self._imports(parent, node, code[: code.index(node)], shape)
            else:
                self._statement(parent, node, code, shape, depth)
        label = b""
        for unit in parent.children[first:]:
            if unit.kind is Kind.LABEL and unit.node:
                label = self.content[unit.node.start_byte : unit.node.end_byte]
            unit.place = b"%d %b" % (branch, label)

    def _statements(self, nodes: list[Node]) -> dict[Node, list[Node]]:
        """Each statement's code: the attributes and comments above it, itself and its suffixes."""
        statements: dict[Node, list[Node]] = {}
        before: list[Node] = []
        last = None
        for node in nodes:
            if not node.is_named or node.type in ("empty_statement", "hash_bang_line"):
                continue
            if before and self._stands_apart(before, node):
                before = []
            if last and node.type in self.language.suffixes:
                statements[last].append(node)
            elif node.type in self.language.prefixes:
                before.append(node)
            elif "comment" not in node.type:
                statements[node], last, before = [*before, node], node, []
            elif not last or self._breaks(last, node):
                before.append(node)
        return statements

    def _stands_apart(self, before: list[Node], node: Node) -> bool:
        """Whether they are mere comments, with an empty line after them."""
        return self._breaks(before[-1], node) > 1 and all(
            "comment" in each.type and not self.language.directive.match(each.text or b"")
            for each in before
        )

    def _breaks(self, first: Node, second: Node) -> int:
        """Line ends between two nodes. Some grammars count a line's end as part of it."""
        return self.content.count(b"\n", first.end_byte - 1, second.start_byte)

    def _statement(
        self, parent: Unit, node: Node, code: list[Node], shape: Shape, depth: int
    ) -> None:
        unit = self._add(
            Unit(shape.kind, parent, code[0].start_byte, code[-1].end_byte, node, code)
        )
        unit.targets, unit.receiver = shape.targets, shape.receiver
        unit.paths = [parent.prefix + path for path in shape.paths if path]
        unit.prefix = unit.paths[0] if unit.paths else parent.prefix
        unit.owner = self._owner(unit, shape)
        if unit.kind is Kind.EXTENSION:
            unit.paths = []
        elif unit.kind is Kind.MACRO:
            unit.paths = shape.paths
        if shape.bodies:
            if self.language.test_module.search(self.content, unit.start, node.start_byte):
                unit.test_module = unit
            unit.is_opened = True
            bodies = [_inside(body) for body in shape.bodies]
            unit.skip = frozenset(member.id for body in bodies for member in body)
            for branch, body in enumerate(bodies):
                self._members(unit, body, depth + 1, branch)
        elif self.language.macros and self.content.find(b"#", node.start_byte + 1, unit.end) > 0:
            # A macro that is defined inside a function outlives it.
            for macro in descendants(node, "preproc_def", "preproc_function_def", "preproc_call"):
                found = self._shape(macro)
                if macro != node and isinstance(found, Shape) and found.paths:
                    self._statement(parent, macro, [macro], found, depth)

    def _shape(self, node: Node) -> Shape | list[Import]:
        found: Shape | Node | list[Import] | None = node
        while isinstance(found, Node):
            form = self.language.forms.get(found.type)
            found = form(found) if form else None
        return Shape(self.language.unlisted) if found is None else found

    def _owner(self, unit: Unit, shape: Shape) -> str:
        if unit.kind is Kind.MACRO:
            return ""
        if unit.kind is Kind.EXTENSION:
            return shape.paths[0][-1]
        if shape.paths and len(shape.paths[0]) > 1 and unit.kind is not Kind.NAMESPACE:
            return shape.paths[0][-2]
        scope = unit.scope
        return scope.prefix[-1] if scope and scope.kind in TYPES and scope.prefix else ""

    def _imports(self, parent: Unit, node: Node, before: list[Node], imports: list[Import]) -> None:
        for imported in imports:
            kind = Kind.DIRECTIVE if imported.name == "*" else Kind.IMPORT
            unit = self._add(Unit(kind, parent, *node.byte_range, nodes=before))
            unit.imported, unit.extra = imported, imported.text.encode()
            unit.owner = self._owner(unit, Shape(kind))


def _inside(body: Node) -> list[Node]:
    """A body's statements."""
    if body.type.startswith(("preproc_", "file_scoped_")):
        heads = {body.child_by_field_name(f) for f in ("name", "condition", "alternative")}
        return [child for child in body.named_children if child not in heads]
    return [child for child in body.named_children if child.type != "enum_body_declarations"]
