"""Checks that a caller has read its sources as they are now.

Taking fingerprints at write time alone would stamp a conclusion from old code with today's. So the
caller must have been shown every line that it could know in an older form:

- For new words, the cited lines that have changed since the conversation began. Where it is not
  known which those are, the deciding lines stand for them.
- For a finding's old words, also those that have changed since its evidence was taken.

`as_is`, a hash of the file, or a review's digest of that very change, vouch instead. Only where no
hook can tell what was shown is a quote taken for it.
"""

import asyncio
import re
from collections.abc import Callable, Sequence
from enum import Enum
from typing import NamedTuple

from learnd_daemon.evidence import files, git, recorded
from learnd_daemon.model import digests, lines, reasons, seen
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.events import Source, location
from learnd_daemon.model.lines import Span
from learnd_daemon.model.seen import SeenFile, Version
from learnd_daemon.model.text import quoted
from learnd_daemon.workspaces.checkout import Checkout
from learnd_daemon.writes.quotes import is_in, is_telling
from learnd_daemon.writes.sources import Cited, Examined
from learnd_proto.spelling import source_label

_HASH = re.compile(r"(?:sha256:)?([0-9a-f]{64})|(?:git:)?([0-9a-f]{7,64})").fullmatch
# File times come from a clock that ticks this coarsely, so they can precede the write.
_CLOCK_TICK_NS = 10_000_000
_SPANS_NAMED = 3


class Reader(NamedTuple):
    """What a conversation, or one of its subagents, has seen of one copy of a file."""

    file: SeenFile
    reported: bool = True
    """False for a subagent that is still at work: what it was shown, the caller was not."""
    other_checkout: bool = False


class Proof(NamedTuple):
    """What a request has, beside digests and quotes, to show that its sources were read."""

    as_is: bool = False
    began_ns: int = 0
    """The caller saw nothing before this."""
    readers: Callable[[str], list[Reader]] | None = None
    """By path, where hooks tell."""
    is_job: bool = False


class Citing(NamedTuple):
    """A source that a write is about to vouch for."""

    today: Examined
    old: Source | None = None
    """What stood in its place in the finding that is confirmed or corrected."""
    old_words: bool = False
    """Whether it is to bring back words that were said of other code."""


class _Lack(Enum):
    """Why a source is not proved: the message about such sources."""

    OLD_DIGEST = (
        "The digest is no longer that of {}. Read it again, and check that the finding is true."
    )
    WRONG_QUOTE = "The quote is not in {}. Read it again, and quote the code as it is now."
    NOT_UTF8 = (
        "{} is not UTF-8, so the quote cannot be compared with it. Give its `digest`, as "
        "sha256sum prints it, in place of the quote."
    )
    UNSEEN = (
        "{} changed, and this conversation has not seen those lines since. Read them with line "
        "numbers, check that the finding is true, and repeat this call."
    )
    NEVER_READ = (
        "This conversation has not read {} as it is now. Read those lines with their numbers and "
        "repeat this call, or cite only the `lines` that you read."
    )
    OTHER_COPY = (
        "This conversation read {} in another checkout, where it differs. Give that checkout as "
        "`cwd`, or read this one's copy."
    )
    SAVED_DURING_JOB = "{} was saved after this conversation began. Leave this finding out."
    NEW_SOURCE = "{} is new to this statement. Read it, and add a `quote` of the cited code."
    SEARCH_UNSEEN = (
        "The matches of {} have changed. Recheck the finding, and confirm it with that digest."
    )
    CHANGE_UNREAD = (
        "{} changed since the finding was recorded. Read those lines and repeat this call, or "
        "recheck this finding and give the digest that comes with it."
    )
    CHANGE_UNSEEN = (
        "{} changed since the finding was recorded. Recheck this finding to see the diff; if it "
        "is still true, give the digest that comes with it, or quote a line that changed."
    )
    WEAK_QUOTE = (
        "The quote from {} is too short to show that it was read. Quote a whole line or two."
    )
    WRITTEN_SINCE = (
        "{} was written after this conversation began. Read it again, and add a `quote` to one "
        "source in each file: a line or two of the cited code as it is now."
    )
    OLD_QUOTE = "{} has new lines that the quote does not show. Read them, and quote one of them."
    NO_PROOF = "{} has no proof of reading. Give a digest, a quote, read_since or as_is."


class _Objection(NamedTuple):
    lack: _Lack
    lines: Sequence[Span] = ()
    """Those to read, where not all of the file has to be."""


