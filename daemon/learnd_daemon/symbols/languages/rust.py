"""Rust."""

import re

import tree_sitter_rust
from tree_sitter import Node

from learnd_daemon.symbols import syntax, tokens
from learnd_daemon.symbols.nodes import children, compact, descendants, text, words
from learnd_daemon.symbols.table import Import, Kind, Language, Pieces, Shape, named, plain

_DEFINED = re.compile(r"\b(?:static(?: ref| mut)?|const|struct|enum|type|fn)\s+(\w+)")


def _use(node: Node) -> list[Import]:
    found = []
    stack = [("", argument) for argument in node.children_by_field_name("argument")]
    while stack:
        prefix, item = stack.pop()
        if item.type in ("scoped_use_list", "use_list"):
            path = compact(item.child_by_field_name("path"))
            items = children(item.child_by_field_name("list") or item)
            stack += [(prefix + path + "::" if path else prefix, i) for i in reversed(items)]
            continue
        full = (prefix + compact(item)).removesuffix("::self")
        source, _, alias = full.partition(" as ")
        found.append(Import(full, alias or source.removesuffix("::self").rpartition("::")[2]))
    return found


def _impl(node: Node) -> Shape:
    target = node.children_by_field_name("type")
    names = descendants(target[0], "type_identifier", "primitive_type")
    name = text(names[0]) if names else "".join(text(target[0]).split())
    body = node.children_by_field_name("body")
    return Shape(Kind.EXTENSION, [(name,)], body, names[:1])


def _module(node: Node) -> Shape:
    name = node.child_by_field_name("alias") or node.child_by_field_name("name")
    body = node.children_by_field_name("body")
    return Shape(Kind.NAMESPACE if body else Kind.VARIABLE, [(text(name),)], body)


def _macro_call(node: Node) -> Shape:
    """It is taken to define what it seems to, as `lazy_static!` and `bitflags!` do."""
    paths = [(name,) for name in dict.fromkeys(_DEFINED.findall(text(node)))]
    return Shape(Kind.VARIABLE, paths) if paths else Shape(Kind.STATEMENT)


def _statement(node: Node) -> Pieces | None:
    """A semicolon discards a value, but means nothing after `return` and its kin."""
    inside = children(node)
    leaves = inside[0].type in ("return_expression", "break_expression", "continue_expression")
    return inside if leaves or node.children[-1].type != ";" else None


RUST = Language(
    grammar=tree_sitter_rust.language,
    forms={
        "function_item": named(Kind.FUNCTION),
        "function_signature_item": named(Kind.FUNCTION),
        "macro_definition": named(Kind.MACRO),
        **dict.fromkeys(
            words("struct_item enum_item union_item type_item associated_type"), named(Kind.TYPE)
        ),
        "trait_item": named(Kind.TYPE, body="body"),
        "impl_item": _impl,
        "const_item": named(Kind.VARIABLE),
        "static_item": named(Kind.VARIABLE),
        "mod_item": _module,
        "foreign_mod_item": lambda node: Shape(
            Kind.BRANCH, (), node.children_by_field_name("body")
        ),
        "use_declaration": _use,
        "extern_crate_declaration": _module,
        "macro_invocation": _macro_call,
        "expression_statement": _macro_call,
        "inner_attribute_item": plain(Kind.DIRECTIVE),
    },
    rewrites={
        "block": lambda node: children(node) if syntax.has_optional_braces(node) else None,
        "expression_statement": _statement,
        # `(T,)` is a tuple, and `(T)` is not.
        "tuple_type": lambda node: None if children(node)[1:] else tokens.with_separators(node),
        "use_list": lambda node: sorted(compact(item).encode() for item in children(node)),
        **dict.fromkeys(words("array_expression token_tree tuple_pattern"), tokens.with_separators),
    },
    prefixes=words("attribute_item"),
    test_module=re.compile(rb"#\[cfg\((?:all\()?test\b"),
    selves=words("self"),
    globals=words("crate"),
    distinct_calls=True,
)
