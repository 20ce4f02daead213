"""Finds every place where a file defines a name, whether or not that could be stored as a symbol.

That may be a function, a variable, an object's key, a member that is assigned, an alias, or the
title of a callback, but no parameter or import. Missing one could bind a name to the wrong code,
while one too many only widens what is cited, so doubt counts it in.
"""

import re
from typing import NamedTuple

from tree_sitter import Node

from learnd_daemon.symbols import syntax
from learnd_daemon.symbols.catalogue import Catalogue
from learnd_daemon.symbols.nodes import Path, is_within, short, split_name, text, words
from learnd_daemon.symbols.outline import Unit
from learnd_daemon.symbols.spellings import SELVES
from learnd_daemon.symbols.table import Kind

_NAMING_FIELDS = ("name", "key", "declarator", "pattern", "alias")
# Their `name` refers to something that is defined elsewhere.
_REFERENCES = syntax.QUALIFIED | words("""jsx_opening_element jsx_closing_element
    jsx_self_closing_element generic_type method_invocation member_access_expression attribute
    member_binding_expression struct_expression annotation marker_annotation type_predicate
    template_type template_function template_method argument preproc_ifdef""")
# A name in one of these is bound if the whole is.
_GROUPS = syntax.PATTERNS | words("""literal_element computed_property_name string string_literal
    interpreted_string_literal template_string raw_string_literal argument attribute_argument
    parenthesized_declarator""")
# The field in which each passes that on.
_CARRIERS = {
    **{kind: member for kind, (_, member) in syntax.MEMBERS.items() if kind not in syntax.CALLS},
    **dict.fromkeys(words("assignment_pattern object_assignment_pattern"), "left"),
    **dict.fromkeys(words("pointer_declarator function_declarator array_declarator"), "declarator"),
    "pair_pattern": "value",
}
_CODE_VALUES = syntax.FUNCTION_VALUES | words(
    "lambda lambda_expression closure_expression do_block block"
)
_DECORATORS = words("decorator annotation attribute_list")


class Definition(NamedTuple):
    """One place where the file gives a name to something."""

    chain: Path
    """The names of what it stands in, outermost first, and then its own."""
    symbol: Path
    """The narrowest name that can be stored and encloses it. Empty if there is none."""
    unit: Unit
    start: int
    end: int


def definitions_of(catalogue: Catalogue, name: str) -> list[Definition]:
    found = [
        Definition(path, path, unit, unit.start, unit.end)
        for path, units in catalogue.units.items()
        if path[-1] == name
        for unit in units
    ]
    declared = {definition.chain for definition in found}
    for node, _ in catalogue.occurrences(name):
        unit = catalogue.unit_at(node.start_byte)
        is_known = unit.imported or is_within(node.start_byte, unit.targets)
        if is_known or text(node).lstrip("#@:") != name or not (given := _defining(node)):
            continue
        around = _enclosing_path(unit, name)
        if is_field := _is_field(unit, node, given):
            # A field belongs to its type, whichever method assigns it.
            around = around[:-1] if unit.owner and unit.kind is Kind.FUNCTION else around
        # A symbol's fingerprint covers the statements that assign to it.
        sets_global = node in _targets(given) and not catalogue.outline.language.assignment_declares
        assigned = (*around, name) if is_field else (name,) if sets_global else ()
        if given.type in syntax.ASSIGNMENTS and assigned in declared:
            continue
        # Of several inner namesakes, only one has the stored name.
        inner = catalogue.inner((*around, name))
        symbol = (*around, name) if inner and is_within(node.start_byte, [inner]) else around
        chain = (*around, *_names_between(unit, node), name)
        found.append(Definition(chain, symbol, unit, *given.byte_range))
    return found