class Prover:
    """For one request. A digest or quote among `given` serves every source in its file."""

    def __init__(self, checkout: Checkout, proof: Proof, given: Sequence[Cited]) -> None:
        self._checkout = checkout
        self._proof = proof
        self._given = given

    async def require(self, citings: Sequence[Citing]) -> None:
        """Refuse, naming every source that lacks proof."""
        lacking: dict[_Lack, dict[str, None]] = {}
        for citing in citings:
            if objection := await self._objection(citing, citings):
                named = _named(citing, objection.lines)
                lacking.setdefault(objection.lack, {})[named] = None
        if lacking:
            message = " ".join(lack.value.format(", ".join(at)) for lack, at in lacking.items())
            malformed = next(iter(lacking)) in (_Lack.NOT_UTF8, _Lack.NO_PROOF)
            raise Refusal(Code.INVALID_ARGUMENT if malformed else Code.SOURCE_CHANGED, message)

    async def _objection(self, citing: Citing, citings: Sequence[Citing]) -> _Objection | None:
        (each, old, old_words), source = citing, citing.today.source
        # A search's digest may come with its path alone, and a moved file's under its old path.
        paths = source.path, old.path if old else source.path
        given = [c for c in self._given if c.path in paths and c.search in ("", source.search)]
        offered = [cited.digest for cited in given if cited.digest]
        quotes = [cited.quote for cited in given if cited.quote and not source.search]
        unchanged = old is not None and self._is_unchanged(old, source)
        if offered and not (old_words and unchanged):
            # Pages of a recheck may have shown two versions of one file.
            present = [digest for digest in offered if _is_present(digest, each)]
            if not present:
                return _Objection(_Lack.OLD_DIGEST)
            if unchanged or any(_vouches(digest, source, old) for digest in present):
                return None
        if lack := _absent_quote(each, quotes):
            return _Objection(lack)
        if self._proof.as_is or (old_words and unchanged):
            return None
        if source.search:
            # The reply shows the matches of a new search, so there is nothing to have read.
            return _Objection(_Lack.SEARCH_UNSEEN) if old and old_words else None
        if self._proof.readers:
            return await self._against_readers(citing, self._proof.readers)
        is_old = each.changed_ns < self._proof.began_ns - _CLOCK_TICK_NS
        if not old_words:
            return None if is_old else await self._against_quotes(each, quotes, citings)
        if await _quotes_a_change(each, await self._recorded_text(old), citings, quotes):
            return None
        return _Objection(_Lack.CHANGE_UNSEEN if old else _Lack.NEW_SOURCE)

    async def _against_readers(
        self, citing: Citing, readers_of: Callable[[str], list[Reader]]
    ) -> _Objection | None:
        each, version = citing.today, files.version(citing.today.data)
        found = [r for path in {each.source.path, each.target} for r in readers_of(path)]
        readers = [
            reader._replace(file=await asyncio.to_thread(seen.followed, reader.file, version))
            for reader in found
        ]
        known = [reader.file for reader in readers if reader.reported]
        shown = seen.marked(known, seen.SHOWN)
        covered = _covered(each, citing.old)

        def objection(lack: _Lack, needed: set[int]) -> _Objection | None:
            unseen = needed - shown
            return _Objection(lack, seen.to_read(version, unseen)) if unseen else None

        here, elsewhere = (
            {p for r in readers if r.other_checkout == other for p in seen.missed(r.file, covered)}
            for other in (False, True)
        )
        # To a conversation, its subagent's edit looks like anyone's, and the other way round.
        here -= seen.marked(known, seen.EDITED)
        if citing.old_words:
            changed = await self._changed_since(citing, version, known)
            lack = _Lack.CHANGE_UNREAD if citing.old else _Lack.NEVER_READ
            return objection(lack, changed | here | elsewhere)
        written = [each.changed_ns, *(file.written_ns for file in known)]
        if min(written) < self._proof.began_ns - _CLOCK_TICK_NS:
            return objection(_Lack.UNSEEN, here) or objection(_Lack.OTHER_COPY, elsewhere)
        deciding = seen.positions(version, [_deciding(each)])
        lack = _Lack.NEVER_READ if here <= shown else _Lack.UNSEEN
        return objection(_Lack.OTHER_COPY, elsewhere) or objection(lack, deciding | here)

    async def _changed_since(
        self, citing: Citing, version: Version, known: Sequence[SeenFile]
    ) -> set[int]:
        """What has to be seen to know the change since the evidence, beside what was missed."""
        each, old, _ = citing
        deciding = seen.positions(version, [_deciding(each)])
        if old is None:
            return deciding
        moved = deciding if location(old) != location(each.source) else set()
        if any(old.fingerprint in file.versions for file in known):
            return moved
        changed = self._changed_parts(each, old)
        changes = await _changes(await self._recorded_text(old), version, changed)
        # Without the recorded text, any line of those parts may be the one.
        return moved | (changes or seen.positions(version, changed))

    def _changed_parts(self, each: Examined, old: Source) -> Sequence[Span]:
        """Where the change may be, going by fingerprints alone."""
        old, covered = self._checkout.judge.reading(old.path).renewed(old), _covered(each, old)
        if each.symbol is None or covered != each.symbol.covered:
            return covered
        parts = reasons.changed_parts(old, each.symbol)
        return lines.meeting(covered, [part.lines for part in parts]) or covered

    async def _against_quotes(
        self, each: Examined, quotes: Sequence[str], citings: Sequence[Citing]
    ) -> _Objection | None:
        """For new words on a file that may have been written since the caller read it."""
        if self._proof.is_job:  # A job writes nothing, so someone else has.
            return _Objection(_Lack.SAVED_DURING_JOB)
        if quotes and not any(is_telling(quote, each.data) for quote in quotes):
            return _Objection(_Lack.WEAK_QUOTE)
        if not self._proof.began_ns:
            return None if quotes else _Objection(_Lack.NO_PROOF)
        # The caller may have read the committed text, which an unchanged line would be from too.
        version, committed = files.version(each.data), await self._committed_text(each.target)
        changes = await _changes(committed, version, _covered(each))
        if quotes and (not changes or await _quotes_a_change(each, committed, citings, quotes)):
            return None
        lack = _Lack.OLD_QUOTE if changes else _Lack.WRITTEN_SINCE
        return _Objection(lack, lines.spans({(position + 1) // 2 for position in changes}))

    def _is_unchanged(self, old: Source, source: Source) -> bool:
        """Code that has moved counts as changed: the move is only a likely one."""
        if location(old) != location(source):
            return False
        old = self._checkout.judge.reading(old.path).renewed(old)
        same_symbol = old.symbol_fingerprint and old.symbol_fingerprint == source.symbol_fingerprint
        return bool(same_symbol) or source.fingerprint == old.fingerprint

    async def _recorded_text(self, old: Source | None) -> bytes | None:
        if old is None:
            return None
        return (await recorded.texts(self._checkout.entry.root, [old])).get(old.fingerprint)

    async def _committed_text(self, path: str) -> bytes | None:
        entry = self._checkout.entry
        if not entry.object_format:
            return None
        ids = await git.object_ids(entry.root, [f"HEAD:./{path}"], "blob")
        return next(iter((await git.blobs(entry.root, list(filter(None, ids)))).values()), None)


def _covered(each: Examined, old: Source | None = None) -> Sequence[Span]:
    """The lines of its evidence. A part that it has lost since `old` may have been anywhere."""
    if each.symbol and not (old and len(old.tags) > len(each.source.tags)):
        return each.symbol.covered
    return [(1, lines.count(each.data))]


def _deciding(each: Examined) -> Span:
    return each.source.lines or (1, lines.count(each.data))


async def _changes(before: bytes | None, version: Version, within: Sequence[Span]) -> set[int]:
    """The positions in `version` that differ from `before`, if that is known."""
    if before is None:
        return set()
    file = await asyncio.to_thread(seen.followed, seen.first_look(files.version(before)), version)
    return seen.missed(file, within)


def _is_present(digest: str, each: Examined) -> bool:
    """Whether it is of the source's text as that is now."""
    given, source = _HASH(digest), each.source
    if digests.is_of_review(digest):
        return digests.is_of_version(digest, source.fingerprint)
    if given is None:
        raise Refusal(
            Code.INVALID_ARGUMENT,
            f"{quoted(digest)} is not a digest. Give a recheck's, sha256:HEX of the file, or "
            "git:BLOB.",
        )
    present = [source.fingerprint, source.blob, source.crlf_blob]
    if source.crlf_blob:
        present.append(files.digest(each.data))
    return any(known.rpartition(":")[2].startswith(given[1] or given[2]) for known in present)


def _vouches(digest: str, source: Source, old: Source | None) -> bool:
    """A hash is the caller's own word for all of the file."""
    if not digests.is_of_review(digest):
        return True
    return old is not None and digests.vouches(digest, source.fingerprint, old)


def _named(citing: Citing, unread: Sequence[Span]) -> str:
    source, old = citing.today.source, citing.old
    if source.search:
        return f"the search for {quoted(source.search)} in {quoted(source.path)}"
    if len(unread) > _SPANS_NAMED:
        unread = [(unread[0][0], unread[-1][1])]
    details = ["lines " + ", ".join(f"{first}-{last}" for first, last in unread)] if unread else []
    if old and location(old) != location(source):
        details.append(f"where {quoted(source_label(old.path, old.symbol))} seems to have gone")
    return quoted(source.path) + (f" ({'; '.join(details)})" if details else "")


def _absent_quote(each: Examined, given: Sequence[str]) -> _Lack | None:
    """A quote that is not there shows that other code was read, whatever other proof there is."""
    if all(is_in(quote, each.data) for quote in given):
        return None
    try:
        return _Lack.NOT_UTF8 if "\0" in each.data.decode() else _Lack.WRONG_QUOTE
    except UnicodeDecodeError:
        return _Lack.NOT_UTF8


async def _quotes_a_change(
    each: Examined, before: bytes | None, citings: Sequence[Citing], given: Sequence[str]
) -> bool:
    """Whether a quote is of cited code that `before` lacks. One serves all sources in its file."""
    telling = [quote for quote in given if is_telling(quote, each.data)]
    version = files.version(each.data)
    cited = [span for c in citings if c.today.target == each.target for span in _covered(c.today)]
    code = "\n".join(line for a, b in sorted(cited) for line in version.lines[a - 1 : b])
    of_cited = [quote for quote in telling if is_in(quote, code.encode())]
    if before is None:
        return bool(of_cited)
    if not any(position % 2 for position in await _changes(before, version, cited)):
        return bool(telling)  # Lines were only removed, so there is nothing new to quote.
    return any(not is_in(quote, before) for quote in of_cited)
