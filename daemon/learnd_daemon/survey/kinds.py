"""Tells code that is worth a finding from tests, generated and vendored files, docs and data."""

import re
from enum import StrEnum
from functools import lru_cache


class Kind(StrEnum):
    """What a file is, as far as a survey cares."""

    CODE = "code"
    TEST = "test"
    GENERATED = "generated"
    VENDORED = "vendored"
    DOCS = "docs"
    OTHER = "other"
    """Data, settings, lock files, markup, styles and whatever is not text."""


_CODE_SUFFIX = re.compile(
    r"""\.(?:
        py|pyx|rb|rake|php|pl|pm|lua|r|jl|tcl|vim|el|gd|sh|bash|zsh|fish|ps1|psm1|awk
      | [cm]?[jt]s|[jt]sx|vue|svelte|astro|coffee|elm|res|purs|dart|hx
      | [ch]|cc|hh|[ch]pp|[ch]xx|inl|ipp|cuh?|mm?|ino|s|asm|glsl|hlsl|wgsl|metal
      | go|rs|zig|nim|d|cr|odin|mojo|swift|vala|pas|ad[abs]|f|f\d\d|cob|cbl
      | java|kt|scala|groovy|clj[cs]?|cs|fs|vb|razor|cls
      | exs?|[eh]rl|gleam|l?hs|mli?|lean|lisp|scm|rkt
      | sql|proto|thrift|graphql|tf|nix|bzl|sol|move|cairo|s?v|vhdl?|y|l
    )$""",
    re.VERBOSE | re.IGNORECASE,
)
_DOCS_SUFFIX = re.compile(r"\.(?:mdx?|rst|adoc|txt)$", re.IGNORECASE)
_TEST_NAME = re.compile(
    r"""^(?:tests?|conftest|test[_-].*|testutils?|testhelpers?)\.\w+$
      | [._-](?:tests?|test-d|spec|unittest|e2e|cy|bench|stories)\.\w+$
      | [a-z0-9](?:Tests?|TestCase|IT)\.\w+$ | Spec\.(?:scala|groovy|hs)$""",
    re.VERBOSE,
)
_GENERATED_NAME = re.compile(
    r"""[.-](?:min|bundle)\.\w+$ | _pb2(?:_grpc)?\.py$ | [._]pb(?:\.gw)?\.\w+$ | \.d\.[cm]?ts$
      | [._](?:gen|generated)\.\w+$ | ^zz_generated | \.(?:g|freezed|designer)\.(?:dart|cs)$""",
    re.VERBOSE | re.IGNORECASE,
)
# Each is matched against "/a/b/". Words that also name real packages count only at the top.
_FOLDERS = {
    kind: re.compile(f"/(?:{anywhere})/|^/(?:{at_the_top})/", re.IGNORECASE)
    for kind, anywhere, at_the_top in [
        (
            Kind.VENDORED,
            r"_?vendor(?:ed)?|node_modules|bower_components|third[_-]?party|3rd[_-]?party"
            r"|site-packages|\.?venv|\.yarn|(?-i:Pods|Carthage)",
            r"deps|extern|external",
        ),
        (
            Kind.TEST,
            r"(?:[^/]+\.|(?:unit|integration|functional|e2e|smoke|system|regression|acceptance|ui"
            r"|browser|load|stress|perf)[_-]|(?!ab?[_-])[^/]+[_-](?=tests))?tests?"
            r"|__(?:tests|mocks|snapshots|fixtures)__|test[_-]?(?:data|suite)"
            r"|(?:[^/]+-)?test(?:ing)?[_-]?(?:utils?|helpers?|support|fixtures)|(?-i:\w+Tests?)"
            r"|spec|e2e|cypress|fixtures|mocks|benches|benchmarks|fuzz",
            r"t|testing|specs|bench|benchmark",
        ),
        (
            Kind.GENERATED,
            r"_*generated_*|_build|dist|__pycache__",
            r"build|target|out|gen|coverage",
        ),
        (Kind.DOCS, r"docs|_?examples", r"doc|docs_src|documentation|example|samples?|demos?"),
        (Kind.OTHER, r"\.[^/]+", r"\.[^/]+"),
    ]
}
# Below this, folders spell a package's name, such as com/example/spec.
_PACKAGE_ROOT = re.compile(r"(/src/\w+/(?:java|kotlin|scala|groovy)/).*")
# Among an application's own parts, these words name what the code is about.
_SUBJECT = re.compile(
    r"/(?:api|models?|controllers?|views?|routes?|pages|handlers?|services?|components|features"
    r"|modules|domain|admin)(?:/v\d+)?/(?:vendor|docs|examples)(?=/)",
    re.IGNORECASE,
)
_GENERATED_NOTE = re.compile(
    rb"^[ \t]*(?:\#|//|/?\*|--|;|%|\"\"\").*?"
    rb"(?:@generated|<auto-?generated|generated.*do not (?:edit|modify)|do not edit.*generated"
    rb"|this (?:file|code) (?:is|was|has been) (?:auto\w*[- ]?)?generated(?! (?:on|at|in|when) )"
    rb"|(?<=[#/*] )(?:auto\w*[- ]?g|(?-i:G))enerated (?:by|from|with) )",
    re.IGNORECASE | re.MULTILINE,
)
HEAD_BYTES = 1_024
"""How much of a file `kind_of_head` needs."""


def is_code(path: str) -> bool:
    """Whether the file at `path`, from the checkout's root, is code that is worth a finding."""
    return kind_of_path(path) is Kind.CODE


def kind_of_path(path: str) -> Kind:
    folder, _, name = path.rpartition("/")
    kind = kind_of_folder(folder)
    return kind_of_name(name) if kind is Kind.CODE else kind


def has_code_suffix(name: str) -> bool:
    return bool(_CODE_SUFFIX.search(name))


def kind_of_name(name: str) -> Kind:
    if not has_code_suffix(name) or name.startswith("."):
        return Kind.DOCS if _DOCS_SUFFIX.search(name) else Kind.OTHER
    if _TEST_NAME.search(name):
        return Kind.TEST
    return Kind.GENERATED if _GENERATED_NAME.search(name) else Kind.CODE


def kind_of_head(head: bytes) -> Kind:
    """The kind of a file that is named like code, by its first `HEAD_BYTES`."""
    if b"\0" in head or not head.strip():
        return Kind.OTHER
    minified = len(head) == HEAD_BYTES and b"\n" not in head and b"\r" not in head
    noted = b"generated" in head.lower() and _GENERATED_NOTE.search(head)
    return Kind.GENERATED if minified or noted else Kind.CODE


@lru_cache(maxsize=1_024)
def kind_of_folder(folder: str) -> Kind:
    judged = _SUBJECT.sub("/_", _PACKAGE_ROOT.sub(r"\1", f"/{folder}/"))
    return next((kind for kind, names in _FOLDERS.items() if names.search(judged)), Kind.CODE)


@lru_cache(maxsize=1_024)
def outermost_not_code(folder: str) -> str:
    """The folder at or above `folder` whose name rules its code out, with a slash, or ""."""
    if kind_of_folder(folder) is Kind.CODE:
        return ""
    return outermost_not_code(folder.rpartition("/")[0]) or f"{folder}/"
