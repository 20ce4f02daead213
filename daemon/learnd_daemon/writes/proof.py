"""Checks that a caller has read its sources as they are now.

Taking fingerprints at write time alone would stamp a conclusion from old code with today's. So each
source needs one proof, and the first that applies decides:

1. The caller vouches for the files as they are, or gives the file's digest.
2. A hook saw the conversation read the file. The cited code is then as it was last seen, or not.
3. For a new statement: the file has not been written since the caller began to read.
4. A quote that says something.

Restating a finding whose code has changed asks more, since the change itself must have been seen.
"""

import asyncio
import re
from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from typing import NamedTuple

from learnd_daemon.changes import offers, texts
from learnd_daemon.evidence import files
from learnd_daemon.model import digests as review_digests
from learnd_daemon.model import events, lines, reasons
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.events import Source
from learnd_daemon.model.lines import Row, Span
from learnd_daemon.model.sightings import Seen
from learnd_daemon.model.symbols import Symbol
from learnd_daemon.model.text import quoted
from learnd_daemon.symbols import SymbolParser
from learnd_daemon.workspaces.checkout import Checkout
from learnd_daemon.writes.sources import Cited, Examined
from learnd_proto.framing import restored

_DIGEST = re.compile(r"(?:sha256:)?([0-9a-f]{64})|(?:git:)?([0-9a-f]{7,64})").fullmatch
# File times come from a clock that ticks this coarsely, so they can precede the write.
_CLOCK_TICK_NS = 10_000_000
# Without spaces. A quote under the second length must have two words, and occur only once.
_SHORTEST_QUOTE, _TELLING_QUOTE = 6, 12
_SPANS_NAMED = 3


class Proof(NamedTuple):
    """What a request has, beside digests and quotes, to show that its sources were read."""

    as_is: bool = False
    read_since_ns: int = 0
    seen: Callable[[str], Seen | None] = lambda path: None
    """What the caller's conversation last saw of a file, where hooks tell."""
    text: Callable[[str], bytes | None] = lambda fingerprint: None
    """The version of a file with this fingerprint, if a hook saw it lately."""


class _Lack(Enum):
    """Why a source is not proved: the refusal's code, and its message about the sources."""

    OLD_DIGEST = (
        Code.SOURCE_CHANGED,
        "The digest is no longer that of {}. Read it again, and check that the finding is true.",
    )
    OTHERS_DIGEST = (
        Code.SOURCE_CHANGED,
        "The digest of {} came with other findings' changes. Recheck this one to see its own.",
    )
    WRONG_QUOTE = (
        Code.SOURCE_CHANGED,
        "The quote is not in {}. Read it again, and quote the code as it is now.",
    )
    NOT_UTF8 = (
        Code.INVALID_ARGUMENT,
        "{} is not UTF-8, so the quote cannot be compared with it. Give its `digest`, as "
        "sha256sum prints it, in place of the quote.",
    )
    CHANGED_SINCE_READ = (
        Code.SOURCE_CHANGED,
        "{} changed after this conversation read it. Read it again with your read tool, `cat` or "
        "`sed -n`, check that the finding is still true, and repeat this call. Its `digest` from a "
        "recheck will do too, and no quote will.",
    )
    OTHER_COPY = (
        Code.SOURCE_CHANGED,
        "This conversation read {} in another checkout, where it differs. Give that checkout as "
        "`cwd`, or read this one's copy.",
    )
    SEARCH_UNSEEN = (
        Code.SOURCE_CHANGED,
        "The matches of {} have changed. Recheck the finding, and confirm it with that digest.",
    )
    CHANGE_UNSEEN = (
        Code.SOURCE_CHANGED,
        "{} changed since the finding was recorded. Recheck it to see the diff; if it is still "
        "true, confirm with that digest, or quote a line that changed.",
    )
    WEAK_QUOTE = (
        Code.SOURCE_CHANGED,
        "The quote from {} is too short to show that it was read. Quote a whole line or two.",
    )
    WRITTEN_SINCE = (
        Code.SOURCE_CHANGED,
        "{} was written after this conversation began. Read it again, and add a `quote` to one "
        "source in each file: a line or two of the cited code as it is now.",
    )
    NO_PROOF = (
        Code.INVALID_ARGUMENT,
        "{} has no proof of reading. Give a digest, a quote, read_since or as_is.",
    )


class _Objection(NamedTuple):
    lack: _Lack
    lines: Sequence[Span] = ()
    """Those to read again, where not all of the file has to be."""


