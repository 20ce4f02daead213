"""C++, and headers of either language."""

from dataclasses import replace

import tree_sitter_cpp

from learnd_daemon.evidence.symbols.languages import c
from learnd_daemon.evidence.symbols.table import one_of, words

LANGUAGE = replace(
    c.LANGUAGE,
    name="cpp",
    package="tree-sitter-cpp",
    grammar=tree_sitter_cpp.language,
    protocols=one_of("c?r?(?:begin|end) swap"),
    selves=words("this"),
    bare_members=True,
)
