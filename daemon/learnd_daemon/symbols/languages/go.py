"""Go."""

import re

import tree_sitter_go
from tree_sitter import Node

from learnd_daemon.symbols import tokens
from learnd_daemon.symbols.nodes import children, descendants, text, words
from learnd_daemon.symbols.table import Import, Kind, Language, Pieces, Shape, named, plain


def _function(node: Node) -> Shape:
    runs_on_load = text(node.child_by_field_name("name")) == "init"
    return named(Kind.STATEMENT if runs_on_load else Kind.FUNCTION)(node)


def _method(node: Node) -> Shape:
    name = node.children_by_field_name("name")
    receiver = node.children_by_field_name("receiver")
    owner = [text(found) for found in descendants(receiver[0], "type_identifier")[:1]]
    own_name = "".join(text(found) for found in descendants(receiver[0], "identifier")[:1])
    path = (*owner, text(name[0]))
    return Shape(Kind.FUNCTION, [path], (), name + receiver, own_name)


def _group(node: Node) -> Shape | Node:
    """`var (...)` and its kin are opened, unless position gives the constants their values."""
    body = next(iter(children(node, "var_spec_list")), node)
    specs = children(body)
    if node.type == "const_declaration" and (
        descendants(node, "iota") or not all(spec.child_by_field_name("value") for spec in specs)
    ):
        names = [n for spec in specs for n in spec.children_by_field_name("name") if n.is_named]
        return Shape(Kind.VARIABLE, [(text(name),) for name in names], targets=names)
    grouped = any(child.type == "(" for child in body.children)
    return Shape(Kind.BRANCH, bodies=[body]) if grouped else specs[0]


def _variable(node: Node) -> Shape:
    names = [name for name in node.children_by_field_name("name") if name.is_named]
    paths = [(text(name),) for name in names if text(name) != "_"]
    return Shape(Kind.VARIABLE if paths else Kind.CALLBACK, paths, targets=names)


def _imports(node: Node) -> list[Import]:
    found = []
    for spec in descendants(node, "import_spec"):
        path = text(spec.child_by_field_name("path"))[1:-1]
        alias = text(spec.child_by_field_name("name"))
        spelled, above = f"{alias} {path}", node.prev_named_sibling
        while path == "C" and above and above.type == "comment":  # It holds C code.
            spelled, above = text(above) + spelled, above.prev_named_sibling
        # Only a convention names a package, as `go-yaml/v2` is `yaml`, so each word is tried.
        folder = re.sub(r".*/(?!v\d+\Z)", "", path)
        names = {alias} if alias else {*re.split(r"[-./]", folder), folder.replace("-", "")}
        found += [Import(spelled, "*" if name == "." else name) for name in sorted(names)]
    return found


def _lone_result(node: Node) -> Pieces | None:
    """`func f() (int)` is `func f() int`."""
    results = children(node)
    is_result = node.parent and node.parent.child_by_field_name("result") == node
    return children(results[0]) if is_result and len(results) == 1 else None


GO = Language(
    grammar=tree_sitter_go.language,
    forms={
        "package_clause": plain(Kind.DIRECTIVE),
        "import_declaration": _imports,
        "function_declaration": _function,
        "method_declaration": _method,
        "const_declaration": _group,
        "var_declaration": _group,
        "type_declaration": _group,
        "const_spec": named(Kind.VARIABLE),
        "var_spec": _variable,
        "type_spec": named(Kind.TYPE),
        "type_alias": named(Kind.TYPE),
    },
    rewrites={
        **dict.fromkeys(words("int_literal float_literal imaginary_literal"), tokens.lower_case),
        "parameter_list": _lone_result,
    },
    file_directive=re.compile(rb"//go:(?:build|debug)\b"),
    directive=re.compile(rb"//(?:go:(?!generate|build)|export )"),
    selves=frozenset(),
)