class Prover:
    """For one request. A digest or quote among `given` serves every source in its file."""

    def __init__(
        self, checkout: Checkout, parser: SymbolParser, proof: Proof, given: Sequence[Cited]
    ) -> None:
        self._checkout = checkout
        self._parser = parser
        self._proof = proof
        self._given = given

    async def require(self, examined: Sequence[Examined], recorded: Mapping[int, Source]) -> None:
        """Refuse, naming every source that lacks proof.

        `recorded` has, by place in `examined`, the sources of the finding that is being restated.
        """
        lacking: dict[_Lack, dict[str, None]] = {}
        for place, each in enumerate(examined):
            if objection := await self._objection(each, recorded.get(place), examined):
                lacking.setdefault(objection.lack, {})[_named(each.source, objection.lines)] = None
        if lacking:
            message = " ".join(lack.value[1].format(", ".join(at)) for lack, at in lacking.items())
            raise Refusal(next(iter(lacking)).value[0], message)

    async def _objection(
        self, each: Examined, old: Source | None, examined: Sequence[Examined]
    ) -> _Objection | None:
        source = each.source
        # A search's digest may come with its path alone.
        given = [
            c for c in self._given if c.path == source.path and c.search in ("", source.search)
        ]
        digests = [cited.digest for cited in given if cited.digest]
        quotes = [cited.quote for cited in given if cited.quote and not source.search]
        unchanged = old is not None and _is_unchanged(old, source)
        if digests and not unchanged:
            return self._against_digests(each, old, digests)
        if lack := _absent_quote(each, quotes):
            return _Objection(lack)
        if self._proof.as_is or unchanged:
            return None
        if source.search:
            # The reply shows the matches of a new search, so there is nothing to have read.
            return _Objection(_Lack.SEARCH_UNSEEN) if old else None
        if seen := self._seen(each):
            if objection := await self._against_sighting(each, seen):
                return objection
            if not old or await self._was_shown(each, old, seen):
                return None
        if old:
            same_file = [other for other in examined if other.source.path == source.path]
            shown = await self._quotes_the_change(each, old, same_file, quotes)
            return None if shown else _Objection(_Lack.CHANGE_UNSEEN)
        return self._against_new_statement(each, quotes)

    def _against_digests(
        self, each: Examined, old: Source | None, digests: Sequence[str]
    ) -> _Objection | None:
        fingerprint = each.source.fingerprint
        if old and any(review_digests.vouches(digest, fingerprint, old) for digest in digests):
            return None
        if any(review_digests.is_of_version(digest, fingerprint) for digest in digests):
            return _Objection(_Lack.OTHERS_DIGEST) if old else None
        digests = [digest for digest in digests if not review_digests.is_of_review(digest)]
        # Pages of a recheck may have shown two versions of one file.
        if not any(_is_present(digest, each) for digest in digests):
            return _Objection(_Lack.OLD_DIGEST)
        if self._proof.as_is or not old or old.search:
            return None
        left_out = offers.left_out(self._checkout, files.digest(each.data), old)
        return _Objection(_Lack.OTHERS_DIGEST) if left_out else None

    def _seen(self, each: Examined) -> Seen | None:
        """Under the path that is cited or, if that is a link, under the one that it leads to."""
        paths = dict.fromkeys([each.source.path, each.target])
        found = list(filter(None, map(self._proof.seen, paths)))
        present = [seen for seen in found if seen.sighting.fingerprint == each.source.fingerprint]
        return next(iter(present or found), None)

    async def _against_sighting(self, each: Examined, seen: Seen) -> _Objection | None:
        source, (sighting, text, other_checkout) = each.source, seen
        if sighting.fingerprint == source.fingerprint:
            unread = lines.meeting(sighting.outdated, _cited_lines(each))
            return _Objection(_Lack.CHANGED_SINCE_READ, unread) if unread else None
        if source.symbol_fingerprint and text is not None:
            names, root = [source.symbol], self._checkout.entry.root
            then = (await self._parser.resolve(source.path, text, names, root))[source.symbol]
            if (
                isinstance(then, Symbol)
                and then.fingerprint == source.symbol_fingerprint
                and not lines.meeting(sighting.outdated, then.covered)
            ):
                return None
        return _Objection(_Lack.OTHER_COPY if other_checkout else _Lack.CHANGED_SINCE_READ)

    def _against_new_statement(self, each: Examined, quotes: Sequence[str]) -> _Objection | None:
        read_since_ns = self._proof.read_since_ns
        if each.changed_ns < read_since_ns - _CLOCK_TICK_NS:
            return None
        if quotes:
            telling = any(_is_telling(quote, each.data) for quote in quotes)
            return None if telling else _Objection(_Lack.WEAK_QUOTE)
        return _Objection(_Lack.WRITTEN_SINCE if read_since_ns else _Lack.NO_PROOF)

    async def _was_shown(self, each: Examined, old: Source, seen: Seen) -> bool:
        """Whether the conversation was shown every cited line that has changed since `old`."""
        if seen.sighting.fingerprint != each.source.fingerprint:
            # The symbol is as in the version that it saw, whose line numbers are not today's.
            return bool(seen.text) and seen.sighting.shown == ((1, lines.count(seen.text or b"")),)
        cited, before = _cited_lines(each, whole_file=True), await self._recorded_text(old)
        changes = await _changes(before, each.data, cited) if before is not None else []
        last = lines.count(each.data)
        needed = {min(row.new, last) for row in changes} or lines.numbers(_changed_parts(each, old))
        return needed <= lines.numbers(seen.sighting.shown)

    async def _quotes_the_change(
        self, each: Examined, old: Source, same_file: Sequence[Examined], quotes: Sequence[str]
    ) -> bool:
        """`same_file` are the finding's sources in this file, which one quote serves."""
        telling = [quote for quote in quotes if _is_telling(quote, each.data)]
        before = await self._recorded_text(old) if telling else None
        cited = [span for other in same_file for span in _cited_lines(other, whole_file=True)]
        of_cited = [quote for quote in telling if _contains(_at(each.data, cited), quote)]
        if before is None:
            return bool(of_cited)
        if not any(row.mark == "+" for row in await _changes(before, each.data, cited)):
            return bool(telling)  # Lines were only removed, so there is nothing new to quote.
        return any(not _contains(before, quote) for quote in of_cited)

    async def _recorded_text(self, old: Source) -> bytes | None:
        if (text := self._proof.text(old.fingerprint)) is not None:
            return text
        return (await texts.recorded(self._checkout.entry.root, [old])).get(old.fingerprint)


