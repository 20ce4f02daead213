"""What parsing a file says about one cited symbol."""

from typing import Literal

from msgspec import Struct

from learnd_daemon.model.lines import Span


class Part(Struct, frozen=True, array_like=True, gc=False):
    """A piece of the file that a symbol's fingerprint covers."""

    name: str
    """For people: `Cart.total`, `TAX_RATE`, `import decimal`. Never stored."""
    lines: Span
    tag: str
    """Four hex digits of the part's hash. Stored, to name what changed and for nothing else."""
    is_import: bool = False
    is_caller: bool = False
    """It calls or overrides the symbol, which does not use it."""


class Symbol(Struct, frozen=True, tag=True):
    """A definition as it is in one version of a file, with all that it rests on there."""

    name: str
    """The full dotted name, however the caller spelled it."""
    lines: Span
    fingerprint: str
    """`SCHEME:HEX`. The scheme names algorithm and grammar, so equality is the whole test."""
    parts: tuple[Part, ...]
    covered: tuple[Span, ...] = ()
    """The lines that the fingerprint covers: those of each part, less the members of a scope."""


class Choice(Struct, frozen=True, tag=True):
    """The symbol that covers whatever a typed name may mean."""

    symbol: Symbol
    encloses: bool
    """Whether it only encloses what has the name."""


class Unresolved(Struct, frozen=True, tag=True):
    """Why a name has no fingerprint.

    `unknown`: it is not in the file. `ambiguous`, only of a typed name: it is in the file, but no
    symbol is sure to cover it. `unsupported`: the file cannot be analysed.
    """

    kind: Literal["unknown", "ambiguous", "unsupported"]
    detail: str
    nearest: tuple[str, ...] = ()
    transient: bool = False
    """The machine, not the content, may be the cause, so it is worth asking again later."""
