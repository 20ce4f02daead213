"""Lists the names that one unit's code mentions, from its syntax alone.

A name is taken for a local only where a declaration is sure to be in scope. So a pattern that is
not understood here makes a fingerprint cover too much, never too little.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from tree_sitter import Node

from learnd_daemon.symbols import syntax
from learnd_daemon.symbols.nodes import children, short, split_name, text, without_arguments, words
from learnd_daemon.symbols.outline import Unit
from learnd_daemon.symbols.table import Kind, Language

# What a name is a member of, where that has no name of its own.
BARE, SELF, BASE, UNKNOWN = "", "<self>", "<base>", "<unknown>"

# The field that holds the type.
_CONSTRUCTIONS = {
    **dict.fromkeys(words("object_creation_expression composite_literal declaration"), "type"),
    "new_expression": "constructor",
    "struct_expression": "name",
}
# A member of one of these is a member of its first child, or of what that builds.
_SAME_HOLDER = syntax.CALLS | {*_CONSTRUCTIONS, "parenthesized_expression", "non_null_expression"}
_MEMBER_PATTERNS = words("pair_pattern field_pattern shorthand_property_identifier_pattern")
# Where an assignment declares, these bound what it declares.
_SCOPES = words("function_definition lambda class_definition method singleton_method do_block")
# A declaration's scope is what lies around these.
_DECLARING = re.compile(r".*(?:declarat(?:ion|or)|_clause|_spec_list|declaration_statement)\Z")
# As in Python's `getattr(cart, "rate")`.
_BY_QUOTED_NAME = re.compile(r"[gs]etattr|hasattr")
_OWN_TYPE = words("Self this __class__ class constructor")
_CHAIN = re.compile(r"(?:\.\s*)?\b[^\W\d]\w*(?:\s*(?:\.|::|->)\s*[^\W\d]\w*)*(?=\s*(\()?)")
_NOT_CODE = re.compile(r"""//[^\n]*|/\*.*?\*/|'\\?"'|"(?:\\.|[^"\\])*+\"""", re.S)
# A name in a format, or a whole string that is a path, as in `#[serde(default = "zero")]`.
_QUOTED_NAME = re.compile(r'(?<={)\w+|(?<=\A")[\w:]+(?="\Z)')


@dataclass(slots=True)
class Mention:
    """One place where code spells a name."""

    name: str
    start: int
    holder: str = BARE
    """What it is a member of: the last name before the dot, or one of the constants above."""
    called: bool = False
    """A type is called where it is built."""
    qualifies: bool = False
    """It only leads to a member."""
    assigned: bool = False
    """It is given a value, and its old one is not read."""
    declaration: Node | None = None
    """Of a local: the parameter or statement that declares it."""