def as_definition(catalogue: Catalogue, node: Node) -> Definition:
    """A place that only spells a name, for when it must be enclosed as a definition would be."""
    unit = catalogue.unit_at(node.start_byte)
    symbol = _enclosing_path(unit, "")
    # What a title names is the whole call, or the definition that it decorates.
    return Definition((*symbol, text(node)), symbol, unit, *(_defining(node) or node).byte_range)


def is_title(node: Node) -> bool:
    return node.type in syntax.STRINGS and _defining(node) is not None


def _defining(name: Node) -> Node | None:
    """The code that gives this name to something, or None if the name is only used there."""
    is_string = name.type in syntax.STRINGS
    target, parent = name, name.parent
    while parent and _passes_on(parent, target, is_string):
        target, parent = parent, parent.parent
    if parent is None or (_is_listed(parent) and not syntax.is_property(parent)):
        return None
    if is_string and parent.type.endswith(tuple(syntax.ARGUMENT_LISTS)):
        return _titled(parent)
    return parent if target in _targets(parent) else None


def _passes_on(parent: Node, child: Node, is_string: bool) -> bool:
    if field := _CARRIERS.get(parent.type):
        return child == parent.child_by_field_name(field)
    # `handlers["login"] = ...` names a member, and `handlers[login] = ...` does not.
    return parent.type in _GROUPS or (is_string and parent.type in syntax.INDEXES)


def _targets(node: Node) -> list[Node]:
    """The children of a node that spell what it defines or assigns."""
    kind = node.type
    if kind in _REFERENCES or kind == "pair_pattern":
        return []
    if kind in ("keyword_argument", "jsx_attribute"):
        name, *values = node.named_children
        values += [inside for value in values for inside in value.named_children[:1]]
        return [name] if any(value.type in _CODE_VALUES for value in values) else []
    if kind == "export_specifier":
        return node.children_by_field_name("alias")
    if kind == "field_definition":
        return node.children_by_field_name("property")
    if kind.endswith("_specifier") and not node.child_by_field_name("body"):  # `struct node *next`
        return []
    binds_left = kind in syntax.ASSIGNMENTS or kind in syntax.DECLARATIONS
    fields = (*_NAMING_FIELDS, "left") if binds_left else _NAMING_FIELDS
    return [target for field in fields for target in node.children_by_field_name(field)]


def _titled(arguments: Node) -> Node | None:
    """The call or decorated definition that a string among these arguments names, if any."""
    call = arguments.parent
    assert call
    for node in (call, call.parent):
        if node and node.type in _DECORATORS:
            return node.parent
    handed = {node.type for node in (*arguments.named_children, *call.named_children)}
    # An object there describes a property, as in `defineProperty(req, "host", {...})`.
    return call if handed & _CODE_VALUES or "object" in handed else None


def _is_listed(node: Node) -> bool:
    return node.parent is not None and node.parent.type in syntax.PARAMETER_LISTS


def _is_field(unit: Unit, name: Node, definition: Node) -> bool:
    """Whether a definition gives that name to a member of the code's own object."""
    holder = name.prev_named_sibling if name.parent and syntax.member_of(name.parent) else None
    is_own = holder is not None and text(holder) in {*SELVES, unit.receiver}
    return is_own or name.type in syntax.OWN_NAMES or _is_listed(definition)


def _names_between(unit: Unit, name: Node) -> Path:
    """The names that a unit gives on the way down to one of them, as `a` in `a = {b: 1}`."""
    names: Path = ()
    node = name.parent
    while node and node != unit.node:
        for target in _targets(node)[:1]:
            if target not in unit.targets and re.fullmatch(r"""[\w$.'"-]+""", short(target)):
                path = split_name(short(target))
                names = (path[:-1] if is_within(name.start_byte, [target]) else path) + names
        node = node.parent
    return names


def _enclosing_path(unit: Unit | None, preferred: str) -> Path:
    while unit and (not unit.paths or unit.kind is Kind.DOC):
        unit = unit.parent
    if unit is None:
        return ()
    return next((path for path in unit.paths if path[-1] == preferred), unit.paths[0])
