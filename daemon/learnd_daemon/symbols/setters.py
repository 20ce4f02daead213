"""Finds the statements that set a field or a global.

A statement sets what it assigns to or into, deletes, takes the address of, or calls a known
mutator on. It comes as an excerpt of its function, with the conditions around it, and with the
statements and parameters that give its locals their values. Aliases are not followed.

The search starts from the places that spell the name, so most of a file is never read.
"""

import re
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

from tree_sitter import Node

from learnd_daemon.symbols import syntax
from learnd_daemon.symbols.catalogue import Catalogue
from learnd_daemon.symbols.links import Links, closure
from learnd_daemon.symbols.mentions import BARE, BASE, SELF, UNKNOWN, Mention
from learnd_daemon.symbols.nodes import children, descendants, is_within, short, text, words
from learnd_daemon.symbols.outline import Unit
from learnd_daemon.symbols.table import Kind

_MUTATOR = re.compile(
    r"(?i:append|extend|insert|add|push|pop|put|set|update|remove|delete|discard|clear|reset|sort"
    r"|reverse|shift|unshift|splice|store|swap|emplace|erase|register|unregister|retain|fill|merge"
    r"|truncate|drain|dedup|increment|decrement|enqueue|dequeue|assign|resize|compute)(?![a-z])"
    r"|fetch_|setdefault|popitem|popleft|appendleft|entry\Z|\w+(?:!|_mut)\Z"
)
_SETS_FIRST_ARGUMENT = re.compile(r"Object\.assign|setattr|delete|copy|mem(?:set|cpy)|strn?cpy")
# To set one of these is to set its first child.
_WRAPPERS = syntax.INDEXES | words("""parenthesized_expression as_expression non_null_expression
    try_expression""")
_UPDATES = words("update_expression inc_statement dec_statement delete_statement")
_UNARY = words("""unary_expression pointer_expression reference_expression prefix_unary_expression
    postfix_unary_expression argument ref_expression""")
_WRITING_OPERATORS = words("++ -- delete ref out mutable_specifier")
# Their first child names a field of the object that is being made.
_INITIALIZERS = words("""keyed_element field_initializer shorthand_field_initializer
    initializer_pair""")
_TARGET_PARTS = (
    syntax.PATTERNS | syntax.QUALIFIED | words("literal_element field_designator string")
)
# An excerpt is a child of one of these.
_LISTS = (
    syntax.BLOCKS | syntax.PARAMETER_LISTS | words("field_declaration_list field_initializer_list")
)
_LAYOUT = words("arrow_function parenthesized_expression")
_IN_MACRO = re.compile(rb"\s*(?:\+\+|--|[-+*/|&]?=(?![=>]))")


class _How(Enum):
    SETS = auto()
    SETS_A_MEMBER = auto()
    INITIALIZES = auto()
    """In a literal or an initializer list, where the field's name stands alone."""
    DECLARES = auto()
    """A field of a struct that is one unit."""
    ON_LOAD = auto()
    """Only mentions it, in a statement that runs on load."""


class Site(NamedTuple):
    """A place that sets something of some name."""

    unit: Unit
    node: Node
    how: _How


