"""Turns a path as someone typed it into the one path in the checkout that it means."""

import contextlib
import os
import posixpath
import re
import unicodedata
from typing import NamedTuple

from learnd_daemon.evidence import files
from learnd_daemon.model import limits, paths
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.text import quoted

# A path, then perhaps a symbol, then perhaps lines, or a line and its column.
_NARROWED = re.compile(
    r"(.+?)(?:::?(?!L?\d)([^/\\]+?))?(?:(?::L?|#L)(\d{1,9})(?:\s*[-–,]\s*L?(\d{1,9})|:\d+)?)?", re.S
)


class Place(NamedTuple):
    """Where a call was made from."""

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
                return found[0]
        meanings = self._meanings(text.strip())
        elsewhere = os.path.expanduser(text)
        if not meanings or (elsewhere.startswith("/") and self._is_outside(elsewhere)):
            raise Refusal(
                Code.SOURCE_FORBIDDEN,
                f"{quoted(typed)} is outside the checkout {quoted(self.root)}. Name a file in it.",
            )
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

    def worktree_of(self, typed: str) -> str:
        """The linked worktree under the root that this absolute path is in, or ""."""
        inside = typed.startswith(self.root + "/") and paths.is_relative(typed[1:])
        for folder in list(paths.ancestors(typed[len(self.root) + 1 :]))[:-1] if inside else ():
            with contextlib.suppress(files.Unreadable):
                if os.path.isfile(f"{self.root}/{folder}/.git"):
                    # A submodule has such a file too, which points elsewhere.
                    pointer = files.read(self.root, f"{folder}/.git").data
                    return (
                        f"{self.root}/{folder}"
                        if pointer.split(b"/")[-2:-1] == [b"worktrees"]
                        else ""
                    )
        return ""

    def _meanings(self, text: str) -> list[str]:
        if text.startswith("~/"):
            text = os.path.expanduser(text)
        if text.startswith("/"):
            options = [self._from_root(text), text.lstrip("/")]
        else:
            options = [posixpath.join(self.folder, text), text]
        normal = dict.fromkeys(posixpath.normpath(option) for option in options)
        return ["" if path == "." else path for path in normal if path.split("/")[0] != ".."]

    def _from_root(self, absolute: str) -> str:
        direct = os.path.relpath(absolute, self.root)
        if not direct.startswith(".."):
            return direct
        # The caller may know the checkout by way of a link, as /tmp is on macOS.
        folder, name = os.path.split(absolute)
        real = absolute if os.path.isdir(absolute) else folder
        return os.path.relpath(
            os.path.join(os.path.realpath(real), "" if real == absolute else name), self.root
        )

    def _is_outside(self, absolute: str) -> bool:
        return self._from_root(absolute).startswith("..") and os.path.lexists(absolute)

    def _exists(self, path: str) -> bool:
        return os.path.lexists(f"{self.root}/{path}")
