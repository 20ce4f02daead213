"""Reads a name as people type it: `Cart::total`, a pasted first line, a route or a test's title.

These only propose what was meant. Whether the file bears that out is for `lookup` to say.
"""

import re

from learnd_daemon.symbols.nodes import Path, split_name, without_arguments, words

KEYWORDS = words("""abstract async class const declare def default enum export final fn func
    function interface let module private protected pub public static struct trait type var""")
SELVES = words("self this cls Self")
_METHODS = "GET HEAD POST PUT PATCH DELETE OPTIONS"
# A phrase may use these of code that does not spell them.
DESCRIPTIVE = KEYWORDS | words(
    f"{_METHODS.lower()} a the of in for test route endpoint handler callback method constructor"
)

_LEADING_KEYWORDS = re.compile(rf"\A(?:(?:{'|'.join(sorted(KEYWORDS))})\s+)+(?=\S)")
_RECEIVER = re.compile(r"\A\((?:\w+\s+)?\*?([^()]+)\)[\s.]*")
# With a string in them they are a call's arguments, as in `test("signs in")`.
_PARAMETERS = re.compile(r"""(?<!operator)(?<!\s)\([^()'"`]*\)\s*[:;]?\Z""")
_AFTER_NAME = re.compile(
    r"[({=;]|:(?:\s|\Z)|\s(?:extends|implements|<)\s|\s(?:struct|interface)\s*(?:\{|\Z)"
)
_DECLARED = re.compile(r"[^(]*\w\(|[\w$]+\s*(?:[<={:]|extends\s|implements\s)")
_METHOD = re.compile(rf"\A(?:{_METHODS.replace(' ', '|')})\s+(?=/)", re.IGNORECASE)


def words_of(text: str) -> list[str]:
    return re.findall(r"[\w$]+", text)


def stems(text: str) -> set[str]:
    """The words that names are made of, as `load` and `user` make `loadUser`."""
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])", text)}


def as_literal(typed: str) -> str:
    """What a string in the code would say: a title, or a route without its method."""
    return _METHOD.sub("", typed.strip().strip("`'\""))


def as_path(typed: str) -> Path:
    """The parts of a name that is nothing but a name, and otherwise none."""
    spelled = _PARAMETERS.sub("", _without_lead(typed))
    spelled = re.sub(r"\A<(\S+) as .*>(?=::)", r"\1", spelled)
    # Java's `Cart$Line` is left to `declared_path`, as `$` is a letter elsewhere.
    spelled = re.sub(r"(?<=\w):(?=\w)", ".", spelled.removeprefix("module."))
    if not (path := split_name(spelled)):
        return ()
    *scopes, last = path
    if "operator" not in last:
        last = re.sub(r"\A#|(?<=\w)=\Z", "", last)
    is_route = "/" in spelled and not last.endswith(("/", "/="))
    return () if is_route or re.search(r"[\s'\"`]", "".join(path)) else (*scopes, last)


def declared_path(typed: str) -> Path:
    """The name in a pasted first line, such as `public int total() {`, or in a JSX tag."""
    spelled = _without_lead(typed)
    if tag := re.fullmatch(r"<([\w.]+) */?>", spelled):
        return as_path(tag[1])
    # An annotation's arguments, and Go's `pkg.(*Cart).Total`, are no parameter list.
    spelled = re.sub(r"@[\w.]+\([^()]*\)\s|(?<=\.)\(\*?(\w+)\)", r"\1", spelled)
    head = _AFTER_NAME.split(without_arguments(spelled), maxsplit=1)[0].split() or [""]
    name = head[1] if head[0] == "#define" and head[1:] else head[-1]
    return as_path(re.sub(r"(?<=\w)\$(?=\w)", ".", name))


def is_declaration(typed: str) -> bool:
    """Whether it can be nothing but a first line, so that the rest need not be the file's."""
    after_keywords = _LEADING_KEYWORDS.match(typed) and _DECLARED.match(_without_lead(typed))
    return bool(after_keywords or re.match(r"\w+:[^=]+=", typed))


def _without_lead(typed: str) -> str:
    """Without keywords, and with Go's receiver as a qualifier."""
    return _RECEIVER.sub(r"\1.", _LEADING_KEYWORDS.sub("", typed.strip().strip("`")))
