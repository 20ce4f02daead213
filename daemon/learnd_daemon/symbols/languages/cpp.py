"""C++, and headers of either language."""

from dataclasses import replace

import tree_sitter_cpp

from learnd_daemon.symbols.languages import c
from learnd_daemon.symbols.table import words

LANGUAGE = replace(
    c.LANGUAGE,
    grammar=tree_sitter_cpp.language,
    selves=words("this"),
    bare_members=True,
)
