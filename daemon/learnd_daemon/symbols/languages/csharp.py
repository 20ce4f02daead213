"""C#."""

import tree_sitter_c_sharp
from tree_sitter import Node

from learnd_daemon.symbols.nodes import children, compact, split_name, text, words
from learnd_daemon.symbols.preprocess import csharp_readings
from learnd_daemon.symbols.table import Import, Kind, Language, Shape, named, plain
from learnd_daemon.symbols.tokens import with_strings_joined


def _using(node: Node) -> list[Import]:
    """That of a namespace names nothing in the file, so nothing rests on it."""
    if any(child.type == "static" for child in node.children):
        return [Import(compact(node), "*")]
    return [Import(compact(node), text(alias)) for alias in node.children_by_field_name("name")]


def _namespace(node: Node) -> Shape:
    """`namespace X;` holds the rest of the file, after its name."""
    name = node.children_by_field_name("name")
    body = node.children_by_field_name("body") or [node]
    return Shape(Kind.NAMESPACE, [split_name(text(name[0]))], body, name)


def _field(node: Node) -> Shape:
    declarators = children(children(node, "variable_declaration")[0], "variable_declarator")
    names = [name for found in declarators for name in found.children_by_field_name("name")]
    return Shape(Kind.VARIABLE, [(text(name),) for name in names], targets=names)


def _property(node: Node) -> Shape:
    """One with code of its own is a function; one without is a field."""
    accessors = children(node.child_by_field_name("accessors"))
    stored = accessors and not any(a.child_by_field_name("body") for a in accessors)
    return named(Kind.VARIABLE if stored else Kind.FUNCTION)(node)


def _unnamed(node: Node) -> Shape:
    operator = text(node.child_by_field_name("operator"))
    name = {"indexer_declaration": "this", "destructor_declaration": "Finalize"}.get(node.type)
    return Shape(Kind.FUNCTION, [(name or f"operator{operator}",)])


CSHARP = Language(
    grammar=tree_sitter_c_sharp.language,
    forms={
        **dict.fromkeys(
            words("class_declaration struct_declaration interface_declaration record_declaration"),
            named(Kind.TYPE, body="body"),
        ),
        **dict.fromkeys(words("enum_declaration delegate_declaration"), named(Kind.TYPE)),
        **dict.fromkeys(
            words("method_declaration constructor_declaration event_declaration"),
            named(Kind.FUNCTION),
        ),
        **dict.fromkeys(
            words("""operator_declaration conversion_operator_declaration indexer_declaration
                destructor_declaration"""),
            _unnamed,
        ),
        "namespace_declaration": _namespace,
        "file_scoped_namespace_declaration": _namespace,
        "field_declaration": _field,
        "event_field_declaration": _field,
        "property_declaration": _property,
        "using_directive": _using,
        "global_statement": lambda node: next(
            iter(children(node, "local_function_statement")), None
        ),
        "local_function_statement": named(Kind.FUNCTION),
        "preproc_pragma": plain(Kind.DOC),
        **dict.fromkeys(
            words("preproc_define preproc_undef preproc_nullable"), plain(Kind.DIRECTIVE)
        ),
    },
    readings=csharp_readings,
    rewrites={"binary_expression": with_strings_joined},
    bare_members=True,
)
