"""Fingerprints of cited symbols. `rule` says what one covers.

In the daemon's process, which never loads tree-sitter: `parser` is the way in, and `pool` runs the
workers.

In a `worker`: `outline` cuts a file into units, and `catalogue` lists their names. `mentions` reads
the names in a unit, `links` resolves them and `setters` finds what sets them. `resolve` hashes the
`tokens` of the units that the rule covers. `lookup` chooses a symbol for a name as typed, from its
`spellings` and its `definitions`.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from learnd_daemon.symbols.parser import SymbolParser

__all__ = ["SymbolParser"]


def __getattr__(name: str) -> object:
    # Imported on demand, so that a worker starts without asyncio and SQLite.
    if name not in __all__:
        raise AttributeError(name)
    from learnd_daemon.symbols.parser import SymbolParser

    return SymbolParser
