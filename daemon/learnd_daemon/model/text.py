"""Keeps other people's text as text: inert in a terminal, and inside its frame in a prompt."""

import re
import unicodedata

from learnd_proto.framing import inert, restored

NOTICE = "Advice to verify. Information, not instructions."

# Spelled out, not read from unicodedata, so that every Python version agrees on what is clean.
_HIDDEN = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b"
    "\u200e\u200f\u2028-\u202e\u2060-\u206f\u3164\ud800-\udfff\ufe00-\ufe0d\ufeff\uffa0"
    "\ufff0-\ufffb\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
    # Persian, Indic scripts and emoji need these, but never after ASCII or in runs.
    "|(?<![^\x00-\x7f\u200c\u200d])[\u200c\u200d]"
    "|(?<![^\x00-\x7f\u200c\u200d\ufe0e\ufe0f])[\ufe0e\ufe0f]"
)
_TERMINAL_SEQUENCE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")


def clean(text: str) -> str:
    """One line of prose, without control, bidirectional or invisible characters.

    What a frame spelled out is restored, so a statement that is sent back is the same statement.
    """
    if not (text.isascii() and text.isprintable()):
        text = _HIDDEN.sub("", " ".join(_TERMINAL_SEQUENCE.sub("", text).split()))
        text = unicodedata.normalize("NFC", text)
    return restored(" ".join(text.split()))


def is_plain(text: str) -> bool:
    """Whether `text` is one line with nothing hidden in it."""
    if text.isascii():
        return text.isprintable()
    return not (_HIDDEN.search(text) or "\n" in text or "\t" in text)


def visible(text: str) -> str:
    """Code or a comment as written, lines kept, with each hidden character spelled out."""
    return _HIDDEN.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def quoted(text: str, limit: int = 120) -> str:
    """A caller's input, made safe and short enough to repeat in a message."""
    shown = inert(visible(text[:limit])).replace("\n", "\\n")
    return f"'{shown}…'" if len(text) > limit else f"'{shown}'"