class Setters:
    """Looks each name up once, and cuts each excerpt once."""

    def __init__(self, links: Links, catalogue: Catalogue) -> None:
        self._links = links
        self._catalogue = catalogue
        self._excerpts: dict[int, Unit] = {}
        self.of_reads = cache(self._of_reads)
        self._sites_of = cache(self._find_sites)
        self._feeding = cache(self._find_feeders)

    def _of_reads(self, unit: Unit) -> set[Site]:
        """What sets the fields and globals that a unit reads."""
        reads = [m for m in self._links.distinct(unit) if self._reads_state(unit, m)]
        return {site for read in reads for site in self.of(unit, read)}

    def of(self, reader: Unit, read: Mention) -> list[Site]:
        """What sets the one thing that is read there."""
        return [site for site in self._sites_of(read.name) if self._is_read(site, reader, read)]

    def excerpts(self, sites: Iterable[Site]) -> set[Unit]:
        """The statements around those places, and those that give their locals a value."""
        return closure((self._excerpt(site.unit, site.node) for site in sites), self._feeders)

    def _feeders(self, excerpt: Unit) -> Iterator[Unit]:
        for mention in self._links.mentions(excerpt):
            is_local = mention.declaration and mention.name not in self._links.language.selves
            if excerpt.whole and is_local:
                yield from self._feeding(excerpt.whole, mention.name)

    def _reads_state(self, unit: Unit, mention: Mention) -> bool:
        if mention.assigned:
            return False
        if mention.holder is SELF:
            return True
        if mention.holder is not BARE:
            return not mention.called
        if bindings := self._links.resolve(unit, mention):
            return any(binding.kind is not Kind.FUNCTION for binding in bindings)
        return not mention.called and mention.name not in self._links.language.selves

    def _find_sites(self, name: str) -> list[Site]:
        sites = []
        for node, end in self._catalogue.occurrences(name):
            unit = self._catalogue.unit_at(node.start_byte)
            if node.type in syntax.UNPARSED or unit.kind is Kind.MACRO:
                how = _How.SETS if _IN_MACRO.match(self._catalogue.outline.content, end) else None
            else:
                how = _how(node)
            if (how or unit.kind is Kind.STATEMENT) and not unit.imported:
                sites.append(Site(unit, node, how or _How.ON_LOAD))
        return sites

    def _is_read(self, site: Site, reader: Unit, read: Mention) -> bool:
        """Whether a site sets the very thing that is read, and not only one of its name."""
        links = self._links
        if (written := self._written(site, read.name)) is None or written.declaration:
            return False
        bindings = links.resolve(reader, read) if read.holder is BARE else []
        if site.how is _How.ON_LOAD:
            if written.holder is SELF:  # As in Ruby's `has_many :items`.
                return read.holder in (SELF, BARE) and links.are_kin(site.unit, reader)
            return written.holder is BARE and bool(bindings) and not written.called
        if site.how is _How.SETS_A_MEMBER and any(binding.imported for binding in bindings):
            return False  # `os.environ[key] = value` concerns those who read `environ`.
        ours, theirs = self._holder(reader, read), self._holder(site.unit, written)
        if BARE in (ours, theirs):
            return ours == theirs
        if ours is not SELF or theirs is not SELF:
            return True  # One of them does not say whose field it is.
        if site.how is _How.DECLARES:
            return site.unit.prefix[-1] in links.own_types(reader)
        return links.are_kin(site.unit, reader)

    def _holder(self, unit: Unit, mention: Mention) -> str:
        """As the mention has it, but SELF for any own member and BARE for any global."""
        bindings = self._links.resolve(unit, mention)
        if mention.holder is BARE and unit.owner:
            is_undeclared_member = self._links.language.bare_members and mention.name[:1] != "$"
            if any(b.owner for b in bindings) or (is_undeclared_member and not bindings):
                return SELF
        if bindings and not any(binding.owner for binding in bindings):
            return BARE  # As `shop::rate` is the `rate` of its namespace.
        return SELF if mention.holder is BASE else mention.holder

    def _written(self, site: Site, name: str) -> Mention | None:
        start = site.node.start_byte
        if site.how is _How.DECLARES:
            return Mention(name, start, SELF)
        if is_within(start, site.unit.targets):
            is_field = site.unit.owner and site.unit.kind is Kind.VARIABLE
            return Mention(name, start, SELF) if is_field and site.how is _How.SETS else None
        if site.how is _How.INITIALIZES:
            return Mention(name, start, SELF if self._links.is_constructor(site.unit) else UNKNOWN)
        named = [m for m in self._links.mentions(site.unit) if m.name == name and m.start <= start]
        return max(reversed(named), key=lambda mention: mention.start, default=None)

    def _find_feeders(self, unit: Unit, local: str) -> list[Unit]:
        """The excerpts that declare or set a local. A parameter counts if it has a default."""
        named = [m for m in self._links.mentions(unit) if m.name == local]
        nodes = {m.declaration for m in named if m.declaration and _has_value(m.declaration)}
        nodes.update(filter(_how, (self._catalogue.node_at(m.start, 1) for m in named)))
        return [self._excerpt(unit, node) for node in nodes]

    def _excerpt(self, unit: Unit, node: Node) -> Unit:
        """The statement or parameter around a node, or else all of its unit."""
        way = [node]
        while (parent := way[-1].parent) and unit.node and way[-1] != unit.node:
            way.append(parent)
        is_listed = list(map(_is_list, way[1:]))
        if unit.kind is Kind.STATEMENT or True not in is_listed:
            return unit
        statement = way[first := is_listed.index(True)]
        if statement.id not in self._excerpts:
            last = len(is_listed) - is_listed[::-1].index(True)
            self._excerpts[statement.id] = self._cut(unit, way[first:last])
        return self._excerpts[statement.id]

    def _cut(self, unit: Unit, way: list[Node]) -> Unit:
        """`way` leads from a statement up to the outermost statement around it."""
        statement, *around = way
        nodes = [statement]
        for child, parent in zip(way, around, strict=False):
            if parent.type not in _LISTS and parent.type not in _LAYOUT:
                before = parent.children[: parent.children.index(child)]
                nodes[:0] = [n for n in before if not n.type.endswith(("statement", "comment"))]
        # Of a loop that sets it, or a condition around it, the other statements are left out.
        heads = nodes if statement.child_by_field_name("body") else nodes[:-1]
        blocks = [block for head in heads for block in descendants(head, *syntax.BLOCKS)]
        for assignment in children(statement, "assignment") or [statement]:
            if self._links.language.assignment_declares:  # A type hint sets nothing.
                blocks += assignment.children_by_field_name("type")
        excerpt = Unit(Kind.EXCERPT, unit.parent, *statement.byte_range, statement, nodes)
        excerpt.skip = frozenset(block.id for block in blocks)
        excerpt.whole, excerpt.owner, excerpt.prefix = unit, unit.owner, unit.prefix
        excerpt.place, excerpt.test_module = unit.place, unit.test_module
        excerpt.extra = ".".join(unit.prefix).encode()
        first, last = nodes[0].start_byte, statement.end_byte
        near = [m for m in self._links.mentions(unit) if first <= m.start < last and not m.assigned]
        self._links.mentions_of[excerpt] = [
            m for m in near if is_within(m.start, nodes) and not is_within(m.start, blocks)
        ]
        return excerpt