class Reader:
    """Reads one unit. Iterative, since nesting has no limit."""

    def __init__(self, language: Language, unit: Unit) -> None:
        self._language = language
        self._unit = unit
        self._selves = language.selves | {unit.receiver} - {""}
        self._skip = {*unit.skip, *(target.id for target in unit.targets)}
        self._found: list[Mention] = []
        self._callees: set[int] = set()
        """Where each callee ends, which is where its last name does."""
        self._holders: set[int] = set()
        self._assigned: set[int] = set()
        self._locals: defaultdict[str, list[tuple[Node, int, int]]] = defaultdict(list)
        """By name: each declaration, and the range of bytes in which it counts."""
        self._declared: dict[int, Node] = {}
        """By the start of each name that is being declared: its declaration."""
        self._globals: set[str] = set()
        self._scopes: list[Node] = []

    def read(self) -> list[Mention]:
        unit, skip = self._unit, self._skip
        # An import may rename something that this same file defines.
        if unit.extra and (not unit.imported or re.search(rb"::|=", unit.extra)):
            self._unparsed(unit.extra.decode(errors="replace").replace("\0", " "), unit.start)
        stack = list(reversed(unit.nodes))
        while stack:
            if (node := stack.pop()).id in skip:
                continue
            if (kind := node.type) in syntax.NAMES:
                self._note(text(node), node)
            elif kind not in _NOTABLE or self._visit(node, kind):
                stack += reversed(node.named_children)
        for mention in self._found:
            if mention.holder is BARE and mention.name in self._locals:
                mention.declaration = self._declaration_of(mention)
        return self._found

    def _visit(self, node: Node, kind: str) -> bool:
        """Notes what a node itself says. Returns whether its children are still to be read."""
        if kind in syntax.QUALIFIED or kind in syntax.UNPARSED:
            called, is_path = node.end_byte in self._callees, kind in syntax.QUALIFIED
            self._unparsed(text(node), node.start_byte, called, is_path)
            return False
        if member := syntax.member_of(node):
            self._member(node, kind, member)
        elif kind in syntax.CALLS or kind in _CONSTRUCTIONS:
            self._call(node, kind)
        elif kind in syntax.PARAMETER_LISTS:
            self._parameters(node)
        elif kind == "arrow_function" and (lone := node.child_by_field_name("parameter")):
            self._add_local(lone, lone, lone.end_byte, node.end_byte)
        elif kind in _SCOPES:
            self._scopes.append(node)
        elif kind in syntax.OWN_NAMES or kind == "simple_symbol":
            self._note(text(node).lstrip("@:"), node, SELF)
        elif kind in _MEMBER_PATTERNS:  # `const {rate} = this` reads a member into a name.
            for holder in (SELF, UNKNOWN, BARE):
                self._note(short(node.named_child(0) if node.child_count else node), node, holder)
        elif kind == "keyword_argument":
            self._skip.add(node.named_children[0].id)
        elif kind == "global_statement":
            self._globals.update(map(text, node.named_children))
        elif kind == "type" and re.search("['\"]", text(node)):  # A forward reference.
            self._unparsed(re.sub("['\"]", " ", text(node)), node.start_byte)
        elif kind == "hash_key_symbol" and node.next_named_sibling is None:  # Ruby's `f(rate:)`
            self._note(text(node), node)
        elif kind == "super" and self._unit.paths:  # Ruby's calls the method of the same name.
            self._note(self._unit.paths[0][-1], node, BASE)
        if kind in syntax.ASSIGNMENTS and any(child.type == "=" for child in node.children):
            self._assigned.add(node.named_children[0].end_byte)
        if kind in syntax.DECLARATIONS or kind in syntax.ASSIGNMENTS:
            self._declare(node, kind)
        return True

    def _note(self, name: str, node: Node, holder: str = BARE) -> None:
        end = node.end_byte
        called, qualifies = end in self._callees, end in self._holders
        if holder is BARE and (name == "Self" or (called and name in ("cls", "new"))):
            name = self._unit.owner
        mention = Mention(name, node.start_byte, holder, called, qualifies, end in self._assigned)
        self._found.append(mention)

    def _member(self, node: Node, kind: str, member: Node) -> None:
        holder = node.child_by_field_name(syntax.MEMBERS[kind][0])
        holder = holder or node.child_by_field_name("argument")  # As C has it.
        name = short(member).lstrip("#")
        if member.named_child_count:  # It has type arguments.
            name = "".join(split_name(name)[-1:])
        else:
            self._skip.add(member.id)
        if kind in syntax.CALLS:
            self._callees.add(member.end_byte)
        if holder:
            holder_name = "Self" if short(holder) == "type(self)" else self._holder_name(holder)
            (self._callees if name == "new" else self._holders).add(holder.end_byte)
            self._note(name, member, self._holder(holder_name))
        else:
            self._note(name, member, BARE if kind in syntax.CALLS else UNKNOWN)

    def _holder_name(self, node: Node | None) -> str:
        """The last name of `a.cart`, `Cart.prototype` or `new Cart(x)`."""
        while node and node.child_count:
            kind, member = node.type, syntax.member_of(node)
            if member and short(member) not in ("prototype", "new"):
                return short(member).lstrip("#")
            if kind in syntax.QUALIFIED or kind in ("self", "super"):
                return "".join(split_name(short(node))[-1:])
            if not (member or kind in _SAME_HOLDER) or not (inside := children(node)):
                return ""
            node = inside[0]
        return short(node).lstrip("@")

    def _holder(self, name: str) -> str:
        if name in self._selves or name in _OWN_TYPE:
            return SELF
        if name in self._language.globals:
            return BARE
        return BASE if name in ("super", "base") else name or UNKNOWN

    def _call(self, node: Node, kind: str) -> None:
        field = _CONSTRUCTIONS.get(kind, "function")
        if not (callee := node.child_by_field_name(field) or node.child_by_field_name("type")):
            return
        if callee.type.startswith(("generic_", "template_")):
            callee = callee.named_children[0]
        self._callees.add(callee.end_byte)
        if _BY_QUOTED_NAME.search(short(callee)):
            arguments = children(node.child_by_field_name("arguments"))
            if arguments[1:] and (name := arguments[1]).type == "string":
                holder = self._holder(self._holder_name(arguments[0]))
                self._note(short(name).strip("'\""), name, holder)

    def _unparsed(self, code: str, start: int, called: bool = False, is_path: bool = False) -> None:
        """Reads a path, or code that has no tree to go by."""
        code = without_arguments(code) + " " + code if is_path and "<" in code else code
        code = _NOT_CODE.sub(lambda found: " ".join(_QUOTED_NAME.findall(found[0])) + " ", code)
        for chain in _CHAIN.finditer(code):
            names = syntax.WORD.findall(chain[0])
            holder = UNKNOWN if chain[0][0] == "." else BARE
            for position, name in enumerate(names, 1):
                is_last = position == len(names)
                spelled = self._unit.owner if name == "Self" else name
                self._found.append(Mention(spelled, start, holder, qualifies=not is_last))
                # A path may name a method without calling it.
                if is_last and (called or chain[1] or (is_path and names[1:])):
                    self._found.append(Mention(spelled, start, holder, called=True))
                is_module = is_path and name in ("self", "super") and "::" in code
                holder = BARE if is_module else self._holder(name)

    def _parameters(self, node: Node) -> None:
        function = node.parent
        while function and function.type.endswith("declarator") and function.parent:
            function = function.parent
        for parameter in node.named_children:
            for name in _declared_names(parameter):
                self._add_local(name, parameter, node.end_byte, (function or node).end_byte)

    def _declare(self, node: Node, kind: str) -> None:
        if kind == "for_in_clause" and (comprehension := node.parent):
            # In `[x for x in x]` the last is still the outer one.
            for name in _declared_names(node.named_children[0]):
                self._add_local(name, node, comprehension.start_byte, node.start_byte)
                self._add_local(name, node, node.end_byte, comprehension.end_byte)
            return
        if self._language.assignment_declares:
            around = (s for s in reversed(self._scopes) if s.end_byte >= node.end_byte)
            scope = next(around, None)
            if not scope or scope.type == "class_definition":
                return
            start = node.start_byte
        elif self._unit.kind is Kind.STATEMENT or kind in syntax.ASSIGNMENTS or _reuses_names(node):
            return  # In a statement on load, JavaScript's `var` makes a global.
        else:
            scope = node
            while _DECLARING.match(scope.type) or scope.type == "var_spec":
                if not scope.parent or scope == self._unit.node:
                    return
                scope = scope.parent
            # In `let rate = rate * 2`, the second is still the outer one.
            start = node.end_byte if scope != node else node.start_byte
        for target in node.children_by_field_name(syntax.DECLARATIONS.get(kind, "left")):
            for name in _declared_names(target):
                self._add_local(name, node, start, scope.end_byte)

    def _add_local(self, name: Node, declaration: Node, start: int, end: int) -> None:
        if text(name) not in self._globals:
            self._declared[name.start_byte] = declaration
            self._locals[text(name)].append((declaration, start, end))

    def _declaration_of(self, mention: Mention) -> Node | None:
        if mention.start in self._declared:
            return self._declared[mention.start]
        if mention.called and self._language.bare_members:
            return None
        locals_ = self._locals[mention.name]
        return next((node for node, start, end in locals_ if start <= mention.start < end), None)