def by_location(examined: Sequence[Examined], recorded: Sequence[Source]) -> dict[int, Source]:
    """The `recorded` source that each of `examined` cites again, by its place."""
    known = {events.location(source): source for source in recorded}
    again = (known.get(events.location(each.source)) for each in examined)
    return {place: source for place, source in enumerate(again) if source}


def _is_unchanged(old: Source, source: Source) -> bool:
    same_symbol = source.symbol_fingerprint and source.symbol_fingerprint == old.symbol_fingerprint
    return bool(same_symbol) or source.fingerprint == old.fingerprint


def _is_present(digest: str, each: Examined) -> bool:
    given, source = _DIGEST(digest), each.source
    if given is None:
        raise Refusal(
            Code.INVALID_ARGUMENT,
            f"{quoted(digest)} is not a digest. Give sha256:HEX of the file, or git:BLOB.",
        )
    present = [source.fingerprint, source.blob, source.crlf_blob]
    if source.crlf_blob:
        present.append(files.digest(each.data))
    return any(known.rpartition(":")[2].startswith(given[1] or given[2]) for known in present)


def _absent_quote(each: Examined, quotes: Sequence[str]) -> _Lack | None:
    """A quote that is not there shows that other code was read, whatever other proof there is."""
    if all(_contains(each.data, quote) for quote in quotes):
        return None
    try:
        return _Lack.NOT_UTF8 if "\0" in each.data.decode() else _Lack.WRONG_QUOTE
    except UnicodeDecodeError:
        return _Lack.NOT_UTF8


async def _changes(before: bytes, data: bytes, cited: Sequence[Span]) -> list[Row]:
    """The lines, other than blank ones, added to or removed from what is now the `cited` code."""
    rows = await asyncio.to_thread(lines.compare, texts.lines(before), texts.lines(data))
    inside = lines.numbers(cited)
    return [
        row
        for row in rows
        if row.mark != " " and row.text.strip()
        if row.new in inside or (row.mark == "-" and row.new - 1 in inside)
    ]


def _changed_parts(each: Examined, old: Source) -> list[Span]:
    """Where the change may be, going by fingerprints alone."""
    parts = reasons.changed_parts(old, each.symbol) if each.symbol else []
    return [part.lines for part in parts] or _cited_lines(each, whole_file=True)


def _cited_lines(each: Examined, whole_file: bool = False) -> list[Span]:
    """All that a symbol covers, or else the lines pointed at, unless `whole_file` is asked for."""
    if each.symbol:
        return list(each.symbol.covered)
    pointed = None if whole_file else each.source.lines
    return [pointed or (1, lines.count(each.data))]


def _at(data: bytes, spans: Sequence[Span]) -> bytes:
    wanted = lines.numbers(spans)
    return b"\n".join(line for n, line in enumerate(data.split(b"\n"), 1) if n in wanted)


def _squeezed(code: bytes) -> str:
    return "".join(code.decode("utf-8-sig", "replace").split())


def _contains(data: bytes, quote: str) -> bool:
    code = _squeezed(data)
    return any("".join(text.split()) in code for text in (quote, restored(quote)))


def _is_telling(quote: str, data: bytes) -> bool:
    """Whether it is more than anyone could guess to be in any file."""
    text, code, words = "".join(quote.split()), _squeezed(data), len(re.findall(r"\w+", quote))
    if len(text) >= _TELLING_QUOTE:
        return words > 0
    return text == code or (len(text) >= _SHORTEST_QUOTE and words > 1 and code.count(text) == 1)


def _named(source: Source, unread: Sequence[Span]) -> str:
    if source.search:
        return f"the search for {quoted(source.search)} in {quoted(source.path)}"
    if len(unread) > _SPANS_NAMED:
        unread = [(unread[0][0], unread[-1][1])]
    spans = ", ".join(f"{first}-{last}" for first, last in unread)
    return quoted(source.path) + (f" (lines {spans})" if spans else "")
