"""JavaScript and TypeScript, with JSX."""

import re
from dataclasses import replace

import tree_sitter_javascript
import tree_sitter_typescript
from tree_sitter import Node

from learnd_daemon.symbols import tokens
from learnd_daemon.symbols.nodes import (
    Path,
    children,
    compact,
    descendants,
    inner,
    split_name,
    text,
    words,
)
from learnd_daemon.symbols.table import Form, Import, Kind, Language, Pieces, Shape, named, plain

_FUNCTIONS = words("arrow_function function_expression generator_function")
_WRAPPERS = words("parenthesized_expression as_expression satisfies_expression unary_expression")
_GLOBALS = words("globalThis window global")


def _bare(node: Node | None) -> Node | None:
    while node and node.type in _WRAPPERS:
        node = children(node)[0]
    return node


def _path(target: Node | None) -> Path:
    """`module.exports.x` is exports, x. A computed name is no path."""
    spelled = text(target)
    if not re.fullmatch(r"""[\w$#.]+|(["'])[\w$ .-]+\1""", spelled):
        return ()
    path = split_name(spelled.removeprefix("module.").lstrip("#"))
    return path[1:] if path[1:] and path[0] in _GLOBALS else path


def _holds_functions(node: Node) -> bool:
    values = (_bare(pair.child_by_field_name("value")) for pair in children(node, "pair"))
    return bool(children(node, "method_definition")) or any(
        value and value.type in _FUNCTIONS for value in values
    )


def _bound(paths: list[Path], targets: list[Node], value: Node | None) -> Shape:
    """Names given to a value, which decides what they are."""
    value = _bare(value)
    if value and value.type in _FUNCTIONS:
        return Shape(Kind.FUNCTION, paths, targets=targets)
    if value and value.type == "class":
        return Shape(Kind.TYPE, paths, value.children_by_field_name("body"), targets)
    if value and value.type == "object" and (("exports",) in paths or _holds_functions(value)):
        return Shape(Kind.OBJECT, paths, [value], targets)
    return Shape(Kind.VARIABLE, paths, targets=targets)


def _names(patterns: list[Node]) -> list[Node]:
    kinds = ("identifier", "shorthand_property_identifier_pattern")
    return [name for pattern in patterns for name in descendants(pattern, *kinds)]


def _declaration(node: Node) -> Shape | list[Import]:
    declarators = children(node, "variable_declarator")
    patterns = [name for d in declarators for name in d.children_by_field_name("name")]
    value = declarators[0].child_by_field_name("value") if len(declarators) == 1 else None
    names = _names(patterns)
    if re.fullmatch(r"""require\(\s*(["'])[^"']+\1,?\s*\)[\w.\s]*""", text(value)):
        items = children(patterns[0]) if patterns[0].type == "object_pattern" else patterns
        if len(items) == len(names) and "=" not in text(patterns[0]):
            lead = "{} " if items is not patterns else ""
            source = compact(value).replace(",", "")
            spelled = [f"{lead}{compact(item)} of {source}" for item in items]
            return list(map(Import, spelled, map(text, names)))
    simple = [pattern for pattern in patterns if pattern.type == "identifier"]
    return _bound([(text(name),) for name in names], simple, value if simple else None)


def _expression(node: Node) -> Shape | Node | None:
    value = _bare(inner(node))
    if value and value.type == "internal_module":
        return value
    if value and value.type == "string":
        return Shape(Kind.DIRECTIVE)  # Such as "use strict".
    targets = []
    while value and value.type == "assignment_expression":
        targets += value.children_by_field_name("left")
        value = _bare(value.child_by_field_name("right"))
    if targets and all(paths := [_path(target) for target in targets]):
        shape = _bound(paths[::-1], targets, value)
        if shape.kind is not Kind.VARIABLE or all(p[0] == "exports" or not p[1:] for p in paths):
            return shape
        # `settings.rate = 2` both defines a member and changes its object.
        return Shape(Kind.VARIABLE, paths[::-1])
    if value and value.type == "call_expression" and not targets:
        callee = _bare(value.child_by_field_name("function"))
        if callee and text(callee.child_by_field_name("property")) in ("call", "apply"):
            callee = _bare(callee.child_by_field_name("object"))
        passed = children(value.child_by_field_name("arguments"), *_FUNCTIONS)
        if callee and callee.type in _FUNCTIONS:
            # A module wrapped in a function, or in a factory that one is handed.
            bodies = [b for f in (callee, *passed) for b in children(f, "statement_block")]
            return Shape(Kind.BRANCH, bodies=bodies) if bodies else None
        if passed:
            return Shape(Kind.CALLBACK)
    return None


def _member(field: str) -> Form:
    def form(node: Node) -> Shape:
        name = node.children_by_field_name(field)
        if not (path := _path(name[0])):
            return Shape(Kind.CALLBACK)
        if node.type.startswith(("method", "abstract_method")):
            return Shape(Kind.FUNCTION, [(".".join(path),)], targets=name)
        return _bound([(".".join(path),)], name, node.child_by_field_name("value"))

    return form


def _export(node: Node) -> Shape | Node | list[Import] | None:
    if declaration := node.child_by_field_name("declaration"):
        return declaration
    if value := node.child_by_field_name("value"):
        return _bound([("default",)], [], value)
    # Exporting a name changes nothing that the file's own code does.
    return Shape(Kind.DOC) if children(node, "export_clause") or "*" in text(node) else None


