"""Python."""

import re

import tree_sitter_python
from tree_sitter import Node

from learnd_daemon.symbols import tokens
from learnd_daemon.symbols.nodes import children, compact, descendants, inner, text, words
from learnd_daemon.symbols.table import Import, Kind, Language, Pieces, Shape, named, plain

_TARGETS = ("identifier", "attribute", "subscript")


def _expression(node: Node) -> Shape | None:
    value = node.named_children[0]
    if node.named_child_count == 1 and value.type in ("string", "ellipsis"):
        return None if descendants(value, "interpolation") else Shape(Kind.DOC, [("__doc__",)])
    targets: list[Node] = []
    found: Node | None = value
    while found and found.type in ("assignment", "augmented_assignment"):
        targets += descendants(found.named_children[0], *_TARGETS)
        found = found.child_by_field_name("right")
    if not targets or any(target.type != "identifier" for target in targets):
        return None
    paths = [(text(target),) for target in targets]
    # `_ = call()` is there for its effect.
    kind = Kind.STATEMENT if paths == [("_",)] else Kind.VARIABLE
    return Shape(kind, paths, targets=targets)


def _imports(node: Node) -> list[Import]:
    module = compact(node.child_by_field_name("module_name"))
    lead = f"from {module} import" if module else "import"
    found = [Import(f"{lead} *", "*")] if children(node, "wildcard_import") else []
    for item in node.children_by_field_name("name"):
        name = text(item.child_by_field_name("alias") or item).partition(".")[0]
        found.append(Import(f"{lead} {compact(item)}", name))
    return found


def _compound(node: Node) -> Shape:
    """A condition, loop, `with`, `try` or `match`, which may hold definitions."""
    if compact(node.child_by_field_name("condition")).strip("()") == "__name__==__main__":
        binds = descendants(
            node, "function_definition", "class_definition", "import_from_statement"
        )
        if not binds:
            return Shape(Kind.CALLBACK)
    cases = children(node.child_by_field_name("body"), "case_clause")
    return Shape(
        Kind.BRANCH, (), [b for part in cases or [node] for b in descendants(part, "block")]
    )


def _alias(node: Node) -> Shape:
    name = descendants(node, "identifier")[0]
    return Shape(Kind.TYPE, [(text(name),)], targets=[name])


def _string(node: Node) -> Pieces:
    """Adjacent strings as one, whatever their quotes, and however their prefixes are spelled."""
    pieces: list[Node | bytes] = []
    content, kinds = b"", set()
    for string in [node] if node.type == "string" else children(node, "string"):
        start, *inside, end = string.children
        prefix = tokens.source(start).lower()
        kinds |= set(prefix) & set(b"bt")
        for part in inside:
            if part.type == "interpolation":
                pieces += [b'"' + content, part]
                content = b""
                continue
            spelled = tokens.source(part)
            if b"f" in prefix:
                spelled = spelled.replace(b"{{", b"{").replace(b"}}", b"}")
            if b"r" in prefix:
                content += spelled.replace(b"\\", b"\\\\")
            else:
                content += tokens.closed(tokens.unescaped(spelled, b"b" not in prefix))
        # The grammar counts the backslashes that end a raw string to its closing quote.
        content += tokens.source(end).rstrip(b"'\"").replace(b"\\", b"\\\\")
    return [*pieces, b'"' + content + b'"' + bytes(sorted(kinds))]


def _interpolation(node: Node) -> Pieces | None:
    """`{x = }` prints its own text, spaces and all."""
    return [tokens.source(node)] if any(child.type == "=" for child in node.children) else None


def _tuple(node: Node) -> Pieces:
    """`a, b` is `(a, b)`, and `(a)` is `a`."""
    has_comma = any(child.type == "," for child in node.children)
    items = children(node)
    return tokens.as_node("tuple", items) if has_comma or len(items) != 1 else items


def _subscript(node: Node) -> Pieces | None:
    """`x[a,]` is not `x[a]`."""
    is_tuple = node.children[-2].type == "," and len(children(node)) == 2
    return tokens.as_node("subscript,", node.children) if is_tuple else None


PYTHON = Language(
    grammar=tree_sitter_python.language,
    forms={
        "function_definition": named(Kind.FUNCTION),
        "class_definition": named(Kind.TYPE, body="body"),
        "decorated_definition": inner,
        "type_alias_statement": _alias,
        "expression_statement": _expression,
        "import_statement": _imports,
        "import_from_statement": _imports,
        "future_import_statement": plain(Kind.DIRECTIVE),
        "pass_statement": plain(Kind.DOC),
        **dict.fromkeys(
            words("""if_statement for_statement while_statement with_statement try_statement
                match_statement"""),
            _compound,
        ),
    },
    rewrites={
        "string": _string,
        "concatenated_string": _string,
        "interpolation": _interpolation,
        "format_specifier": lambda node: [tokens.source(node).replace(b"'", b'"')],
        "integer": tokens.lower_case,
        "float": lambda node: [b"float", *tokens.as_number(node)],
        "class_definition": tokens.without_empty_arguments,
        "subscript": _subscript,
        **dict.fromkeys(words("tuple expression_list tuple_pattern pattern_list"), _tuple),
    },
    file_directive=re.compile(rb"#!|#.*\bcoding[:=](?! *utf-?8)|# *(?:cython|distutils):"),
    constructors=words("__init__ __new__"),
    selves=words("self cls"),
    globals=words("builtins"),
    assignment_declares=True,
    docstrings=True,
)