_NOTABLE = frozenset().union(
    *(syntax.QUALIFIED, syntax.UNPARSED, syntax.MEMBERS, syntax.CALLS, syntax.PARAMETER_LISTS),
    *(syntax.OWN_NAMES, syntax.DECLARATIONS, syntax.ASSIGNMENTS),
    *(_CONSTRUCTIONS, _MEMBER_PATTERNS, _SCOPES),
    words(
        "arrow_function simple_symbol keyword_argument global_statement type hash_key_symbol super"
    ),
)


def _reuses_names(node: Node) -> bool:
    """`for (x of xs)`, `for x = range xs` and `extern int x` make no local."""
    if node.type == "for_in_statement":
        return node.child_by_field_name("kind") is None
    if node.type == "range_clause":
        return any(child.type == "=" for child in node.children)
    return short(node.child(0)) == "extern"


def _declared_names(pattern: Node) -> Iterator[Node]:
    stack = [pattern]
    while stack:
        kind = (node := stack.pop()).type
        if kind in ("identifier", "shorthand_property_identifier_pattern"):
            yield node
        elif kind in syntax.PATTERNS or kind == "typed_parameter":
            stack += node.named_children
        elif kind == "pair_pattern":
            stack += node.children_by_field_name("value")
        elif kind.endswith(("parameter", "parameter_declaration", "_pattern", "_declarator")):
            is_function = kind == "function_declarator"
            for field in () if is_function else ("declarator", "pattern", "name", "left"):
                stack += node.children_by_field_name(field)
