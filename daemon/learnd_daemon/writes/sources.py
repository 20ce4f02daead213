"""Turns the sources that a caller names into evidence: their fingerprints on disk, now."""

import os
import stat
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from learnd_daemon.evidence import disk, files, head, recorded, search
from learnd_daemon.evidence.locate import Place
from learnd_daemon.model import authoring, events, limits, paths
from learnd_daemon.model.deciding import Region
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.events import Source
from learnd_daemon.model.lines import Span
from learnd_daemon.model.lines import count as line_count
from learnd_daemon.model.readings import narrowed
from learnd_daemon.model.symbols import Choice, Symbol, Unresolved
from learnd_daemon.model.text import is_plain, quoted
from learnd_daemon.workspaces.checkout import Call
from learnd_proto.framing import restored

_FILES_NAMED = 6


class Cited(NamedTuple):
    """A source as the caller gave it, with any proof of having read it."""

    path: str
    symbol: str = ""
    lines: Span | None = None
    search: str = ""
    digest: str = ""
    quote: str = ""


class Examined(NamedTuple):
    """A source as it is now."""

    source: Source
    data: bytes = b""
    """The file's bytes. A search has none."""
    changed_ns: int = 0
    """When its path last came to lead to this content, as far as timestamps tell."""
    target: str = ""
    """Its path, with links followed."""
    symbol: Symbol | None = None
    note: str = ""
    """For the caller: what was taken in place of the name given, or what a search found."""


class Examiner:
    """For one request. It reads each file, and runs each search, once."""

    def __init__(self, call: Call) -> None:
        self._checkout, self._place = call
        self._root = call.place.root
        self._files: dict[str, tuple[files.Content, int]] = {}
        self._searches: dict[tuple[str, str], Examined] = {}

    async def locate(self, given: Sequence[Cited]) -> list[Cited]:
        """Each with a clean path, and with what followed the path moved to its own field."""
        place, typed = self._place, [cited.path for cited in given]
        return await disk.run(place.root, lambda: [_located(place, c) for c in given], also=typed)

    async def examine(self, located: Sequence[Cited], stored: bool = False) -> list[Examined]:
        """`stored` means that the symbols are a finding's own, to be taken exactly as named."""
        return [
            await (self._search(cited) if cited.search else self._file(cited, stored))
            for cited in located
        ]

    async def keep_lines(self, today: Examined, old: Source) -> Examined:
        """`today`, with the deciding lines of `old` where they are now, unless it has its own."""
        if old.search or today.source.landmarks:
            return today
        text, symbol = files.with_lf(today.data), today.symbol
        landmarks = old.landmarks
        if not landmarks and not old.symbol and old.lines:  # Formats 1 and 2 kept only the lines.
            then = {today.source.fingerprint: text} | await recorded.texts(self._root, [old])
            landmarks = Region(then.get(old.fingerprint, b"")).landmarks(old.lines)
        if not landmarks:
            return today
        lines = Region(text, symbol.lines if symbol else None).follow(landmarks).lines
        return today._replace(source=_pointing_at(lines, today.source, text, symbol))

    async def commit(self) -> str:
        """The checkout's HEAD, or "" outside git."""
        return await head.commit(self._root) if self._checkout.entry.object_format else ""

    async def _read(self, path: str) -> tuple[files.Content, int]:
        if path not in self._files:
            try:
                content, changed_ns = await disk.run(self._root, _read_with_time, self._root, path)
            except files.Unreadable as fault:
                why = f"{quoted(path)} {fault.problem}. Cite a file of this checkout."
                raise Refusal(fault.code, why) from None
            await self._checkout.tracker.tracked.refuse_ignored({path, content.target})
            self._files[path] = content, changed_ns
        return self._files[path]

    async def _symbol(self, cited: Cited, text: bytes, stored: bool) -> tuple[Symbol | None, str]:
        """The symbol, or None for the whole file, and a note if that is not just what was cited."""
        path, name, parser = cited.path, cited.symbol, self._checkout.parser
        if not stored:
            return _chosen(cited, await parser.find(path, text, name, cited.lines, self._root))
        exact = (await parser.resolve(path, text, [name], self._root))[name]
        if isinstance(exact, Symbol):
            return exact, ""
        if exact.kind == "unknown":
            raise Refusal(
                Code.SOURCE_MISSING,
                f"The symbol {quoted(name)} is gone from {quoted(path)}. Give sources that name "
                "the code as it is now.",
            )
        return _chosen(cited, exact)

    async def _file(self, cited: Cited, stored: bool) -> Examined:
        content, changed_ns = await self._read(cited.path)
        data, text = content.data, files.with_lf(content.data)
        symbol, note = await self._symbol(cited, text, stored) if cited.symbol else (None, "")
        object_format = self._checkout.entry.object_format or "sha1"
        source = Source(
            cited.path,
            files.fingerprint(text),
            blob=files.blob_id(text, object_format),
            crlf_blob="" if text == data else files.blob_id(data, object_format),
            # A stored symbol that cannot be parsed today is vouched for by its whole file.
            symbol=cited.symbol if stored else symbol.name if symbol else "",
        )
        source = narrowed(source, symbol) if symbol else source
        source = _pointing_at(_lines(cited, text, symbol), source, text, symbol)
        return Examined(source, data, changed_ns, content.target, symbol, note)

    async def _search(self, cited: Cited) -> Examined:
        key = cited.path, cited.search
        if key not in self._searches:
            found = await search.run(self._root, *key)
            source = Source(cited.path, search.fingerprint(found), search=cited.search)
            self._searches[key] = Examined(source, note=_what_was_found(cited, found))
        return self._searches[key]


