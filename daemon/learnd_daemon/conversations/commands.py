"""What the text of a shell command, a patch or an output suggests: files, and edits to them.

These are only leads. Each is checked against the file, so a false one counts for nothing, and a
missed one costs the agent another read. That is why no shell grammar is needed.
"""

import os
import re
from collections.abc import Iterator
from itertools import pairwise

from learnd_daemon.model.seen import Replacement

# This runs on the serving loop.
_MOST_CHARS = 20_000
_MOST_FILES_FOUND = 20
_MOST_REPLACEMENTS = 40

_WORD = re.compile(r"""(?:[^\s;&|()<>`'"=\\]|\\ )+""")
_STRING = re.compile(r"""(?<!\\)('{3}|"{3}|'|")((?:\\.|[^\\])*?)\1""", re.DOTALL)
_FOLDER = re.compile(r"""\b(?:cd|pushd|git -C) +(?:'([^']+)'|"([^"]+)"|([^\s;&|)]+))""")
_BRACES = re.compile(r"([^{}]*)\{([^{}]*,[^{}]*)\}([^{}]*)")
_PATCHED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)", re.MULTILINE)
# As grep, the clients' search tools and a diff name the file of the lines that follow.
_FOUND_IN = re.compile(r"^(?:([^:\s][^:\n]*):\d+:|(?:File: |\+\+\+ b/)(.+)|(/.+):$)", re.MULTILINE)
_HUNK = re.compile(r"(?:^(?:[-+ ].*)?\n)+", re.MULTILINE)
_SUBSTITUTION = re.compile(r"([\d/$]?)s([/|#])((?:\\.|[^\\\n])+?)\2((?:\\.|[^\\\n])*?)\2")
_ESCAPES = {"n": "\n", "t": "\t"}


def named_in(command: str) -> list[str]:
    """Whatever in it could be a file, the likeliest first."""
    command = command[:_MOST_CHARS]
    words = [word.replace("\\ ", " ") for word in _WORD.findall(command)]
    words += (text for _, text in _STRING.findall(command) if "\n" not in text)
    names = dict.fromkeys(name for word in words for name in _unbraced(word) if name[:1] != "-")
    return sorted(names, key=lambda name: "." not in name)


def folders(command: str) -> list[str]:
    """Where its files may be. Claude Code reports the folder in which it ended, not began."""
    found = [""]
    for spellings in _FOLDER.findall(command[:_MOST_CHARS])[:3]:
        folder = expand_home("".join(spellings))
        found += folder, os.path.join(found[-1], folder)
    return list(dict.fromkeys(found))


def found_in(output: str) -> list[str]:
    """The first files that a search or a diff shows lines of."""
    paths = dict.fromkeys("".join(groups).strip() for groups in _FOUND_IN.findall(output))
    return list(paths)[:_MOST_FILES_FOUND]


def patched(text: str) -> list[str]:
    return [path.strip() for path in _PATCHED.findall(text)]


def hunks(text: str) -> list[Replacement]:
    """Those of a patch in the form that Codex writes, if `text` is one."""
    found = [hunk.splitlines() for hunk in _HUNK.findall(text + "\n")] if patched(text) else []
    return [Replacement(_side(rows, "+"), _side(rows, "-")) for rows in found if any(rows)]


def replacements(command: str) -> list[Replacement]:
    """Each `s/old/new/`, and each two strings in a row, as a script gives them to `replace`."""
    command = command[:_MOST_CHARS]
    found = [
        Replacement(_unescaped(old), _unescaped(new), everywhere=not address)
        for address, _, old, new in _SUBSTITUTION.findall(command)
    ]
    strings = [_unescaped(text) for _, text in _STRING.findall(command)]
    found += (Replacement(old, new) for old, new in pairwise(strings) if old)
    return found[:_MOST_REPLACEMENTS]


def expand_home(path: str) -> str:
    """Not `~name`, whose look-up can wait on the network."""
    return os.path.expanduser(path) if path.partition("/")[0] == "~" else path


def _unbraced(word: str) -> Iterator[str]:
    """`src/{a,b}.py` stands for both, beside a file of that very name."""
    yield expand_home(word)
    if braces := _BRACES.fullmatch(word):
        head, choices, tail = braces.groups()
        yield from (head + choice + tail for choice in choices.split(","))


def _side(rows: list[str], other_mark: str) -> str:
    return "\n".join(row[1:] for row in rows if not row.startswith(other_mark))


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), text)
