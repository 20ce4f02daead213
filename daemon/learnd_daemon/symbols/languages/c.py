"""C and C++."""

import re
from dataclasses import replace

import tree_sitter_c
import tree_sitter_cpp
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
from learnd_daemon.symbols.preprocess import c_readings
from learnd_daemon.symbols.table import Form, Import, Kind, Language, Pieces, Shape, named, plain

_NAMES = words("""identifier field_identifier type_identifier qualified_identifier destructor_name
    operator_name operator_cast template_function primitive_type""")
_RECORDS = words("struct_specifier class_specifier union_specifier enum_specifier")


def _declared(declarator: Node) -> tuple[Node | None, bool]:
    """The name inside a declarator, and whether that name is a function's."""
    node: Node | None = declarator
    function = False
    while node and node.type not in _NAMES:
        if node.type not in ("parenthesized_declarator", "attributed_declarator"):
            function = node.type == "function_declarator"
        node = node.child_by_field_name("declarator") or next(iter(children(node)), None)
    return node, function


def _path(name: Node) -> Path:
    path = split_name(text(name))
    if path and re.match(r"operator\w", path[-1]) and " " in text(name):
        return (*path[:-1], path[-1].partition("(")[0])
    return path


def _definition(node: Node) -> Shape:
    found = [_declared(d) for d in node.children_by_field_name("declarator")]
    names = [name for name, _ in found if name]
    paths = [_path(name) for name in names]
    record = node if node.type in _RECORDS else node.child_by_field_name("type")
    body = record.child_by_field_name("body") if record and record.type in _RECORDS else None
    if record and (body or record is node):
        tags = record.children_by_field_name("name")
        paths = [_path(tag) for tag in tags] + paths
        if body and record.type == "enum_specifier":
            scoped = any(child.type in ("class", "struct") for child in record.children)
            values = [] if scoped else descendants(body, "enumerator")
            paths += [(text(value.child_by_field_name("name")),) for value in values]
        elif body and paths and not names and _has_methods(body):
            return Shape(Kind.TYPE, paths, [body], tags)
        elif body:
            # In C, what is declared inside a struct belongs to the file.
            inside = (r for r in descendants(body, *_RECORDS) if r.child_by_field_name("body"))
            paths += [_path(tag) for r in inside for tag in r.children_by_field_name("name")]
            values = descendants(body, "enumerator")
            paths += [(text(value.child_by_field_name("name")),) for value in values]
        variable = names and node.type != "type_definition"
        kind = Kind.VARIABLE if variable else Kind.TYPE
        return Shape(kind, paths, targets=tags + names) if paths else Shape(Kind.DIRECTIVE)
    if len(names) != len(found) or not all(paths) or not paths:
        return Shape(Kind.DIRECTIVE)
    if node.type == "type_definition":
        return Shape(Kind.TYPE, paths, targets=names)
    if node.type == "function_definition" and not found[0][1] and names[0].type != "operator_cast":
        if "operator" not in text(names[0]):
            # `class EXPORT Name { ... }` and the like, misread as a function.
            return Shape(Kind.DIRECTIVE)
    elif node.type != "function_definition" and not all(function for _, function in found):
        return Shape(Kind.VARIABLE, paths, targets=names)
    elif not node.child_by_field_name("type") and paths[0][-1].isupper() and paths[0][-1][1:]:
        # A macro: `TEST(a, b) { ... }` is a function with no name, `DECLARE(x);` is anything.
        return Shape(Kind.CALLBACK if node.type == "function_definition" else Kind.DIRECTIVE)
    return Shape(Kind.FUNCTION, paths, targets=names)


def _has_methods(body: Node) -> bool:
    return bool(descendants(body, "function_declarator", "function_definition"))


def _macro(node: Node) -> Shape:
    name = node.children_by_field_name("name")
    # These steer the headers that follow, or replace a word that is no name.
    if re.match(r"_[A-Z_]|NDEBUG\Z|[a-z]+\Z", text(name[0])) and node.type == "preproc_def":
        return Shape(Kind.DIRECTIVE, [(text(name[0]),)])
    return Shape(Kind.MACRO, [(text(name[0]),)], targets=name)


def _command(node: Node) -> Shape:
    argument = text(node.child_by_field_name("argument")).split()
    if argument and text(node.child_by_field_name("directive")).endswith("undef"):
        return Shape(Kind.MACRO, [(argument[0],)])
    return Shape(Kind.DIRECTIVE)


def _condition(node: Node) -> Shape:
    arms = [node]
    while alternative := arms[-1].child_by_field_name("alternative"):
        arms.append(alternative)
    return Shape(Kind.BRANCH, bodies=arms)


def _linkage(node: Node) -> Shape | Node | None:
    body = node.child_by_field_name("body")
    return Shape(Kind.BRANCH, bodies=[body]) if body and body.type == "declaration_list" else body


def _namespace(node: Node) -> Shape:
    name = node.children_by_field_name("name")
    body = node.children_by_field_name("body")
    return Shape(Kind.NAMESPACE if name else Kind.BRANCH, [_path(n) for n in name], body, name)


def _using(node: Node) -> list[Import]:
    wildcard = any(child.type in ("namespace", "enum") for child in node.children)
    return [Import(compact(node), "*" if wildcard else split_name(text(inner(node)))[-1])]


def _joined(node: Node) -> Pieces | None:
    """A long string is the same when it is broken into several."""
    parts = [tokens.source(part) for part in children(node)]
    is_plain = all(part.startswith(b'"') for part in parts)
    content = b"".join(tokens.closed(part[1:-1]) for part in parts)
    return [b'"%b"' % content] if is_plain else None


_FORMS: dict[str, Form] = {
    **dict.fromkeys(
        words("function_definition declaration field_declaration type_definition") | _RECORDS,
        _definition,
    ),
    # A header names nothing in this file, so nothing rests on it.
    "preproc_include": lambda _: [],
    "preproc_def": _macro,
    "preproc_function_def": _macro,
    "preproc_call": _command,
    "preproc_if": _condition,
    "preproc_ifdef": _condition,
    "linkage_specification": _linkage,
    # C++
    "namespace_definition": _namespace,
    "template_declaration": inner,
    "alias_declaration": named(Kind.TYPE),
    "concept_definition": named(Kind.TYPE),
    "namespace_alias_definition": named(Kind.TYPE),
    "using_declaration": _using,
    "access_specifier": plain(Kind.LABEL),
    "static_assert_declaration": plain(Kind.STATEMENT),
}

C = Language(
    grammar=tree_sitter_c.language,
    forms=_FORMS,
    readings=c_readings,
    unlisted=Kind.DIRECTIVE,
    rewrites={
        "concatenated_string": _joined,
        "preproc_arg": lambda node: [tokens.spell_text(tokens.source(node))],
    },
    selves=frozenset(),
    macros=True,
)
CPP = replace(C, grammar=tree_sitter_cpp.language, selves=words("this"), bare_members=True)
