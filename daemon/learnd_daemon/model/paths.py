"""The rules for stored paths (`src/a.py`) and scopes (`/src`)."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from learnd_daemon.model import limits
from learnd_daemon.model.text import is_plain

# The hash of a short secret can be guessed, so files that hold one are never fingerprinted. Only
# the path decides, so that a teammate who is sent a finding comes to the same answer.
_KEYS = re.compile(
    r"""(?:^|/)(?:
        id_(?:rsa|dsa|ecdsa|ed25519)(?:_[a-z0-9]+)?
      | [^/]+\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|tfstate)
      | [._]netrc | \.npmrc | \.pypirc | \.pgpass | \.htpasswd | \.git-credentials
      | \.(?:ssh|aws|gnupg|kube)/.+ | \.docker/config\.json
    )$""",
    re.VERBOSE | re.IGNORECASE,
)
_SECRET_SETTINGS = re.compile(
    r"""(?:^|/)(?:
        \.env(?:rc)? | \.env[._-][^/]* | [^/]+\.(?:env|tfvars)
      | \.?(?:credentials|secrets?)(?:(?:\.[a-z]+)?\.(?:json|ya?ml|toml|ini|txt|properties))?
      | (?:client_secret|service[-_]?account)[^/]*\.json
    )$""",
    re.VERBOSE | re.IGNORECASE,
)
# Named like those, but written to be shared: a template, a schema or a screen's translations.
_WITHOUT_VALUES = re.compile(
    r"""(?:example|sample|template|dist|\.d\.ts|\.j2|\.env\.in)$
      | (?:^|[/._-])(?:example|sample|template|tmpl|tpl|dist|schema|defaults)
        (?:\.(?!(?:com|org|net)\b)[^/]*)?$
      | (?:^|/)(?:templates|schemas?
          | (?:_?locales?|messages|i18n|l10n|translations?|langs?)(?:/[^/]+){0,2})
        /(?:credentials|secrets?)(?:\.[a-z]+)?\.(?:json|ya?ml|properties)$""",
    re.VERBOSE | re.IGNORECASE,
)


def is_relative(path: str) -> bool:
    """Whether `path` is printable, in normal form and stays under the folder it is joined to."""
    return (
        len(path) <= limits.PATH_CHARS
        and is_plain(path)
        and "\\" not in path
        and {"", ".", ".."}.isdisjoint(path.split("/"))
    )


@lru_cache(maxsize=4096)
def forbidden(path: str) -> str:
    """Why `path` can never be a source, or "" if it can."""
    if not is_relative(path):
        return "is not a printable path inside the checkout"
    if ".git" in path.casefold().split("/"):
        return "is inside .git"
    if _KEYS.search(path) or (_SECRET_SETTINGS.search(path) and not _WITHOUT_VALUES.search(path)):
        return "is a credential file"
    return ""


def folder(path: str) -> str:
    return path.rpartition("/")[0]


def ancestors(path: str) -> Iterator[str]:
    """The folders above `path`, nearest first, ending with the root, ""."""
    while path:
        path = folder(path)
        yield path


def above(some: Iterable[str]) -> set[str]:
    """The folders that hold any of those paths, at any depth."""
    nearest = set(map(folder, some))
    return nearest.union(*map(ancestors, nearest))


def is_scope(scope: str) -> bool:
    return scope == "/" or (scope.startswith("/") and is_relative(scope[1:]))


def scopes_overlap(one: str, other: str) -> bool:
    """Whether one scope is, or lies inside, the other."""
    outer, inner = sorted((one, other), key=len)
    return outer in ("/", inner) or inner.startswith(outer + "/")
