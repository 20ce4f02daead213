"""What a quote shows of a file. Its spacing does not matter."""

import re

from learnd_proto.framing import restored

# Without spaces. A quote under the second length must have two words, and occur only once.
_SHORTEST, _TELLING = 6, 12


def is_in(quote: str, data: bytes) -> bool:
    code = _squeezed(data)
    return any("".join(text.split()) in code for text in (quote, restored(quote)))


def is_telling(quote: str, data: bytes) -> bool:
    """Whether it is more than anyone could guess to be in any file."""
    text, code, words = "".join(quote.split()), _squeezed(data), len(re.findall(r"\w+", quote))
    if len(text) >= _TELLING:
        return words > 0
    return text == code or (len(text) >= _SHORTEST and words > 1 and code.count(text) == 1)


def _squeezed(code: bytes) -> str:
    return "".join(code.decode("utf-8-sig", "replace").split())
