"""Java."""

import tree_sitter_java
from tree_sitter import Node

from learnd_daemon.symbols.nodes import children, compact, text, words
from learnd_daemon.symbols.table import Import, Kind, Language, Shape, named, plain
from learnd_daemon.symbols.tokens import with_strings_joined


def _type(node: Node) -> Shape:
    name = node.children_by_field_name("name")
    body = node.children_by_field_name("body")
    bodies = body + children(body[0], "enum_body_declarations")
    return Shape(Kind.TYPE, [(text(name[0]),)], bodies, name)


def _field(node: Node) -> Shape:
    declarators = node.children_by_field_name("declarator")
    names = [name for found in declarators for name in found.children_by_field_name("name")]
    return Shape(Kind.VARIABLE, [(text(name),) for name in names], targets=names)


def _enum_constant(node: Node) -> Shape:
    return named(Kind.TYPE if node.child_by_field_name("body") else Kind.VARIABLE, "body")(node)


def _import(node: Node) -> list[Import]:
    name = "*" if children(node, "asterisk") else text(children(node)[0]).rpartition(".")[2]
    return [Import(compact(node), name)]


JAVA = Language(
    grammar=tree_sitter_java.language,
    forms={
        **dict.fromkeys(
            words("""class_declaration interface_declaration enum_declaration record_declaration
                annotation_type_declaration"""),
            _type,
        ),
        **dict.fromkeys(
            words("""method_declaration constructor_declaration compact_constructor_declaration
                annotation_type_element_declaration"""),
            named(Kind.FUNCTION),
        ),
        "field_declaration": _field,
        "constant_declaration": _field,
        "enum_constant": _enum_constant,
        "import_declaration": _import,
        "package_declaration": plain(Kind.DIRECTIVE),
        "module_declaration": plain(Kind.DIRECTIVE),
    },
    rewrites={"binary_expression": with_strings_joined},
    bare_members=True,
    distinct_calls=True,
)
