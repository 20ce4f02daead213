"""Finds where a missing file or symbol has gone, through git and the outlines of files.

A move is only ever a likely one. Whoever follows it is first shown the diff from the recorded code
to the code at the new place.
"""

import os
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from learnd_daemon.changes.remembering import remembered
from learnd_daemon.changes.review.comparison import read_today
from learnd_daemon.evidence import files, git, recorded
from learnd_daemon.model import paths
from learnd_daemon.model.events import Source
from learnd_daemon.model.lines import Span, split
from learnd_daemon.model.readings import Reading
from learnd_daemon.workspaces.checkout import Checkout

# The share of lines that git asks of a renamed file.
_ALIKE_FILES = 0.5
# Symbols are compared word by word, and unrelated code has many keywords in common.
_ALIKE_SYMBOLS = 0.75
_ALIKE_NAMESAKES = 0.5
_MOST_NEW_FILES = 200
_MOST_FILES_PARSED = 12
# Code is moved between files with these suffixes.
_AKIN = (
    (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"),
    (".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp"),
)
_WORD = re.compile(r"\w+")
# A recorded file's text if git has it, and its path today if it has one.
_File = tuple[bytes | None, str]


class Move(NamedTuple):
    """Where a source is today. `symbol` is empty for a whole file."""

    path: str
    symbol: str = ""


def is_gone(source: Source, reading: Reading) -> bool:
    """Whether the cited file or symbol is no longer where it was."""
    return reading.problem == files.MISSING or reading.is_symbol_gone(source)


class Moves:
    """Looks for moves in one checkout. It remembers what git said, so make one for each request."""

    def __init__(self, checkout: Checkout) -> None:
        self.checkout = checkout
        self._root = checkout.entry.root

    async def of_all(self, sources: Sequence[Source]) -> list[Move | None]:
        """For one set of evidence, in which the search of a missing file goes with its code."""
        moves = [await self.of(source) for source in sources]
        new_paths = {
            source.path: Move(move.path)
            for source, move in zip(sources, moves, strict=True)
            if move and self.checkout.judge.reading(source.path).problem
        }
        return [
            new_paths.get(source.path) if source.search else move
            for source, move in zip(sources, moves, strict=True)
        ]

    async def of(self, source: Source) -> Move | None:
        """None if the source is not gone, or if nothing here looks like it."""
        if source.search or not is_gone(source, self.checkout.judge.reading(source.path)):
            return None
        old, path = await self._file(source.path, source.fingerprint, source.blob, source.crlf_blob)
        before = await self._outline(source.path, old or b"")
        text = await self._read(path) if path else b""
        today = await self._outline(path, text)
        if path and (not source.symbol or source.symbol in today):
            return Move(path, source.symbol)
        if not (old and source.symbol in before):
            return None
        words = _words(old, before[source.symbol], source.symbol)
        # A look-alike that was there already, such as an async twin, is not the one that left.
        new = {Move(path, name): _words(text, today[name], name) for name in today.keys() - before}
        renamed = _most_alike(source, words, new)
        return renamed or _most_alike(source, words, await self._namesakes(source))

    @remembered
    async def _file(self, path: str, fingerprint: str, blob: str, crlf_blob: str) -> _File:
        file = Source(path, fingerprint, blob, crlf_blob)
        old = (await recorded.texts(self._root, [file])).get(fingerprint)
        is_missing = await read_today(self._root, path) is None
        return old, await self._new_path(file, old) if is_missing else path

    async def _new_path(self, source: Source, old: bytes | None) -> str:
        """Among the files that have come since git last had it: by git's word, or by likeness."""
        at_path, base = ("HEAD", "--", f":(literal){source.path}"), "HEAD"
        if self.checkout.entry.object_format and not await self._git("ls-tree", "-z", *at_path):
            removal = await git.line(self._root, "rev-list", "-1", *at_path)
            base = f"{removal}^" if removal else base
        since = ("diff-index", "--cached", "-z", base)
        fields = await self._git(*since, "-M", "--name-status", "--diff-filter=R", "--")
        renamed = dict(zip(fields[1::3], fields[2::3], strict=True)).get(source.path)
        if renamed and await self._read(renamed):
            return renamed
        new = [
            *await self._git(*since, "--name-only", "--diff-filter=A", "--"),
            *await self._git("ls-files", "-oz", "--exclude-standard"),
        ]
        name = os.path.basename(source.path)
        namesakes = [path for path in new if os.path.basename(path) == name]
        best, best_score = "", _ALIKE_FILES
        for path in [*namesakes, *new][:_MOST_NEW_FILES]:
            text = await self._read(path)
            if text and files.fingerprint(text) == source.fingerprint:
                return path
            if old is None:
                score = float(namesakes == [path])
            else:
                score = _likeness(split(old), split(text))
            if score > best_score:
                best, best_score = path, score
        return best

    async def _namesakes(self, source: Source) -> dict[Move, list[str]]:
        """The words of each symbol of the same last name that another file has gained since."""
        last, suffix = _last(source.symbol), os.path.splitext(source.path)[1]
        kinds = [f"*{each}" for each in next((k for k in _AKIN if suffix in k), (suffix,))]
        naming = await self._git("grep", "-lzwFI", "--untracked", "-e", last, "--", *kinds)
        nearest = sorted(naming, key=lambda path: -len(os.path.commonpath([path, source.path])))
        findings = self.checkout.ledger.by_path.get(source.path, ())
        commits = (e.commit for f in findings for e in f.evidence if source in e.sources)
        commit, found = next(filter(None, commits), ""), dict[Move, list[str]]()
        for path in [path for path in nearest if path != source.path][:_MOST_FILES_PARSED]:
            text = await self._read(path)
            outline = await self._outline(path, text)
            if names := {name for name in outline if _last(name) == last}:
                names -= await self._names_at(commit, path) if commit else set()
            found |= {Move(path, name): _words(text, outline[name], name) for name in names}
        return found

    @remembered
    async def _names_at(self, commit: str, path: str) -> set[str]:
        then = await git.git(self._root, "cat-file", "blob", f"{commit}:{path}")
        return set(await self._outline(path, files.with_lf(then or b"")))

    async def _outline(self, path: str, text: bytes) -> dict[str, Span]:
        return await self.checkout.parser.outline(path, text, owner=self._root) if text else {}

    async def _read(self, path: str) -> bytes:
        """With LF line ends. Empty if it cannot or may not be read."""
        data = None if paths.forbidden(path) else await read_today(self._root, path)
        return files.with_lf(data or b"")

    @remembered
    async def _git(self, *args: str) -> list[str]:
        return await git.records(self._root, *args) if self.checkout.entry.object_format else []


def _most_alike(source: Source, words: list[str], candidates: dict[Move, list[str]]) -> Move | None:
    """The candidate whose words are most like the recorded ones, if any is enough like them."""
    alike = []
    for move, theirs in candidates.items():
        is_namesake = _last(move.symbol) == _last(source.symbol)
        score = _likeness(words, theirs)
        if score >= (_ALIKE_NAMESAKES if is_namesake else _ALIKE_SYMBOLS):
            alike.append((score, move))
    return max(alike)[1] if alike else None


def _likeness(one: Sequence[str], other: Sequence[str]) -> float:
    """The share of their pieces that two texts have in common, in any order, from 0 to 1."""
    first, second = (Counter(filter(None, map(str.strip, side))) for side in (one, other))
    return 2 * (first & second).total() / (first.total() + second.total() or 1)


def _words(data: bytes, span: Span, name: str) -> list[str]:
    """Those of a symbol's code, in which its own name does not count."""
    code = files.lines_of(data, span).decode(errors="replace")
    return ["name" if word == _last(name) else word for word in _WORD.findall(code)]


def _last(name: str) -> str:
    return name.rpartition(".")[2]
