"""What a piece of code reads and may change, judged from its syntax alone.

Names become keys: `rate` is a bare name, `.rate` a member of anything, and `@rate` a member of
the code's own object. The node types are those of all the grammars together, which seldom use
one word for two things. A node that is not listed passes its context on to its children.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from enum import IntEnum

from tree_sitter import Node

from learnd_daemon.evidence.symbols.table import Language, one_of, text, words


class Mode(IntEnum):
    READ = 0
    TOUCH = 1
    """Handed to code that might change it."""
    MUTATE = 2
    ASSIGN = 3
    DECLARE = 4


READ, TOUCH, MUTATE, ASSIGN, DECLARE = Mode
RESULT = "<result>"
SELF = "<self>"
WORD = re.compile(r"[^\W\d][\w$]*")

_NAMES = words("""identifier type_identifier constant namespace_identifier package_identifier
    shorthand_property_identifier shorthand_property_identifier_pattern global_variable
    shorthand_field_identifier this self""")
_MEMBER_NAMES = words("property_identifier private_property_identifier field_identifier")
_OWN_NAMES = words("instance_variable class_variable")
_STRINGS = words("""string_content string_fragment interpreted_string_literal_content simple_symbol
    raw_string_literal_content string_literal_content hash_key_symbol""")
_UNPARSED = words("preproc_arg token_tree")
# Object and member.
_MEMBERS = {
    "attribute": ("object", "attribute"),
    "member_expression": ("object", "property"),
    "selector_expression": ("operand", "field"),
    "field_expression": ("value", "field"),
    "field_access": ("object", "field"),
    "member_access_expression": ("expression", "name"),
    "member_binding_expression": ("expression", "name"),
    "method_invocation": ("object", "name"),
    "call": ("receiver", "method"),
}
_QUALIFIED = words("""scoped_identifier scoped_type_identifier qualified_identifier qualified_name
    scope_resolution nested_type_identifier nested_identifier method_reference""")
_INDEXES = words("""subscript subscript_expression index_expression array_access slice_expression
    element_access_expression element_reference""")
_CALLS = words("call call_expression invocation_expression method_invocation macro_invocation")
_ARGUMENTS = words("arguments argument_list")
_ASSIGNMENTS = words("""assignment augmented_assignment assignment_expression assignment_statement
    augmented_assignment_expression compound_assignment_expr operator_assignment""")
# Names and value.
_DECLARATIONS = {
    "variable_declarator": ("name", "value"),
    "init_declarator": ("declarator", "value"),
    "declaration": ("declarator", ""),
    "short_var_declaration": ("left", "right"),
    "var_spec": ("name", "value"),
    "let_declaration": ("pattern", "value"),
    "let_condition": ("pattern", "value"),
    "named_expression": ("name", "value"),
    "for_statement": ("left", "right"),
    "for_in_clause": ("left", "right"),
    "for_in_statement": ("left", "right"),
    "foreach_statement": ("left", "right"),
    "range_clause": ("left", "right"),
    "for_expression": ("pattern", "value"),
    "enhanced_for_statement": ("name", "value"),
    "for_range_loop": ("declarator", "right"),
    "parameter_declaration": ("declarator", ""),
    "default_parameter": ("name", "value"),
    "typed_default_parameter": ("name", "value"),
}
_PARAMETERS = words("""parameters formal_parameters parameter_list method_parameters
    lambda_parameters block_parameters closure_parameters as_pattern_target""")
_WRITES = words("""update_expression inc_statement dec_statement delete_statement send_statement
    global_statement""")
_UNARY = words("""unary_expression pointer_expression reference_expression prefix_unary_expression
    postfix_unary_expression argument ref_expression""")
_UNARY_WRITES = words("++ -- delete ref out mutable_specifier <-")
_VALUES = words("""binary_expression binary_operator binary comparison_operator not_operator
    interpolation template_substitution sizeof_expression type type_annotation""")
_ALIASING_OPERATORS = words("|| && ?? or and + -")
_RETURNS = words("""return_statement return_expression return yield yield_expression
    arrow_expression_clause""")
BLOCKS = words("block statement_block compound_statement body_statement constructor_body")
_TRAITS = words("trait_bounds dynamic_type abstract_type")
_DEFINITIONS = words("""function_definition function_declaration function_item class_definition
    local_function_statement method_definition class_declaration enumerator enum_variant
    field_declaration enum_assignment enum_member_declaration method_elem""")

_MUTATORS = re.compile(
    r"(?i:append|extend|insert|add|push|pop|put|set|update|remove|delete|discard|clear|reset|sort"
    r"|reverse|shift|unshift|splice|store|swap|emplace|erase|register|unregister|write_all|retain"
    r"|truncate|drain|increment|decrement|enqueue|dequeue|offer|poll|assign|resize|configure)"
    r"(?![a-z])|setdefault|popitem|popleft|appendleft|\w+(?:!|_mut)\Z"
)
_READERS = re.compile(
    r"(?i:get|is|has|to|as|contains|starts?|ends?|index|find|match|search|count|len|length|size"
    r"|empty|keys|values|items|entries|copy|clone|format|join|split|strip|trim|lower|upper|equals"
    r"|compare|includes|test|debug|info|warn|warning|error|exception|trace|log|string|encode|decode"
    r"|slice|iter|stream|filter|map|any|all|some|every|first|last|at|fetch|sub|unwrap|expect)"
    r"(?![a-z])|(?:starts|ends)with|fullmatch|findall|finditer|\w+\?\Z"
)
# Their names say "get", yet they write.
_NOT_READERS = re.compile(r"(?i:get_?(?:and|or_?(?:add|insert|create|init)))|[Ss]tart\Z|[Ee]nd\Z")
_PURE = one_of("""len cap str repr int float bool isinstance issubclass hasattr type min max sum abs
    round sorted print puts range any all hash format String Number Boolean parseInt parseFloat
    strlen strcmp strncmp memcmp f?printf [FS]?[pP]rint(?:f|ln)? Errorf WriteLine log debug info
    warn warning error equals stringify e?println panic (?:debug_)?assert\\w* matches nameof""")
_WRITE_FIRST = one_of("""setattr delattr assign defineProperty defineProperties setPrototypeOf
    delete clear copy mem(?:set|cpy|move) strn?(?:cpy|cat) heappush heappop shuffle""")
_UNPARSED_WRITE = re.compile(r"(?<![=!<>])=(?![=>])|\+\+|--|&mut\b")


@dataclass(slots=True)
class Usage:
    names: set[str] = field(default_factory=set)
    """Every key that it mentions."""
    reads: set[str] = field(default_factory=set)
    assigns: set[str] = field(default_factory=set)
    mutates: set[str] = field(default_factory=set)
    touches: set[str] = field(default_factory=set)
    locals: set[str] = field(default_factory=set)
    traits: set[str] = field(default_factory=set)
    """Names used as a bound, which therefore bring methods into scope."""
    aliases: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """For each key, those whose value it may share, so that changing one changes the others."""
    nested: list[tuple[str, Node]] = field(default_factory=list)
    """Definitions inside it."""


# A node, how it is used, and the keys that its value flows into.
_Task = tuple[Node, Mode, tuple[str, ...]]


class Reader:
    """Collects the usage of one unit. Iterative, since nesting has no limit."""

    def __init__(self, language: Language, skip: set[int], receiver: str, function: bool) -> None:
        self.usage = Usage()
        self._language = language
        self._skip = skip
        self._selves = language.selves | {receiver}
        self._declares = function and language.assignment_declares
        self._stack: list[_Task] = []

    def read(self, nodes: list[Node], into: tuple[str, ...] = ()) -> Usage:
        stack = self._stack
        stack += [(node, READ, into) for node in nodes]
        while stack:
            node, mode, into = stack.pop()
            if node.id not in self._skip:
                self._visit(node, node.type, mode, into)
        return self.usage

    def read_import(self, spelled: str) -> Usage:
        """An import may rename something that this same file defines."""
        if "::" in spelled or "=" in spelled:
            self.usage.names.update(WORD.findall(spelled))
        return self.usage

    def _visit(self, node: Node, kind: str, mode: Mode, into: tuple[str, ...]) -> None:
        if kind in _NAMES:
            self._name(node, kind, mode, into)
        elif kind in _MEMBER_NAMES:
            # A key in a literal or a pattern, or a field's declaration.
            self._note("." + text(node).lstrip("#"), READ, ())
        elif kind in _OWN_NAMES:
            self._note("@" + text(node).lstrip("@"), mode, into)
        elif kind in _STRINGS:
            self._string(text(node))
        elif kind in _UNPARSED:
            spelled = text(node)
            self._words(spelled, MUTATE if _UNPARSED_WRITE.search(spelled) else mode, into)
        elif kind in _CALLS:
            self._call(node, mode, into)
        elif kind in _MEMBERS and node.child_by_field_name(_MEMBERS[kind][1]):
            self._member(node, mode, min(mode, MUTATE), into)
        elif kind in _QUALIFIED:
            *scopes, last = WORD.findall(text(node)) or [""]
            self._words(" ".join(scopes), READ, ())
            self._words(last, mode, into)
        elif kind in _ASSIGNMENTS:
            self._bind(node, "left", "right", ASSIGN, into)
        elif kind in _DECLARATIONS:
            self._bind(node, *_DECLARATIONS[kind], DECLARE, ())
        elif kind in _INDEXES:
            first, *rest = node.named_children
            self._stack.append((first, READ if mode is DECLARE else min(mode, MUTATE), into))
            self._push(rest, READ, ())
        elif kind in BLOCKS:
            statements = node.named_children
            # In Rust and Ruby a block's last expression is its value.
            valued = bool(statements) and not statements[-1].type.endswith("statement")
            self._push(statements[: len(statements) - valued], READ, ())
            self._push(statements[-1:] if valued else [], READ, (RESULT,))
        elif kind != "expression_statement" or not _is_docstring(node):
            self._push(node.named_children, *self._context(node, kind, mode, into))

    def _context(
        self, node: Node, kind: str, mode: Mode, into: tuple[str, ...]
    ) -> tuple[Mode, tuple[str, ...]]:
        """How the children of a node are used."""
        if kind in _ARGUMENTS:
            return TOUCH, into
        if kind in _PARAMETERS:
            return DECLARE, ()
        if kind in _RETURNS:
            return READ, (RESULT,)
        if kind in _WRITES:
            return MUTATE, ()
        if kind in _VALUES:
            operator = text(node.child_by_field_name("operator"))
            if operator in ("<<", ">>"):
                return TOUCH, ()
            return (min(mode, MUTATE), into) if operator in _ALIASING_OPERATORS else (READ, ())
        if kind in _UNARY:
            tokens = {child.type for child in node.children}
            if tokens & _UNARY_WRITES or ("&" in tokens and kind != "reference_expression"):
                return MUTATE, into
            return (MUTATE if mode is ASSIGN else mode), into
        if kind in _TRAITS:
            self.usage.traits.update(WORD.findall(text(node)))
        elif kind in _DEFINITIONS:
            self._nested(node.child_by_field_name("name"), node)
        elif kind == "keyword_argument" and (name := node.child_by_field_name("name")):
            self._skip.add(name.id)
        elif mode is DECLARE and kind in ("assignment_pattern", "optional_parameter"):
            self._push(node.named_children[1:], TOUCH, ())
        return mode, into

    def _name(self, node: Node, kind: str, mode: Mode, into: tuple[str, ...]) -> None:
        name = text(node)
        if name in self._selves:
            if mode is not DECLARE:
                self._note(SELF, mode, into)
        elif kind == "shorthand_property_identifier_pattern":
            self._note("." + name, READ, (name,))
            self._note(name, mode, into)
        elif kind != "identifier" and mode is DECLARE:
            self._note(name, READ, into)
        elif mode is ASSIGN and self._declares and kind == "identifier":
            self._note(name, DECLARE, into)
        else:
            self._note(name, mode, into)

    def _member(self, node: Node, mode: Mode, holder_mode: Mode, into: tuple[str, ...]) -> None:
        holder_field, name_field = _MEMBERS[node.type]
        holder = node.child_by_field_name(holder_field) or node.child_by_field_name("argument")
        name = node.child_by_field_name(name_field)
        if mode is DECLARE:
            mode, holder_mode = ASSIGN, MUTATE
        spelled = text(holder) if holder and not holder.named_child_count else None
        if name and name.named_child_count:
            self._words(text(name), mode, into)
        elif spelled and spelled in self._selves:
            self._note("@" + text(name).lstrip("#"), mode, into)
            return
        elif spelled in self._language.globals:
            self._words(text(name), mode, into)
            return
        elif holder or node.type == "member_binding_expression":
            self._note("." + text(name).lstrip("#"), mode, into)
        else:
            self._note(text(name), mode, into)
        if holder:
            self._stack.append((holder, holder_mode, into))

    def _call(self, node: Node, mode: Mode, into: tuple[str, ...]) -> None:
        callee = node.child_by_field_name("function") or node.child_by_field_name("macro") or node
        mode = ASSIGN if mode is DECLARE else mode
        method = callee.type in _MEMBERS
        named = callee.child_by_field_name(_MEMBERS[callee.type][1]) if method else callee
        name = text(named) if named and named.end_byte - named.start_byte < 200 else ""
        # Changing what a call returns changes what the callee returned it from.
        result = mode if mode is MUTATE or callee is node else READ
        if method:
            if _MUTATORS.match(name):
                holder = MUTATE
            elif _READERS.match(name) and not _NOT_READERS.match(name):
                holder = READ
            else:
                holder = TOUCH
            self._member(callee, result, MUTATE if mode >= MUTATE else holder, into)
        elif callee is not node:
            self._stack.append((callee, result, into))
        spent = {callee.id}
        if callee is node and method:
            spent = {c.id for f in _MEMBERS[node.type] for c in node.children_by_field_name(f)}
        passed = READ if _PURE.match(name) else TOUCH
        for child in node.named_children:
            if child.type in _ARGUMENTS:
                arguments = child.named_children
                if _WRITE_FIRST.match(name):
                    self._push(arguments[:1], MUTATE, ())
                self._push(arguments, passed, into)
            elif child.type in ("block", "do_block"):
                self._block(node, child)
            elif child.id not in spent:
                self._stack.append((child, passed, ()))

    def _block(self, call: Node, block: Node) -> None:
        """A Ruby block's parameters are elements of the receiver."""
        if receiver := call.child_by_field_name("receiver"):
            names = tuple(WORD.findall(text(block.child_by_field_name("parameters"))))
            if names and receiver.end_byte - receiver.start_byte < 200:
                self._stack.append((receiver, READ, names))
        self._stack.append((block, READ, ()))

    def _bind(self, node: Node, left: str, right: str, mode: Mode, into: tuple[str, ...]) -> None:
        targets = node.children_by_field_name(left) or node.children_by_field_name("name")
        keys = list(into[:8])
        for target in targets:
            if target.type not in _DECLARATIONS:
                keys += self._keys(text(target)[:200])
        value = node.child_by_field_name(right) if right else None
        if value and value.type in ("arrow_function", "function_expression") and mode is DECLARE:
            self._nested(targets[0], node)
        for child in node.named_children:
            if child in targets:
                self._stack.append((child, mode, ()))
            else:
                self._stack.append((child, READ, tuple(keys)))

    def _keys(self, target: str) -> list[str]:
        """The keys that an assignment's value becomes reachable by."""
        found = re.findall(r"(\.|->|@)?#?([^\W\d][\w$]*)(?![\w$]|\.|->)", target)
        return [("." if member else "") + name for member, name in found]

    def _nested(self, name: Node | None, node: Node) -> None:
        if name and name.id not in self._skip:
            self.usage.nested.append((text(name), node))

    def _string(self, content: str) -> None:
        """A string may name code, as in `getattr`, a type hint or a format. Prose does not."""
        if " " not in content or re.search(r"[{\[|]", content):
            self._words(content, READ, ())

    def _words(self, spelled: str, mode: Mode, into: tuple[str, ...]) -> None:
        for word in set(WORD.findall(spelled)) - self._selves:
            self._note(word, mode, into)
            self._note("." + word, ASSIGN if mode is DECLARE else mode, into)
        if spelled.endswith(("?", "!")):
            self._note("." + spelled.lstrip(":"), mode, into)

    def _note(self, key: str, mode: Mode, into: tuple[str, ...]) -> None:
        usage = self.usage
        usage.names.add(key)
        if mode is DECLARE:
            usage.locals.add(key)
            return
        if mode is ASSIGN:
            usage.assigns.add(key)
            return
        usage.reads.add(key)
        if mode is MUTATE:
            usage.mutates.add(key)
        elif mode is TOUCH:
            usage.touches.add(key)
        for target in into:
            usage.aliases[target].add(key)

    def _push(self, nodes: list[Node], mode: Mode, into: tuple[str, ...]) -> None:
        self._stack += [(node, mode, into) for node in nodes]


def _is_docstring(node: Node) -> bool:
    only = node.named_children[0] if node.named_child_count == 1 else None
    return bool(only and only.type == "string" and not text(only.child(0)).lower().count("f"))


def split_definition(nodes: list[Node]) -> tuple[list[Node], list[Node]]:
    """A definition's outermost blocks, and its own decorators."""
    bodies, decorators, stack = [], [], list(nodes)
    while stack:
        node = stack.pop()
        if node.type == "decorator":
            decorators.append(node)
        elif node.type in BLOCKS or node.type.endswith(("_body", "_list")) or node.type == "object":
            bodies += [node] if node.type in BLOCKS else []
        else:
            stack += node.named_children
    return bodies, decorators
