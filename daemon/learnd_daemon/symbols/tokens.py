"""Spells code so that two versions are equal if only a formatter or a comment tells them apart.

The spelling is the syntax tree: each node's type, and the tokens under it. Since the tree says
how things group, parentheses and separators are left out. A language's `rewrites` settle the
rest, such as quotes. Whatever else lies between two tokens is kept, as some grammars give it
no node.
"""

import re
from collections.abc import Container, Sequence

from tree_sitter import Node

from learnd_daemon.symbols.nodes import children, text, words
from learnd_daemon.symbols.table import Language, Pieces, Rewrite

_PUNCTUATION = words(", ; ( )") | {"\n", "line_continuation"}
_COMMENTS = words("comment line_comment block_comment html_comment hash_bang_line")
# Taken as they are written, since the spaces in them count.
_LITERALS = words("""string string_literal raw_string_literal interpreted_string_literal regex
    char_literal character_literal rune_literal verbatim_string_literal heredoc_body text_block
    interpolated_string_expression system_lib_string delimited_symbol subshell""")
_TOKEN = re.compile(
    rb"""//[^\n]*|/\*.*?\*/|\\\n"""
    rb"""|("(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+'|[\w\x80-\xff]+|&&|\|\||\+\+|--|\S)""",
    re.S,
)
_STRING = rb'"((?:\\.|[^"\\\n])*+)"'
_SUM_OF_STRINGS = re.compile(rb"[(\s]*%b(?:\s*\+\s*%b)*[\s)]*" % (_STRING, _STRING))
_ENDS_IN_CODE = re.compile(rb"\\(?:[0-7]{1,2}|x[0-9a-fA-F]+)\Z")
_TRAILING = [[",", bracket] for bracket in "]}>"]
_CLOSE = b"\1"


def spell(
    language: Language,
    content: bytes,
    nodes: Sequence[Node],
    skip: Container[int] = (),
    documented: bool = False,
) -> bytes:
    """Those nodes, less the ones with an id in `skip`. Docstrings count only if `documented`."""
    rewrites, docstrings = _REWRITES | dict(language.rewrites), language.docstrings
    spelled: list[bytes] = []
    stack: list[Node | bytes] = [piece for node in reversed(nodes) for piece in (node, b"")]
    position = 0  # Where the last token ended, or 0 if the next one need not follow it.
    while stack:
        if isinstance(node := stack.pop(), bytes):
            position = position if node is _CLOSE else 0
            spelled.append(node)
            continue
        kind = node.type
        if skip and node.id in skip:
            position = 0
        elif docstrings and kind == "expression_statement" and is_docstring(node):
            position = 0
            spelled += _prose(node) if documented else ()
        elif kind in rewrites and (pieces := rewrites[kind](node)) is not None:
            position = 0
            stack += [each for piece in reversed(pieces) for each in (b"", piece)]
        elif node.child_count and kind not in _LITERALS and kind not in _COMMENTS:
            spelled.append(kind.encode())
            stack.append(_CLOSE)
            stack += reversed(node.children)
        else:
            start, end = node.byte_range
            if 0 < position < start and not content[position:start].isspace():
                spelled.append(spell_text(content[position:start]))
            position = end if position or kind not in _PUNCTUATION else 0
            if kind in _COMMENTS:
                is_directive = language.directive.match(content, start)
                spelled += content[start:end].split() if is_directive else ()
            elif kind not in _PUNCTUATION:
                spelled.append(content[start:end])
    return b"\0".join(filter(None, spelled))


def spell_text(code: bytes) -> bytes:
    """For code of the C family that has no tree, such as a macro's body."""
    return b"\0".join(filter(None, _TOKEN.findall(code)))


def is_docstring(statement: Node) -> bool:
    value = statement.named_child(0)
    is_string = value and value.type == "string" and statement.named_child_count == 1
    return bool(is_string and not children(value, "interpolation"))


def _prose(docstring: Node) -> list[bytes]:
    contents = children(docstring.named_child(0), "string_content")
    return [word for content in contents for word in source(content).split()]


def source(node: Node) -> bytes:
    return node.text or b""


def as_node(kind: str, inside: Pieces) -> Pieces:
    """As a node of that type would be spelled."""
    return [kind.encode(), *inside, _CLOSE]


def without_empty_arguments(node: Node) -> Pieces:
    """`class Cart():` is `class Cart:`, and `new Cart()` is `new Cart`."""
    kept = [c for c in node.children if not c.type.startswith("argument") or children(c)]
    return as_node(node.type, kept)


def with_separators(node: Node) -> Pieces:
    """For where they mean something, as in `for (;; i++)` and `int[,]`, unless they trail."""
    inside = [child for child in node.children if child.type not in _COMMENTS]
    last = [child.type for child in inside[-2:]]
    if last in _TRAILING and len(inside) > 2 and inside[-3].is_named:
        del inside[-2]
    return as_node(node.type, [source(c) if c.type in (",", ";", "(") else c for c in inside])


def with_strings_joined(node: Node) -> Pieces | None:
    """`"a" + "b"` is `"ab"`, as a formatter breaks a long string."""
    terms: list[Node] = []
    while node.type == "binary_expression" and text(node.child_by_field_name("operator")) == "+":
        node, right = children(node)
        terms.append(right)
    if not terms:
        return None
    joined: list[Node | bytes] = []
    for term in reversed([*terms, node]):
        is_text = _SUM_OF_STRINGS.fullmatch(source(term))
        contents = re.findall(_STRING, source(term)) if is_text else ()
        piece = b'"%b"' % b"".join(map(closed, contents)) if is_text else term
        if isinstance(piece, bytes) and joined and isinstance(joined[-1], bytes):
            joined[-1] = joined[-1][:-1] + piece[1:]
        else:
            joined.append(piece)
    return as_node("sum", joined) if joined[1:] else joined


def closed(content: bytes) -> bytes:
    """A string's content, for joining: a code at its end must not take in the next one's digits."""
    return content + _CLOSE if _ENDS_IN_CODE.search(content) else content


def unescaped(content: bytes, has_unicode: bool = True) -> bytes:
    """A string's content, whichever quotes it stands in and however its codes are cased."""

    def plain(escape: re.Match[bytes]) -> bytes:
        if escape[1] in (b"'", b'"'):
            return escape[1]
        is_code = has_unicode or escape[1].startswith(b"x")
        return escape[0][:2] + escape[0][2:].lower() if is_code else escape[0]

    return re.sub(rb"\\(x\w{2}|u\w{4}|U\w{8}|.)", plain, content) if b"\\" in content else content


def lower_case(node: Node) -> Pieces:
    return [source(node).lower()]


def as_number(node: Node) -> Pieces:
    """`.50` is `0.5`, and `0XFF` is `0xff`, but the octal `0755` is not `755`."""
    spelled = source(node).lower()
    if re.fullmatch(rb"(?!0\d)\d*\.?\d*(?:e[-+]?\d+)?", spelled):
        return [b"%r" % float(spelled)]
    return [spelled]


_REWRITES: dict[str, Rewrite] = {
    **dict.fromkeys(words("parenthesized_expression parenthesized_type empty_statement"), children),
    **dict.fromkeys(words("for_statement for_clause array_rank_specifier ERROR"), with_separators),
    **dict.fromkeys(words("block_parameters case_clause type_argument_list"), with_separators),
}
