"""Fingerprints of cited symbols, which survive unrelated edits and no related one.

`outline` cuts a file into units, `usage` says what each reads and writes, `reach` follows those
from a symbol, and `resolve` hashes what was reached. All of that runs in `worker`; the daemon's
own process holds only `parser`, and never loads tree-sitter.
"""

from learnd_daemon.evidence.symbols.parser import SymbolParser

__all__ = ["SymbolParser"]
