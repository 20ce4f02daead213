"""The immutable events that a workspace is made of, their ids, and their one encoding.

The database, exports and the hub all hold this JSON. An event's id covers what people wrote (topic,
statement, cues and reason) only through hashes, so erasing those keeps the id.

Version 2 added cues, commits and searches. Version 3 added landmarks, edits, retirements and
undoing, and what a verdict disputes or a confirmation settles. An event takes the lowest version
that can say it.
"""

import hashlib
import re
import sys
import unicodedata
from collections.abc import Iterable
from typing import Literal, TypeAlias, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from learnd_daemon.model.citations import Citation

Version: TypeAlias = Literal[1, 2, 3]
VERSION: Version = 3
"""The newest that this release reads."""
ROOT = "."
"""The path of a search of the whole checkout."""
LOCAL = "local:"
"""Starts the author of what was recorded outside a team. A member's name has no colon."""
_HOME_MARK = re.compile(r"@[0-9a-f]{8}$")

Category: TypeAlias = Literal["architecture", "convention", "decision"]
Verdict: TypeAlias = Literal["agrees", "distinct", "contradicts"]
Location: TypeAlias = tuple[str, ...]


class _Value(Struct, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    """Never changed once made. `__post_init__` only shares the strings that many events repeat."""


class Source(_Value):
    """One cited file, symbol or search, and fingerprints of its text at the time."""

    path: str
    fingerprint: str
    blob: str = ""
    """The git blob id of the text with LF line ends, so that git can supply it for a diff."""
    crlf_blob: str = ""
    """The blob id of the bytes on disk, where they differ."""
    lines: tuple[int, int] | None = None
    symbol: str = ""
    symbol_fingerprint: str = ""
    """Empty where only the whole file counts."""
    tags: str = ""
    """The tags of the symbol's parts, joined."""
    search: str = ""
    """If set, `fingerprint` is of the lines that contain this text under `path`, which may then be
    a folder, or "." for the root."""
    landmarks: str = ""
    """Short hashes that find `lines` again once the code has changed: see deciding.py."""

    def __post_init__(self) -> None:
        self.path = sys.intern(self.path)
        self.fingerprint = sys.intern(self.fingerprint)
        self.blob = sys.intern(self.blob)


class Claim(_Value):
    """What a finding says. A retraction leaves the hashes and empties the texts."""

    category: Category
    scope: str
    topic_hash: str
    statement_hash: str
    topic: str = ""
    statement: str = ""

    def __post_init__(self) -> None:
        self.scope = sys.intern(self.scope)

    def is_said_by(self, other: "Claim | Edited") -> bool:
        """Whether `other` has this topic and statement, in any spelling."""
        hashes = text_hash(other.topic), text_hash(other.statement)
        return hashes == (self.topic_hash, self.statement_hash)


class _Event(_Value, kw_only=True, tag_field="kind", tag=str.lower):
    version: Version
    id: str = ""
    finding: str
    author: str
    at: int
    """Milliseconds since the epoch, for people to read. No state depends on it."""

    def __post_init__(self) -> None:
        self.author = sys.intern(self.author)


class _Vouching(_Event, kw_only=True):
    """An event that carries evidence."""

    cues: tuple[str, ...] = ()
    """A retraction empties them, and leaves their hash."""
    cues_hash: str = ""
    commit: str = ""
    """The checkout's HEAD at the time, which tells another branch's code from changed code."""


class Recorded(_Vouching, kw_only=True):
    """Makes a new finding."""

    claim: Claim
    sources: tuple[Source, ...]
    citations: tuple[Citation, ...] = ()


class Confirmed(_Vouching, kw_only=True):
    """Adds a set of evidence to a finding, and replaces its cues if it has any."""

    sources: tuple[Source, ...]
    citations: tuple[Citation, ...] = ()
    settles: tuple[str, ...] = ()
    """The corrections, since retracted, in spite of which its author vouches for the finding."""


class Corrected(_Vouching, kw_only=True):
    """Makes `finding` the successor of `replaces`. Without a claim, the successor was known."""

    claim: Claim | None = None
    sources: tuple[Source, ...]
    citations: tuple[Citation, ...] = ()
    replaces: str
    refuted: tuple[str, ...] = ()
    """The old finding's evidence events that matched the corrector's code."""
    outdated: tuple[str, ...] = ()
    """Those that the corrector saw, already stale."""

    @property
    def named(self) -> str:
        return self.replaces


class Related(_Event, kw_only=True):
    """A verdict on `finding` and `other`."""

    other: str
    verdict: Verdict
    supersedes: tuple[str, ...] = ()
    disputed: tuple[str, ...] = ()
    """For a contradiction where both sides matched: the evidence events that did."""

    @property
    def named(self) -> str:
        return self.other


class Edited(_Event, kw_only=True):
    """Sets what is no part of a finding's id: how its words are spelled, its category and cues."""

    category: Category
    topic: str = ""
    statement: str = ""
    cues: tuple[str, ...] = ()
    words_hash: str = ""


class Retired(_Event, kw_only=True):
    """Takes a finding out of use, until it is undone."""

    reason: str = ""
    words_hash: str = ""
    outdated: tuple[str, ...] = ()
    """If it was stale, the evidence that its retirer saw. If empty, it is retired everywhere."""
    undoes: tuple[str, ...] = ()
    """To take its record back: that event, and its corrections, so what they replaced returns."""


class Undone(_Event, kw_only=True):
    """Takes back an event of the same finding. It is never undone itself."""

    undoes: str


class Retracted(_Event, kw_only=True):
    """The two hashes and the author give the finding's id, which proves who may retract it."""

    statement_hash: str
    subject_hash: str
    by_operator: bool = False


class Newer(Struct, gc=False):
    """An event of a later version or kind: the fields that every version has, and its bytes.

    A release that erases one keeps only those fields. To a release that knows its version, what
    is left is a *stub*, which says nothing.
    """

    version: int
    id: str
    finding: str
    author: str
    at: int = 0
    body: bytes = b""


Evidence: TypeAlias = Recorded | Confirmed | Corrected
Known: TypeAlias = Evidence | Related | Edited | Retired | Undone | Retracted
Event: TypeAlias = Known | Newer
_K = TypeVar("_K", bound=Known)
_E = TypeVar("_E", bound=Event)

_known: msgspec.json.Decoder[Known] = msgspec.json.Decoder(Known)


def encode(event: Event) -> bytes:
    return event.body if isinstance(event, Newer) else msgspec.json.encode(event)


def decode(body: bytes) -> Event:
    """Read trusted bytes. `validation.parse` is for all others."""
    try:
        return _known.decode(body)
    except msgspec.ValidationError:
        fields = msgspec.json.decode(body)
        version = fields.get("version") if isinstance(fields, dict) else None
        if not isinstance(version, int) or version < 2:
            raise
        newer = msgspec.convert(fields | {"body": msgspec.json.encode(fields)}, Newer)
        if version <= VERSION and not is_stub(newer):
            raise
        return newer


def claim_of(event: Event) -> Claim | None:
    return event.claim if isinstance(event, (Recorded, Corrected)) else None


def statement_of(event: Event) -> str:
    """The hash of the statement that it records or retracts, or ""."""
    if isinstance(event, Retracted):
        return event.statement_hash
    claim = claim_of(event)
    return claim.statement_hash if claim else ""


def words_of(event: Event) -> tuple[str, ...]:
    """What people wrote in it, apart from a claim."""
    if isinstance(event, _Vouching):
        return event.cues
    if isinstance(event, Edited):
        return (event.topic, event.statement, *event.cues) if event.statement else ()
    return (event.reason,) if isinstance(event, Retired) and event.reason else ()


def is_stub(event: Event) -> bool:
    return isinstance(event, Newer) and event.version <= VERSION and erased(event) == event


def erased(event: _E) -> _E:
    """`event` without what people wrote. A newer event keeps only its common fields."""
    if isinstance(event, Newer):
        fields = msgspec.structs.asdict(event)
        del fields["body"]
        return replace(event, body=msgspec.json.encode(fields))
    if isinstance(event, Edited):
        return replace(event, topic="", statement="", cues=())
    if isinstance(event, Retired):
        return replace(event, reason="")
    if words_of(event):
        event = replace(event, cues=())
    claim = claim_of(event)
    return replace(event, claim=replace(claim, topic="", statement="")) if claim else event


def event_id(event: Known) -> str:
    return hashlib.sha256(msgspec.json.encode(replace(erased(event), id=""))).hexdigest()[:32]


def lowest_version(event: Known) -> Version:
    if isinstance(event, Retracted):
        return 1
    if isinstance(event, Related):
        return 3 if event.disputed else 1
    if not isinstance(event, Evidence) or (isinstance(event, Confirmed) and event.settles):
        return 3
    if any(source.landmarks for source in event.sources):
        return 3
    return 2 if event.cues_hash or event.commit or any(s.search for s in event.sources) else 1


def sealed(event: _K) -> _K:
    """`event` with all that follows from its content: the hash of its words, its version and id."""
    if words := words_of(event):
        field = "cues_hash" if isinstance(event, _Vouching) else "words_hash"
        event = replace(event, **{field: words_hash(words)})
    event = replace(event, version=lowest_version(event))
    return replace(event, id=event_id(event))


def kind(event: Event) -> str:
    return type(event).__name__.lower()


def shown(author: str) -> str:
    """An author's name for people to read: outside a team, the login name alone."""
    return _HOME_MARK.sub("", author.removeprefix(LOCAL)) if author.startswith(LOCAL) else author


def words_hash(words: tuple[str, ...]) -> str:
    return _hash(*words)


def text_hash(text: str) -> str:
    """Equal for texts that differ only in case, spacing or a final stop."""
    return _hash(" ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(". "))


def location(source: Source) -> Location:
    return (source.path, "", source.search) if source.search else (source.path, source.symbol)


def locations(sources: Iterable[Source]) -> list[Location]:
    """What a finding cites. Lines only point into a source, so they are no part of it."""
    return sorted(set(map(location, sources)))


def subject_hash(claim: Claim, sources: Iterable[Source]) -> str:
    return _hash(claim.topic_hash, claim.scope, locations(sources))


def finding_id(author: str, statement_hash: str, subject: str) -> str:
    return _hash(author, statement_hash, subject)[:16]


def _hash(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()[:32]
