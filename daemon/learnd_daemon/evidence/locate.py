"""Turns a path as someone typed it into the one path in the checkout that it means."""

import contextlib
import os
import posixpath
import re
import unicodedata
from typing import NamedTuple

from learnd_daemon.evidence import roots
from learnd_daemon.model import limits, paths
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.text import quoted

# A path, then perhaps a symbol, then perhaps lines, or a line and its column.
_NARROWED = re.compile(
    r"(.+?)(?:::?(?!L?\d)([^/\\]+?|(?<=::)[^\\]+?))?"  # After `::`, a route may have slashes.
    r"(?:(?::L?|#L)(\d{1,9})(?:\s*[-–,]\s*L?(\d{1,9})|:\d+)?)?",
    re.S,
)


class Place(NamedTuple):
    """The folder that a call was made from, against which its paths are read."""

    root: str
    folder: str
    """Relative to `root`."""

    def path(self, typed: str) -> str:
        """The path from the root, which need not exist; "" for the root itself."""
        limits.at_most(len(typed), 4 * limits.PATH_CHARS, "characters in a path")
        if "\0" in typed:
            raise Refusal(Code.INVALID_ARGUMENT, f"{quoted(typed)} holds a NUL. Give a plain path.")
        text = typed.replace("\\", "/")
        spellings = (text, *(unicodedata.normalize(form, text.strip()) for form in ("NFC", "NFD")))
        for spelling in dict.fromkeys(spellings):
            found = [path for path in self._meanings(spelling) if self._exists(path)]
            if len(found) > 1 and spelling.split("/")[0] not in (".", "..") and all(found):
                raise Refusal(
                    Code.INVALID_ARGUMENT,
                    f"{quoted(typed)} could mean {quoted('/' + found[0])} or "
                    f"{quoted('/' + found[1])} in the checkout. Start it with ./ or /.",
                )
            if found:
                return in_case_on_disk(self.root, found[0])
        meanings = self._meanings(text.strip())
        elsewhere = os.path.expanduser(text)
        if not meanings or (elsewhere.startswith("/") and self._is_outside(elsewhere)):
            raise Refusal(Code.SOURCE_FORBIDDEN, self._why_outside(typed, elsewhere))
        # A deleted file still has a meaning: the one whose folder is there.
        return next((path for path in meanings if self._exists(paths.folder(path))), meanings[0])

    def scope(self, typed: str) -> str:
        scope = "/" + self.path(typed)
        if not paths.is_scope(scope):
            raise Refusal(Code.INVALID_ARGUMENT, f"{quoted(typed)} is not a scope. Name a folder.")
        return scope

    def narrowed(self, typed: str) -> tuple[str, str, tuple[int, int] | None]:
        """Split `path::symbol` or `path:10-40`, unless a file has that very name."""
        marked = (":" in typed or "#" in typed) and len(typed) < 2 * limits.PATH_CHARS
        match = _NARROWED.fullmatch(typed.strip()) if marked else None
        if match is None or self._exists(self.path(typed)):
            return typed, "", None
        path, symbol, first, last = match.groups()
        return path, symbol or "", (int(first), int(last or first)) if first else None

    def _why_outside(self, typed: str, path: str) -> str:
        real = os.path.realpath(os.path.join(self.root, self.folder, path))
        if other := roots.root_of(real):
            # Not "name a file in this one": its copy of the file is not the code that was read.
            return (
                f"{quoted(typed)} is in another checkout. Give {quoted(other, 400)} as cwd, with "
                "files of that checkout only."
            )
        return f"{quoted(typed)} is outside the checkout {quoted(self.root)}. Name a file in it."

    def _meanings(self, text: str) -> list[str]:
        if text.startswith("~/"):
            text = os.path.expanduser(text)
        if text.startswith("/"):
            options = [self._from_root(text), text.lstrip("/")]
        else:
            options = [posixpath.join(self.folder, text), text]
        normal = dict.fromkeys(posixpath.normpath(option) for option in options)
        return ["" if path == "." else path for path in normal if path.split("/")[0] != ".."]

    def _from_root(self, path: str) -> str:
        direct = os.path.relpath(path, self.root)
        if not direct.startswith(".."):
            return direct
        # The caller may know the checkout by way of a link, as /tmp is on macOS.
        folder, name = (path, "") if os.path.isdir(path) else os.path.split(path)
        real = "/" + in_case_on_disk("", os.path.realpath(folder)[1:])
        return os.path.relpath(os.path.join(real, name), self.root)

    def _is_outside(self, path: str) -> bool:
        return self._from_root(path).startswith("..") and os.path.lexists(path)

    def _exists(self, path: str) -> bool:
        return os.path.lexists(f"{self.root}/{path}")


def absolute(typed: str) -> str:
    """`typed` as an absolute path, or "" if it cannot be one. `/src` may still be from a root."""
    path = typed.strip()
    if not path.startswith(("/", "~/")) or "\0" in path or len(path) > 4 * limits.PATH_CHARS:
        return ""
    return os.path.expanduser(path)


def in_case_on_disk(folder: str, path: str) -> str:
    """The existing `path` under `folder`, with each name in the letter case that it has on disk.

    macOS finds `Cart.py` by `cart.py`, which a teammate on Linux would not.
    """
    names: list[str] = []
    for name in path.split("/"):
        parent = "/".join([folder, *names]) + "/"
        if name != name.swapcase() and os.path.lexists(parent + name.swapcase()):
            with contextlib.suppress(OSError):
                same = [each for each in os.listdir(parent) if each.casefold() == name.casefold()]
                name = same[0] if same and name not in same else name
        names.append(name)
    return "/".join(names)