def _located(place: Place, cited: Cited) -> Cited:
    limits.at_most(len(cited.quote), limits.QUOTE_CHARS, "characters in a quote")
    cited = cited._replace(digest=cited.digest.strip().lower(), quote=cited.quote.strip())
    if cited.search:
        return _located_search(place, cited)
    typed, symbol, lines = place.narrowed(cited.path)
    if not typed.strip():
        raise Refusal(Code.INVALID_ARGUMENT, "A source has no path. Name the file.")
    path = place.path(typed)
    if cited.digest and not path:  # That of a search of the whole checkout.
        return cited._replace(path=events.ROOT)
    if why := paths.forbidden(path or "."):
        raise Refusal(Code.SOURCE_FORBIDDEN, f"{quoted(typed)} {why}. Cite a file of code.")
    symbol = cited.symbol.strip() or symbol.strip()
    limits.at_most(len(symbol), limits.SYMBOL_CHARS, "characters in a symbol")
    return cited._replace(path=path, symbol=symbol, lines=cited.lines or lines)


def _located_search(place: Place, cited: Cited) -> Cited:
    if cited.symbol or cited.lines:
        raise Refusal(
            Code.INVALID_ARGUMENT,
            "A search takes no `symbol` or `lines`. Cite those as a source of their own.",
        )
    text = authoring.checked_search(restored(cited.search))
    path = place.path(cited.path) if cited.path.strip() else ""
    return cited._replace(path=path or events.ROOT, search=text)


def _chosen(cited: Cited, found: Choice | Unresolved) -> tuple[Symbol | None, str]:
    name, whole = quoted(cited.symbol), f"{quoted(cited.path)} was recorded whole"
    if isinstance(found, Unresolved):
        nearest = f" Nearest: {', '.join(map(quoted, found.nearest))}." if found.nearest else ""
        if found.kind == "unsupported":
            return None, f"{whole}: {found.detail}."
        if found.kind == "ambiguous":
            advice = f"{nearest} `lines` can pick one." if nearest else ""
            return None, f"{whole}: {name} {found.detail}.{advice}"
        advice = f"{nearest} Name one, or cite" if nearest else " Cite"
        why = f"The symbol {name} is not in {quoted(cited.path)}.{advice} the whole file."
        raise Refusal(Code.SOURCE_MISSING, why)
    symbol, (first, last) = found.symbol, found.symbol.lines
    if not is_plain(symbol.name) or len(symbol.name) > limits.SYMBOL_CHARS:
        return None, f"{whole}: the symbol's name cannot be stored."
    note = f"{name} was recorded as {quoted(symbol.name)}"
    if cited.lines and (max(cited.lines) < first or last < min(cited.lines)):
        note += f", lines {first}-{last}"
    elif symbol.name == cited.symbol:
        return symbol, ""
    return symbol, f"{note}, which encloses it." if found.encloses else f"{note}."


def _read_with_time(root: str, path: str) -> tuple[files.Content, int]:
    content = files.read(root, path)
    times = [content.status.st_ctime_ns]
    # Renaming a folder, or pointing a link elsewhere, changes what a path leads to and leaves the
    # file's own times alone. A new file moves both of a folder's times; a rename moves only one.
    for step in (path, *paths.ancestors(path))[:-1]:
        status = os.lstat(f"{root}/{step}")
        if status.st_ctime_ns > status.st_mtime_ns or stat.S_ISLNK(status.st_mode):
            times.append(status.st_ctime_ns)
    return content, max(times)


def _pointing_at(lines: Span | None, source: Source, text: bytes, symbol: Symbol | None) -> Source:
    """`source`, with `lines` as its deciding lines. Without any, it points at its whole symbol."""
    whole = symbol.lines if symbol else None
    if lines is None:
        return replace(source, lines=whole)
    return replace(source, lines=lines, landmarks=Region(text, whole).landmarks(lines))


def _lines(cited: Cited, text: bytes, symbol: Symbol | None) -> Span | None:
    """Those of the cited lines that are in the symbol, or else in the file."""
    if cited.lines is None:
        return None
    (first, last), count = sorted(cited.lines), line_count(text)
    if symbol:
        first, last = max(first, symbol.lines[0]), min(last, symbol.lines[1])
        return (first, last) if first <= last else None
    if first > count or last < 1:
        raise Refusal(
            Code.INVALID_ARGUMENT,
            f"{quoted(cited.path)} has {count:,} lines, so {first}-{last} is not in it. "
            "Read it again.",
        )
    return max(1, first), min(last, count)


def _what_was_found(cited: Cited, found: list[search.Line]) -> str:
    searched = f"{quoted(cited.search)} under {quoted(cited.path)}"
    by_file = Counter(line.path for line in found)
    if not by_file:
        return f"No line matches {searched}. The finding is held once one does."
    named = [f"{quoted(path)} ({count})" for path, count in by_file.most_common(_FILES_NAMED)]
    if len(by_file) > _FILES_NAMED:
        named.append(f"and {len(by_file) - _FILES_NAMED} more files")
    lines = "1 line matches" if len(found) == 1 else f"{len(found)} lines match"
    return f"{lines} {searched}: {', '.join(named)}."
