"""The vocabulary in which a language describes its statements to the one rule."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from tree_sitter import Node

from learnd_daemon.symbols.nodes import Path, split_name, text
from learnd_daemon.symbols.preprocess import Source

NEVER = re.compile(rb"\A(?!)")


class Kind(Enum):
    """What a unit is, which decides when a fingerprint covers it."""

    FUNCTION = auto()
    TYPE = auto()
    OBJECT = auto()
    """A variable whose members are definitions, as in an object literal with methods."""
    VARIABLE = auto()
    MACRO = auto()
    """Replaces its name wherever that stands, in any scope."""
    EXTENSION = auto()
    """A block of members for a type that is declared elsewhere."""
    IMPORT = auto()
    NAMESPACE = auto()
    BRANCH = auto()
    """A condition or group around definitions, which adds nothing to their names."""
    STATEMENT = auto()
    """Runs on load, and so is taken to set up the variables that it mentions."""
    CALLBACK = auto()
    """A statement whose code runs later, such as a handler or a test. It is read as a function."""
    DIRECTIVE = auto()
    """Changes what all of its scope means, or is code that the grammar cannot see into."""
    LABEL = auto()
    """`private:` and the like, which become part of each member after them."""
    DOC = auto()
    """Does nothing, and is covered only as a member of a cited scope."""
    EXCERPT = auto()
    """One statement of another unit. No table names it."""


class Shape(NamedTuple):
    """What one statement is."""

    kind: Kind
    paths: Sequence[Path] = ()
    """The names that it binds, relative to its scope."""
    bodies: Sequence[Node] = ()
    """Nodes whose children are statements in their own right."""
    targets: Sequence[Node] = ()
    """Nodes that spell the bound names, and so are no use of them."""
    receiver: str = ""
    """What this method calls its own object, if the author chooses that."""


class Import(NamedTuple):
    """One thing imported, apart from the statement that it shares with others."""

    text: str
    name: str
    """`*` for a wildcard."""


Form = Callable[[Node], Shape | Node | list[Import] | None]
"""Classifies a statement. A node means: as that inner node. None means: an unlisted statement."""

Pieces = Sequence[Node | bytes]
Rewrite = Callable[[Node], Pieces | None]
"""What to hash in place of a node that a formatter may respell. None means: the node itself."""


@dataclass(frozen=True, kw_only=True)
class Language:
    """What the one rule needs to know about a language."""

    grammar: Callable[[], object]
    forms: Mapping[str, Form]
    rewrites: Mapping[str, Rewrite] = field(default_factory=dict)
    unlisted: Kind = Kind.STATEMENT
    prefixes: frozenset[str] = frozenset()
    """Siblings that belong to the next statement, such as attributes."""
    suffixes: frozenset[str] = frozenset()
    readings: Callable[[bytes], Iterable[Source]] = lambda content: [Source(content)]
    """Ways to show a file to the grammar, tried in turn until one parses."""
    file_directive: re.Pattern[bytes] = NEVER
    """Comments above all the code that tell the compiler how to read the file."""
    directive: re.Pattern[bytes] = NEVER
    """Comments that tell it how to read the code beside them."""
    constructors: frozenset[str] = frozenset()
    """Besides any function that is named as its type is."""
    test_module: re.Pattern[bytes] = NEVER
    """Headers of scopes that only tests compile, so that nothing outside depends on them."""
    selves: frozenset[str] = frozenset({"this"})
    globals: frozenset[str] = frozenset()
    """Qualifiers whose members are the file's own names."""
    bare_members: bool = False
    """A method may name its siblings without a receiver."""
    assignment_declares: bool = False
    """Assigning to a bare name in a function makes a local."""
    distinct_calls: bool = False
    """A method and a field may share a name, and only a call means the method."""
    docstrings: bool = False
    """A string that stands alone is documentation."""
    macros: bool = False
    """Valid files often do not parse, so errors are covered rather than refused."""


def named(kind: Kind, body: str = "") -> Callable[[Node], Shape]:
    """A definition with a `name` field, whose members, if it has any, are in the field `body`."""

    def form(node: Node) -> Shape:
        targets = node.children_by_field_name("name")
        paths = [split_name(text(target)) for target in targets if target.is_named]
        return Shape(kind, paths, node.children_by_field_name(body) if body else (), targets)

    return form


def plain(kind: Kind) -> Form:
    return lambda _: Shape(kind)
