"""Python."""

import re

import tree_sitter_python
from tree_sitter import Node

from learnd_daemon.evidence.symbols.table import (
    Import,
    Kind,
    Language,
    Shape,
    branch,
    children,
    descendants,
    inner,
    named,
    one_of,
    plain,
    text,
    words,
)

_TARGETS = ("identifier", "attribute", "subscript")
_LITERAL = r"""(?:-?\d[\w.]*|True|False|[rb]?"[^"\n]*"|[rb]?'[^'\n]*')"""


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
    # These are read by the interpreter, not by name.
    implicit = any(path[0] in ("__slots__", "__metaclass__", "__hash__") for path in paths)
    # `_ = call()` is there for its effect.
    kind = Kind.STATEMENT if paths == [("_",)] else Kind.VARIABLE
    return Shape(kind, paths, targets=targets, implicit=implicit)


def _function(node: Node) -> Shape:
    name = node.children_by_field_name("name")
    return Shape(Kind.FUNCTION, [(text(name[0]),)], targets=name)


def _imports(node: Node) -> list[Import]:
    module = text(node.child_by_field_name("module_name"))
    lead = f"from {module} import" if module else "import"
    found = [Import(f"{lead} *")] if children(node, "wildcard_import") else []
    for item in node.children_by_field_name("name"):
        name = text(item.child_by_field_name("alias") or item).partition(".")[0]
        found.append(Import(f"{lead} {text(item)}", name))
    return found


def _if(node: Node) -> Shape:
    if re.fullmatch(r"__name__ *== *.__main__.", text(node.child_by_field_name("condition"))):
        blocks = descendants(node, "block")
        binds = descendants(node, "function_definition", "class_definition", "wildcard_import")
        if len(blocks) == 1 and not binds and not descendants(node, "import_from_statement"):
            return Shape(Kind.CALLBACK)
    return Shape(Kind.BRANCH, bodies=descendants(node, "block"))


def _binder(node: Node) -> Shape:
    """A loop, `with`, `try` or `match`, whose header may bind names."""
    blocks = descendants(node, "block")
    if node.type == "match_statement":
        blocks = [b for case in children(blocks[0]) for b in descendants(case, "block")]
    found = descendants(node, "block", "as_pattern_target") + node.children_by_field_name("left")
    names = [n for f in found if f.type != "block" for n in descendants(f, "identifier")]
    return Shape(Kind.BRANCH, [(text(name),) for name in names], blocks, joined=True)


def _alias(node: Node) -> Shape:
    name = descendants(node, "identifier")[0]
    return Shape(Kind.TYPE, [(text(name),)], targets=[name])


def _misindented(root: Node, content: bytes) -> Node | None:
    """The grammar accepts empty blocks and ragged indentation."""
    stack = [root]
    while stack:
        node = stack.pop()
        inside = children(node)
        if node.type in ("module", "block"):
            if not inside and node is not root:
                return node
            margins = {b""} if node is root else set()
            for child in inside:
                start = child.start_byte
                margin = content[start - child.start_point.column : start]
                if not margin.strip() and child.type != "line_continuation":
                    margins.add(margin.lstrip(b"\f"))
                if len(margins) > 1:
                    return child
        stack += [c for c in inside if c.type != "expression_statement" and c.child_count > 1]
        stack += [c for c in inside if c.type == "block" and c.child_count <= 1]
    return None


LANGUAGE = Language(
    name="python",
    package="tree-sitter-python",
    grammar=tree_sitter_python.language,
    forms={
        "function_definition": _function,
        "class_definition": named(Kind.TYPE, body="body"),
        "decorated_definition": inner,
        "type_alias_statement": _alias,
        "expression_statement": _expression,
        "import_statement": _imports,
        "import_from_statement": _imports,
        "future_import_statement": plain(Kind.DIRECTIVE),
        "pass_statement": plain(Kind.DOC),
        "if_statement": _if,
        "while_statement": branch("block", joined=True),
        **dict.fromkeys(
            words("for_statement with_statement try_statement match_statement"), _binder
        ),
    },
    directive_comment=re.compile(r"#!|#.*coding[:=]|# *(?:cython|distutils):"),
    constant=re.compile(rf"\A\w+ *(?::[^=\n]+)?= *{_LITERAL}(?: *[-+*/]+ *{_LITERAL})*\Z"),
    constructors=words("__init__ __post_init__ __attrs_post_init__ model_post_init"),
    implicit=one_of(r"""__(?:new|init_subclass|set_name|[gs]etattr|delattr|getattribute)__
        _generate_next_value_"""),
    protocols=one_of(r"__\w+__ _missing_"),
    reflects_type=re.compile(
        r"\b(?:[gs]et|del)attr\(\s*(?:self|cls|type\(self\))[\w.]*\s*,\s*(?![\"']\w+[\"']\s*[,)]|\s)"
        r"|\b(?:self|cls)\.__dict__|\b(?:vars|dir|getmembers)\((?:self|cls)"
    ),
    reflects_file=re.compile(
        r"(?<![\w.])(?:globals\(\)|(?:exec|eval)\()|modules\[__name__\]|__subclasses__\(\)"
    ),
    selves=words("self cls"),
    globals=words("builtins"),
    assignment_declares=True,
    shared_fields=True,
    sequential=True,
    malformed=_misindented,
)
