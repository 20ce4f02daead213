"""Ruby."""

import re

import tree_sitter_ruby
from tree_sitter import Node

from learnd_daemon.symbols.nodes import children, descendants, split_name, text, words
from learnd_daemon.symbols.table import Kind, Language, Pieces, Shape

_ACCESS = words("private protected public module_function private_class_method private_constant")
_DEFINERS = words("attr_reader attr_writer attr_accessor alias_method define_method scope")
_MIXINS = words("include extend prepend using")


def _method(node: Node) -> Shape:
    name = node.children_by_field_name("name")
    owner = text(node.child_by_field_name("object"))
    # `x.rate = 1` and `x.rate` are both uses of `rate`.
    spelled = re.sub(r"(?<=\w)=\Z", "", text(name[0]))
    path = (spelled,) if owner in ("", "self") else (owner, spelled)
    return Shape(Kind.FUNCTION, [path], targets=name)


def _scope(node: Node) -> Shape:
    name = node.children_by_field_name("name")
    body = node.children_by_field_name("body")
    if not name:
        own = text(node.child_by_field_name("value")) == "self"
        return Shape(Kind.BRANCH, bodies=body) if own and body else Shape(Kind.DIRECTIVE)
    # A module without methods of its own only groups names.
    methods = body and children(body[0], "method", "singleton_method", "singleton_class")
    kind = Kind.NAMESPACE if node.type == "module" and body and not methods else Kind.TYPE
    return Shape(kind, [split_name(text(name[0]))], body, name)


def _assignment(node: Node) -> Shape | None:
    left = node.children_by_field_name("left")
    names = children(left[0]) if left[0].type == "left_assignment_list" else left
    if any(name.named_child_count for name in names):
        return None
    paths = [(text(name).lstrip("@"),) for name in names]
    return Shape(Kind.VARIABLE, paths, targets=names)


def _call(node: Node) -> Shape | Node | None:
    method = text(node.child_by_field_name("method"))
    arguments = children(node.child_by_field_name("arguments"))
    block = node.child_by_field_name("block")
    if block and (body := block.child_by_field_name("body")) and children(body, "method"):
        return Shape(Kind.BRANCH, bodies=[body])
    if node.child_by_field_name("receiver"):
        return None
    if method in _MIXINS:
        return Shape(Kind.DIRECTIVE)
    if len(arguments) == 1 and arguments[0].type in ("method", "singleton_method"):
        return arguments[0]
    symbols = [(text(a)[1:],) for a in arguments if a.type == "simple_symbol"]
    if symbols and (method in _ACCESS or method.startswith("attr_")):
        if len(symbols) == len(arguments):
            kind = Kind.FUNCTION if method in _ACCESS else Kind.VARIABLE
            return Shape(kind, symbols, targets=arguments)
    elif symbols and method in _DEFINERS and arguments[0].type == "simple_symbol":
        return Shape(Kind.FUNCTION, symbols[:1], targets=arguments[:1])
    return Shape(Kind.CALLBACK) if block and not symbols else None


def _condition(node: Node) -> Shape | None:
    if node.type == "begin":
        return Shape(Kind.DIRECTIVE) if descendants(node, "method", "class", "module") else None
    return Shape(Kind.BRANCH, bodies=descendants(node, "then", "else"))


def _alias(node: Node) -> Shape:
    name = node.children_by_field_name("name")
    return Shape(Kind.FUNCTION, [(text(name[0]).lstrip(":"),)], targets=name)


def _modified(node: Node) -> Shape | Node | None:
    """`def f; end if x` is a definition, with its condition in its text."""
    body = node.child_by_field_name("body")
    return body if body and body.type in ("method", "singleton_method", "alias") else None


def _string(node: Node) -> Pieces | None:
    """Its quotes make no difference, if nothing in it is escaped or interpolated."""
    plain = re.fullmatch(rb"""(["'])([^\\#]*)\1""", node.text or b"")
    return [b'"' + plain[2]] if plain else None


RUBY = Language(
    grammar=tree_sitter_ruby.language,
    forms={
        "method": _method,
        "singleton_method": _method,
        **dict.fromkeys(words("class module singleton_class"), _scope),
        "assignment": _assignment,
        "operator_assignment": _assignment,
        "call": _call,
        "identifier": lambda node: Shape(Kind.LABEL if text(node) in _ACCESS else Kind.STATEMENT),
        "alias": _alias,
        **dict.fromkeys(words("if unless case begin"), _condition),
        **dict.fromkeys(words("if_modifier unless_modifier"), _modified),
    },
    suffixes=words("heredoc_body"),
    rewrites={"string": _string},
    file_directive=re.compile(
        rb"#!|#.*\b(?:frozen.string.literal|(?:en)?coding|shareable.constant.value):"
    ),
    constructors=words("initialize"),
    selves=words("self"),
    bare_members=True,
    assignment_declares=True,
)
