"""Finds where a missing file or symbol has gone, through git and the outlines of files.

A move is only ever a likely one. Whoever follows it is first shown the diff from the recorded code
to the code at the new place.
"""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from learnd_daemon.changes import texts
from learnd_daemon.evidence import files, git, recorded
from learnd_daemon.model import paths
from learnd_daemon.model.events import Source
from learnd_daemon.model.readings import Reading
from learnd_daemon.model.symbols import Symbol
from learnd_daemon.symbols import SymbolParser
from learnd_daemon.workspaces.checkout import Checkout

# The share of lines that git asks of a renamed file.
_ALIKE_FILES = 0.5
# Symbols are compared word by word, and unrelated code has many keywords in common.
_ALIKE_SYMBOLS = 0.75
_ALIKE_NAMESAKES = 0.5
_MOST_NEW_FILES = 200
_MOST_FILES_PARSED = 12
_MOST_RENAMES = 10
_MOST_NAMES_TRIED = 4
# Code is moved between files with these suffixes.
_AKIN = (
    (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"),
    (".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp"),
)
_WORD = re.compile(r"\w+")


class Move(NamedTuple):
    """Where a source is today. `symbol` is empty for a whole file."""

    path: str
    symbol: str = ""


def is_gone(source: Source, reading: Reading) -> bool:
    """Whether the cited file or symbol is no longer where it was."""
    return reading.problem == files.MISSING or reading.is_symbol_gone(source)


class Moves:
    """Looks for moves in one checkout. It remembers what git said, so make one for each request."""

    def __init__(self, checkout: Checkout, parser: SymbolParser) -> None:
        self._checkout = checkout
        self._root = checkout.entry.root
        self._parser = parser
        self._listings: dict[tuple[str, ...], list[str]] = {}
        self._files: dict[tuple[str, str], tuple[bytes | None, str]] = {}
        """For each recorded file, its text if git has it, and its path today if it has one."""
        self._found: dict[tuple[str, str, str], Move | None] = {}

    async def of_all(self, sources: Sequence[Source]) -> list[Move | None]:
        """For one set of evidence, in which the search of a missing file goes with its code."""
        moves = [await self.of(source) for source in sources]
        new_paths = {
            source.path: Move(move.path)
            for source, move in zip(sources, moves, strict=True)
            if move and self._checkout.judge.reading(source.path).problem
        }
        return [
            new_paths.get(source.path) if source.search else move
            for source, move in zip(sources, moves, strict=True)
        ]

    async def of(self, source: Source) -> Move | None:
        """None if the source is not gone, or if nothing here looks like it."""
        if source.search or not is_gone(source, self._checkout.judge.reading(source.path)):
            return None
        key = (source.path, source.symbol, source.fingerprint)
        if key not in self._found:
            self._found[key] = await self._find(source)
        return self._found[key]

    async def _find(self, source: Source) -> Move | None:
        if (key := (source.path, source.fingerprint)) not in self._files:
            old = (await recorded.texts(self._root, [source])).get(source.fingerprint)
            missing = await texts.today(self._root, source.path) is None
            self._files[key] = old, await self._new_path(source, old) if missing else source.path
        old, path = self._files[key]
        if not source.symbol:
            return Move(path) if path else None
        if path and (name := await self._name_in(path, source, old)):
            return Move(path, name)
        return await self._in_another_file(source, old)

    async def _new_path(self, source: Source, old: bytes | None) -> str:
        if renamed := await self._committed_rename(source.path):
            return renamed
        name = os.path.basename(source.path)
        staged = [record.partition("\t") for record in await self._git("ls-files", "-sz")]
        blobs = {path: entry.split()[1] for entry, _, path in staged if path != source.path}
        added = await self._git(
            "diff-index", "--cached", "-z", "--name-only", "--diff-filter=A", "HEAD", "--"
        )
        new = [*added, *await self._git("ls-files", "-oz", "--exclude-standard")]
        namesakes = {path for path in (*new, *blobs) if os.path.basename(path) == name}
        copies = [path for path, blob in blobs.items() if blob in (source.blob, source.crlf_blob)]
        likely = list(dict.fromkeys([*sorted(namesakes), *copies, *new]))[:_MOST_NEW_FILES]
        older = await self._blobs_when_recorded(source, likely)
        best, best_score = "", _ALIKE_FILES
        for path in likely:
            if older[path] or (data := await self._read(path)) is None:
                continue
            if files.fingerprint(data) == source.fingerprint:
                return path
            if old is not None:
                score = texts.likeness(texts.lines(old), texts.lines(data))
            else:
                score = float(namesakes == {path})
            if score > best_score:
                best, best_score = path, score
        return best

    async def _committed_rename(self, path: str) -> str:
        options = ("-r", "-M", "-z", "--name-status", "--no-commit-id", "--diff-filter=R")
        for _ in range(_MOST_RENAMES if self._checkout.entry.object_format else 0):
            commit = await git.line(self._root, "rev-list", "-1", "HEAD", "--", f":(literal){path}")
            fields = await self._git("diff-tree", *options, commit) if commit else []
            path = dict(zip(fields[1::3], fields[2::3], strict=True)).get(path, "")
            if not path or await self._read(path) is not None:
                return path
        return ""

    async def _name_in(self, path: str, source: Source, old: bytes | None) -> str:
        """The symbol's name in the file that it was in, which is now at `path`."""
        text = files.with_lf(await self._read(path) or b"")
        outline = await self._parser.outline(path, text, owner=self._root)
        if source.symbol in outline:
            return source.symbol
        if old is None:
            return await self._only_renamed(path, text, outline, source)
        before = await self._parser.outline(source.path, old, owner=self._root)
        # A look-alike that was there already, such as an async twin, is not the one that left.
        new = {name: span for name, span in outline.items() if name not in before}
        return (await self._most_alike(source, old, text, new))[1]

    async def _only_renamed(
        self, path: str, text: bytes, outline: dict[str, tuple[int, int]], source: Source
    ) -> str:
        """Without the old text: the symbol that has the recorded hash once its name is put back."""
        last = _last(source.symbol)
        if len(namesakes := [name for name in outline if _last(name) == last]) == 1:
            return namesakes[0]
        first_line = source.lines[0] if source.lines else 1
        nearest = sorted(outline, key=lambda name: abs(outline[name][0] - first_line))
        for name in nearest[:_MOST_NAMES_TRIED]:
            spelled = rb"\b%b\b" % re.escape(_last(name).encode())
            restored = last.encode().join(re.split(spelled, text))
            if await self._is_unchanged(path, restored, source):
                return name
        return ""

    async def _in_another_file(self, source: Source, old: bytes | None) -> Move | None:
        """A symbol that was moved out of its file is looked for under its own last name."""
        last, suffix = _last(source.symbol), os.path.splitext(source.path)[1]
        kinds = [f"*{each}" for each in next((k for k in _AKIN if suffix in k), (suffix,))]
        naming = await self._git("grep", "-lzwFI", "--untracked", "-e", last, "--", *kinds)
        naming = sorted(naming, key=lambda path: -len(os.path.commonpath([path, source.path])))
        best, best_score = None, 0.0
        likely = [path for path in naming if path != source.path][:_MOST_FILES_PARSED]
        for path, blob in (await self._blobs_when_recorded(source, likely)).items():
            text = files.with_lf(await self._read(path) or b"")
            outline = await self._parser.outline(path, text, owner=self._root)
            namesakes = {name: span for name, span in outline.items() if _last(name) == last}
            if namesakes and blob:
                then = files.with_lf((await git.blobs(self._root, [blob])).get(blob, b""))
                before = await self._parser.outline(path, then, owner=self._root)
                namesakes = {name: span for name, span in namesakes.items() if name not in before}
            if old is not None:
                score, name = await self._most_alike(source, old, text, namesakes)
            else:
                name = source.symbol
                score = float(name in namesakes and await self._is_unchanged(path, text, source))
            if score > best_score:
                best, best_score = Move(path, name), score
        return best

    async def _most_alike(
        self, source: Source, old: bytes, text: bytes, candidates: dict[str, tuple[int, int]]
    ) -> tuple[float, str]:
        """The candidate in `text` that is most like the symbol in `old`, if any is enough so."""
        before = await self._parser.outline(source.path, old, owner=self._root)
        if source.symbol not in before:
            return 0.0, ""
        words, best = _words(old, before[source.symbol], source.symbol), (0.0, "")
        for name, span in candidates.items():
            score = texts.likeness(words, _words(text, span, name))
            is_namesake = _last(name) == _last(source.symbol)
            if score >= (_ALIKE_NAMESAKES if is_namesake else _ALIKE_SYMBOLS):
                best = max(best, (score, name))
        return best

    async def _blobs_when_recorded(self, source: Source, wanted: list[str]) -> dict[str, str]:
        """Each file's blob in the commit that `source` was recorded on, or "" if it had none.

        What was there already is a look-alike, and not what the source became.
        """
        findings = self._checkout.ledger.by_path.get(source.path, ())
        commits = (e.commit for f in findings for e in f.evidence if source in e.sources)
        commit = next(filter(None, commits), "") if self._checkout.entry.object_format else ""
        plain = [path for path in wanted if commit and not paths.forbidden(path)]
        ids = await git.object_ids(self._root, [f"{commit}:{path}" for path in plain], "blob")
        return dict.fromkeys(wanted, "") | dict(zip(plain, ids, strict=True))

    async def _is_unchanged(self, path: str, text: bytes, source: Source) -> bool:
        """Whether `text` has the symbol's own code as it was recorded."""
        answers = await self._parser.resolve(path, text, [source.symbol], owner=self._root)
        found = answers[source.symbol]
        return isinstance(found, Symbol) and found.parts[0].tag == source.tags[:4]

    async def _read(self, path: str) -> bytes | None:
        return None if paths.forbidden(path) else await texts.today(self._root, path)

    async def _git(self, *args: str) -> list[str]:
        if args not in self._listings:
            in_git = self._checkout.entry.object_format
            self._listings[args] = await git.records(self._root, *args) if in_git else []
        return self._listings[args]


def _words(data: bytes, span: tuple[int, int], name: str) -> list[str]:
    """Those of a symbol's code, in which its own name does not count."""
    code = files.lines_of(data, span).decode(errors="replace")
    return ["name" if word == _last(name) else word for word in _WORD.findall(code)]


def _last(name: str) -> str:
    return name.rpartition(".")[2]
