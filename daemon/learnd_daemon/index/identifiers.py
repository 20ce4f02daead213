"""Picks the terms of cited code that a finding can be found by. They are never stored."""

import re
from collections import Counter

from learnd_daemon.model import words

_IDENTIFIER = re.compile(r"[A-Za-z_]\w{2,}")
_MOST_BYTES = 16_000
_MOST_TERMS = 64


def identifiers(code: bytes) -> list[str]:
    """The commonest terms, so that citing a long file does not match every query."""
    names = _IDENTIFIER.findall(code[:_MOST_BYTES].decode(errors="replace"))
    return [term for term, _ in Counter(words.terms(" ".join(names))).most_common(_MOST_TERMS)]
