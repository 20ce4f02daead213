"""Living with parse errors in C and C++, where macros make them normal.

An error inside a definition is only that definition's text. Where the grammar may have misplaced
the end of one, the whole doubtful stretch is covered by every symbol.
"""

import re
from collections.abc import Iterable

from tree_sitter import Node

from learnd_daemon.symbols.preprocess import NOT_CODE

_SCOPES = ("namespace_definition", "linkage_specification")
_INDENT = re.compile(rb"[ \t]*")


def first_error(root: Node) -> int:
    """The offset of the first thing that did not parse."""
    node = root
    while not node.is_error and (broken := [child for child in node.children if child.has_error]):
        node = broken[0]
    return node.start_byte


def unsound(statements: Iterable[Node], content: bytes) -> set[Node]:
    """The statements that cannot be trusted to be what they were parsed as."""
    found = set()
    margin = None
    for node in statements:
        indent = _indent(content, node.start_byte)
        if not _delimited(node, content):
            margin = indent if margin is None else min(margin, indent)
        elif margin is not None and indent <= margin and node.type != "compound_statement":
            margin = None
        if margin is not None:
            found.add(node)
    return found


def _delimited(node: Node, content: bytes) -> bool:
    """Whether its braces and its layout agree with the grammar on where it ends."""
    if node.is_error:
        return False
    if node.type.startswith("preproc_") or node.type in _SCOPES:
        return True
    if not node.has_error and node.type != "function_definition":
        return True
    code = re.sub(NOT_CODE, b"", content[node.start_byte : node.end_byte])
    depth = closed = 0
    for brace in re.findall(rb"[{}]", code):
        depth += 1 if brace == b"{" else -1
        closed += depth == 0
    if node.type != "function_definition":
        return depth == 0 and (closed == 1 or (node.type == "declaration" and b"\n" not in code))
    last_line = content.rfind(b"\n", 0, node.end_byte) + 1
    aligned = _indent(content, node.end_byte - 1) <= _indent(content, node.start_byte)
    return depth == 0 and (aligned or last_line <= node.start_byte or not node.has_error)


def _indent(content: bytes, offset: int) -> int:
    start = content.rfind(b"\n", max(offset - 1000, 0), offset) + 1
    found = _INDENT.match(content, start)
    return len(found[0].expandtabs()) if found else 0
