"""Small helpers for syntax nodes, and for the names that they spell."""

import re
from collections.abc import Iterable

from tree_sitter import Node

Path = tuple[str, ...]


def words(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


def text(node: Node | None) -> str:
    return (node.text or b"").decode("utf-8", "replace") if node else ""


def short(node: Node | None) -> str:
    """The text of what may be a name. Copying each link of a long chain would be quadratic."""
    return text(node) if node and node.end_byte - node.start_byte <= 200 else ""


def compact(node: Node | None) -> str:
    """The text of a path or an import, however it is spaced and quoted."""
    return re.sub(r"""\s+(?!\w)|(?<![\w\s])\s+|["';]""", "", " ".join(text(node).split()))


def children(node: Node | None, *types: str) -> list[Node]:
    """The named children of those types, or all but comments."""
    found = node.named_children if node else []
    if types:
        return [child for child in found if child.type in types]
    return [child for child in found if "comment" not in child.type]


def is_within(offset: int, nodes: Iterable[Node]) -> bool:
    return any(node.start_byte <= offset < node.end_byte for node in nodes)


def descendants(node: Node, *types: str) -> list[Node]:
    """The outermost nodes of those types, in order."""
    found, stack = [], [node]
    while stack:
        if (top := stack.pop()).type in types:
            found.append(top)
        else:
            stack += reversed(top.named_children)
    return found


_ARGUMENTS = re.compile(r"<[^<>]*>|\[[^\[\]]*\]")
_OPERATOR = re.compile(r"\boperator\b(?!_).*|(?<![\w>\]])(?:\[\]=?|[-+*/%<=>!~^&|]+@?)$", re.S)


def without_arguments(spelled: str) -> str:
    """`Cart<T>` and `Cart[T]` as `Cart`."""
    for _ in range(8):
        spelled, count = _ARGUMENTS.subn("", spelled)
        if not count:
            break
    return spelled


def split_name(spelled: str) -> Path:
    """`Cart<T>::total`, `(*Cart).total` and `Cart.prototype.total` are all Cart, total."""
    if spelled.isidentifier() and spelled != "prototype":
        return (spelled,)
    last: Path = ()
    if operator := _OPERATOR.search(spelled):
        spelled, last = spelled[: operator.start()], ("".join(operator[0].split()),)
    spelled = without_arguments(spelled)
    parts = (p.strip("()*&@'\"` \t\n") for p in re.split(r"\.|::|->|/|(?<=[\w>)])#", spelled))
    return (*(p for p in parts if p and p != "prototype"), *last)


def inner(node: Node) -> Node | None:
    """A wrapper is whatever it ends with."""
    return next(reversed(children(node)), None)
