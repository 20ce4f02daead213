"""Which table reads which file. A worker loads each table when it is first needed."""

import functools
import importlib.metadata
import posixpath
import re

from learnd_daemon.model.symbols import Unresolved

# Raise this with any change to what a fingerprint covers or how it is hashed.
ALGORITHM = 2
NO_GRAMMAR = Unresolved("unsupported", "there is no grammar for this kind of file")

SUFFIXES = {
    "python": ".py .pyi .pyw",
    "javascript": ".js .jsx .mjs .cjs",
    "typescript": ".ts .mts .cts",
    "tsx": ".tsx",
    "go": ".go",
    "rust": ".rs",
    "java": ".java",
    "c": ".c",
    # The C++ grammar also reads C headers; the reverse is not true.
    "cpp": ".h .cc .cpp .cxx .c++ .hh .hpp .hxx .h++ .ipp .inl .tpp",
    "csharp": ".cs",
    "ruby": ".rb .rake .gemspec .ru",
}
_LANGUAGES = {suffix: name for name, listed in SUFFIXES.items() for suffix in listed.split()}
# Where a table is not in the module of its name.
MODULES = {"typescript": "javascript", "tsx": "javascript", "cpp": "c"}
# Where a grammar's package is not named after its language.
_PACKAGES = {"tsx": "typescript", "csharp": "c-sharp"}


def language_of(path: str) -> str | None:
    """The name of the table that reads this file, if any does."""
    return _LANGUAGES.get(posixpath.splitext(path)[1].lower())


@functools.cache
def scheme_of(language: str) -> str:
    """What its fingerprints start with: the algorithm, the language and its grammar's version."""
    version = importlib.metadata.version(f"tree-sitter-{_PACKAGES.get(language, language)}")
    return f"sym{ALGORITHM}-{language}-{re.sub(r'[^A-Za-z0-9._+-]', '_', version)[:40]}"