def _is_list(node: Node) -> bool:
    return node.type in _LISTS and not syntax.has_optional_braces(node)


def _has_value(declaration: Node) -> bool:
    around = declaration.parent.type if declaration.parent else ""
    is_parameter = around in syntax.PARAMETER_LISTS or around == "arrow_function"
    return not is_parameter or any(child.type == "=" for child in declaration.children)


def _how(name: Node) -> _How | None:
    """How the code around a name sets what it names, if it does."""
    node, how = name, _How.SETS
    while parent := node.parent:
        kind = parent.type
        if member := syntax.member_of(parent):
            if member != node:
                how = _How.SETS_A_MEMBER
                if _MUTATOR.match(short(member)) and _is_called(parent):
                    return how
        elif kind in _UNARY:
            operators = {child.type for child in parent.children}
            takes_address = "&" in operators and kind != "reference_expression"
            if takes_address or operators & _WRITING_OPERATORS:
                return how
            if "*" not in operators:
                return None
        elif kind in _WRAPPERS:
            if children(parent)[0] != node:
                return None
        elif kind not in _TARGET_PARTS:
            return _how_as_child(node, parent, how)
        node = parent
    return None


def _how_as_child(node: Node, parent: Node, how: _How) -> _How | None:
    kind, is_first = parent.type, children(parent)[:1] == [node]
    if kind in _INITIALIZERS and is_first:
        return _How.INITIALIZES
    if kind == "field_declaration" and node.type == "field_identifier":
        return _How.DECLARES
    if kind.endswith("_parameter") and syntax.is_property(parent):
        return _How.INITIALIZES
    if kind == "conditional_access_expression":  # C#'s `items?.Clear()`
        is_set = is_first and bool(_MUTATOR.match(text(parent.named_children[-1]).lstrip(".")))
    elif kind in syntax.ARGUMENT_LISTS and node.type == "string":
        is_set = "setattr" in short(parent.prev_sibling)
    elif kind in syntax.ARGUMENT_LISTS:
        is_set = is_first and bool(_SETS_FIRST_ARGUMENT.fullmatch(short(parent.prev_sibling)))
    elif kind == "binary":  # Ruby appends with `<<`.
        is_set = is_first and short(parent.child_by_field_name("operator")) == "<<"
    elif kind == "assignment" and not parent.child_by_field_name("right"):
        is_set = False  # Python's `rate: int`
    elif kind in syntax.ASSIGNMENTS or kind in syntax.DECLARATIONS:
        is_set = node == parent.child_by_field_name(syntax.DECLARATIONS.get(kind, "left"))
    else:
        is_set = kind in _UPDATES
    return how if is_set else None


def _is_called(member: Node) -> bool:
    call = member.parent
    is_callee = call is not None and call.child_by_field_name("function") == member
    return member.type in syntax.CALLS or is_callee