def _imports(node: Node) -> list[Import]:
    lead = "type " if any(child.type == "type" for child in node.children) else ""
    source = " ".join(map(compact, children(node, "string", "import_attribute")))
    found = []
    for clause in children(node, "import_clause"):
        for item in descendants(clause, "import_specifier", "namespace_import", "identifier"):
            name = text(descendants(item, "identifier")[-1])
            found.append(Import(f"{lead}{item.type} {compact(item)} from {source}", name))
    for clause in children(node, "import_require_clause"):
        found.append(Import(compact(clause), text(clause.named_child(0))))
    return found


def _blocks(node: Node) -> Shape | None:
    """A condition or `try` may hold definitions, if all its arms are blocks."""
    arms = descendants(node, "statement_block")
    loose = descendants(node, "statement_block", "expression_statement", "variable_declaration")
    has_callback = any(arm.parent and arm.parent.type in _FUNCTIONS for arm in arms)
    return Shape(Kind.BRANCH, bodies=arms) if arms and arms == loose and not has_callback else None


def _string(node: Node) -> Pieces:
    return [b'"' + tokens.unescaped(tokens.source(node)[1:-1])]


def _key(node: Node) -> Pieces:
    """A key is the same with quotes and without."""
    key = node.child_by_field_name("key") or node.child_by_field_name("name")
    bare = tokens.source(key)[1:-1] if key and key.type == "string" else b""
    return tokens.as_node(node.type, [bare if bare and c == key else c for c in node.children])


def _arrow(node: Node) -> Pieces:
    """`x => x` is `(x) => x`."""
    inside = list(node.children)
    for place, child in enumerate(inside):
        if child.type == "formal_parameters" and re.fullmatch(r"\([\w$]+,?\)", compact(child)):
            inside[place] = descendants(child, "identifier", "this", "undefined")[0]
    return tokens.as_node(node.type, inside)


def _parenthesized(node: Node) -> Pieces:
    """`(a?.b).c` throws where `a?.b.c` does not."""
    is_followed = node.next_sibling and node.next_sibling.type in (".", "[", "arguments")
    if is_followed and b"?." in tokens.source(node):
        return tokens.as_node(node.type, children(node))
    return children(node)


def _jsx_expression(node: Node) -> Pieces | None:
    """`{" "}` and a comment are layout."""
    is_layout = all(text(child) in ('" "', "' '") for child in children(node))
    return [] if is_layout else None


_FORMS: dict[str, Form] = {
    "function_declaration": named(Kind.FUNCTION),
    "generator_function_declaration": named(Kind.FUNCTION),
    "class_declaration": named(Kind.TYPE, body="body"),
    "lexical_declaration": _declaration,
    "variable_declaration": _declaration,
    "expression_statement": _expression,
    "export_statement": _export,
    "import_statement": _imports,
    "method_definition": _member("name"),
    "field_definition": _member("property"),
    "pair": _member("key"),
    "shorthand_property_identifier": lambda node: Shape(Kind.VARIABLE, [(text(node),)]),
    "spread_element": plain(Kind.DIRECTIVE),
    "if_statement": _blocks,
    "try_statement": _blocks,
    "statement_block": lambda node: Shape(Kind.BRANCH, bodies=[node]),
    # TypeScript
    "public_field_definition": _member("name"),
    "method_signature": _member("name"),
    "abstract_method_signature": _member("name"),
    "function_signature": named(Kind.FUNCTION),
    "abstract_class_declaration": named(Kind.TYPE, body="body"),
    "interface_declaration": named(Kind.TYPE),
    "type_alias_declaration": named(Kind.TYPE),
    "enum_declaration": named(Kind.TYPE),
    "internal_module": named(Kind.NAMESPACE, body="body"),
    "module": named(Kind.NAMESPACE, body="body"),
    "ambient_declaration": inner,
    "import_alias": lambda node: Shape(Kind.VARIABLE, [(text(children(node)[0]),)]),
}

JAVASCRIPT = Language(
    grammar=tree_sitter_javascript.language,
    forms=_FORMS,
    prefixes=words("decorator"),
    rewrites={
        "string": _string,
        "number": tokens.as_number,
        "regex_flags": lambda node: [bytes(sorted(tokens.source(node)))],
        "arrow_function": _arrow,
        "parenthesized_expression": _parenthesized,
        "new_expression": tokens.without_empty_arguments,
        "jsx_text": lambda node: tokens.source(node).split(),
        "jsx_expression": _jsx_expression,
        # A leading `|` makes a union of one.
        "union_type": lambda node: None if children(node)[1:] else children(node),
        **dict.fromkeys(words("pair property_signature enum_assignment"), _key),
        **dict.fromkeys(words("array array_pattern"), tokens.with_separators),
    },
    file_directive=re.compile(rb"#!|///\s*<|(?://|/\*)[\s*]*@(?:jsx\w*|flow)\b"),
    directive=re.compile(rb"/\*\s*(?:[#@]__|webpack[A-Z]|@vite-)"),
    constructors=words("constructor"),
    selves=words("this self"),
    globals=_GLOBALS,
)
TYPESCRIPT = replace(JAVASCRIPT, grammar=tree_sitter_typescript.language_typescript)
TSX = replace(JAVASCRIPT, grammar=tree_sitter_typescript.language_tsx)
