"""Checks an event from outside: an import, a push to the hub, or a pull from it.

What passes cannot name a path outside a checkout, hide characters, pass a limit, or claim or
retract a finding in another author's name.
"""

import contextlib
import re

import msgspec
from msgspec.structs import astuple

from learnd_daemon.model import citations, events, limits, paths
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.events import (
    Claim,
    Confirmed,
    Corrected,
    Edited,
    Event,
    Evidence,
    Newer,
    Related,
    Retired,
    Retracted,
    Source,
    Undone,
)
from learnd_daemon.model.secrets import refuse_secrets
from learnd_daemon.model.text import is_plain, quoted

_FINDING_ID = re.compile(r"[0-9a-f]{16}").fullmatch
_HASH = re.compile(r"[0-9a-f]{32}").fullmatch
_GIT_ID = re.compile(r"|[0-9a-f]{40}|[0-9a-f]{64}").fullmatch
_FINGERPRINT = re.compile(r"[A-Za-z0-9._+:-]{1,200}").fullmatch
_TAGS = re.compile(r"[0-9a-f]{0,1024}").fullmatch
_LANDMARKS = re.compile(r"[0-9a-f]{0,64}").fullmatch
_LAST_TIME = 253_402_214_400_000  # The year 9999: later ones cannot be shown as dates.


def parse(body: bytes) -> Event:
    """The event in `body`, or a refusal that says what is wrong with it."""
    limits.at_most(len(body), limits.EVENT_BYTES, "bytes in an event")
    try:
        event = events.decode(body)
    except (msgspec.MsgspecError, ValueError, OverflowError, RecursionError) as error:
        cause = quoted(str(error))
        if b"\0" in body or body.startswith(b"["):
            cause = "an export is UTF-8, with one JSON object a line"
        raise Refusal(Code.INVALID_ARGUMENT, f"Not an event: {cause}.") from None
    _validate(event)
    return event


def _validate(event: Event) -> None:
    _require(_HASH(event.id) and _FINDING_ID(event.finding), "an id is malformed")
    _require(0 < len(event.author) <= 100 and is_plain(event.author), "the author is malformed")
    _require(0 <= event.at < _LAST_TIME, "the time is out of range")
    if isinstance(event, Newer):
        _require(not _is_relabelled(event), "the version does not fit the content")
        return
    _require(event.id == events.event_id(event), "it was edited, so its id does not match")
    _require(event.version == events.lowest_version(event), "the version does not fit the content")
    match event:
        case Retracted():
            _hashes(event.statement_hash, event.subject_hash)
            own = events.finding_id(event.author, event.statement_hash, event.subject_hash)
            if own != event.finding:
                raise Refusal(Code.NOT_AUTHOR, "Only a finding's author can retract it.")
        case Related():
            _link(event, *event.supersedes, *event.disputed)
        case Undone():
            _hashes(event.undoes)
        case Retired():
            _hashes(*event.outdated, *event.undoes)
            _words(event, event.words_hash, cues=())
            if event.reason:
                _text(event.reason, "reason", limits.REASON_CHARS)
        case Edited():
            _words(event, event.words_hash, event.cues)
            if event != events.erased(event):
                _wording(event)
        case Confirmed():
            _hashes(*event.settles)
        case Corrected():
            _link(event, *event.refuted, *event.outdated)
    if isinstance(event, Evidence):
        _evidence(event)


def refuse_secrets_in(event: Event) -> None:
    """Check every text that a person or an agent typed into `event`."""
    if claim := events.claim_of(event):
        refuse_secrets(f"{claim.topic} {claim.statement}", "finding")
    for words in events.words_of(event):
        refuse_secrets(words, "reason" if isinstance(event, Retired) else "cue")
    if isinstance(event, Evidence):
        for source in event.sources:
            if source.search:
                refuse_secrets(source.search, "search")


def _is_relabelled(newer: Newer) -> bool:
    """Whether it is an event that this release knows, with only its version changed."""
    fields = msgspec.json.decode(newer.body)
    for version in range(1, events.VERSION + 1):
        with contextlib.suppress(msgspec.ValidationError):
            known = events.decode(msgspec.json.encode(fields | {"version": version}))
            if not isinstance(known, Newer) and events.event_id(known) == newer.id:
                return True
    return False


def _link(event: Related | Corrected, *event_ids: str) -> None:
    _require(_FINDING_ID(event.named) and event.named != event.finding, "an id is malformed")
    _hashes(*event_ids)


def _hashes(*given: str) -> None:
    _require(all(map(_HASH, given)), "an id or a hash is malformed")


def _text(text: str, name: str, limit: int) -> None:
    limits.at_most(len(text), limit, f"characters in the {name}")
    _require(text.strip() and is_plain(text), f"the {name} is empty or hides characters")


def _wording(said: Claim | Edited) -> None:
    _text(said.topic, "topic", limits.TOPIC_CHARS)
    _text(said.statement, "statement", limits.STATEMENT_CHARS)


def _words(event: Event, digest: str, cues: tuple[str, ...]) -> None:
    limits.at_most(len(cues), limits.CUES, "cues")
    for cue in cues:
        _text(cue, "cue", limits.CUE_CHARS)
    _require(not digest or _HASH(digest), "a hash is malformed")
    words = events.words_of(event)
    _require(not words or events.words_hash(words) == digest, "its words do not match their hash")


def _evidence(event: Evidence) -> None:
    _require(event.sources, "it has no source")
    limits.at_most(len(event.sources), limits.SOURCES, "sources")
    for source in event.sources:
        _source(source)
    limits.at_most(len(event.citations), limits.CITATIONS, "review citations")
    for cited in event.citations:
        _require(citations.as_typed(*astuple(cited)) == cited, "a review citation is malformed")
    _require(_GIT_ID(event.commit), "the commit is malformed")
    _words(event, event.cues_hash, event.cues)
    if claim := events.claim_of(event):
        _hashes(claim.topic_hash, claim.statement_hash)
        _require(paths.is_scope(claim.scope), "the scope is malformed")
        if claim.topic or claim.statement:
            _wording(claim)
            _require(claim.is_said_by(claim), "its words do not match their hash")
        subject = events.subject_hash(claim, event.sources)
        own = events.finding_id(event.author, claim.statement_hash, subject)
        _require(own == event.finding, "the finding's id does not match its author and claim")


def _source(source: Source) -> None:
    if source.search:
        _text(source.search, "search", limits.SEARCH_CHARS)
        points_into_file = source.symbol or source.lines or source.landmarks
        _require(not points_into_file, "a search has a symbol or lines")
    searches_root = source.search and source.path == events.ROOT
    if not searches_root and (why := paths.forbidden(source.path)):
        raise Refusal(Code.SOURCE_FORBIDDEN, f"{quoted(source.path)} {why}.")
    _require(
        _FINGERPRINT(source.fingerprint)
        and _GIT_ID(source.blob)
        and _GIT_ID(source.crlf_blob)
        and _TAGS(source.tags)
        and _LANDMARKS(source.landmarks)
        and (not source.symbol_fingerprint or _FINGERPRINT(source.symbol_fingerprint)),
        "a fingerprint is malformed",
    )
    is_name = len(source.symbol) <= limits.SYMBOL_CHARS and is_plain(source.symbol)
    _require(is_name, "a symbol is malformed")
    first, last = source.lines or (1, 1)
    _require(1 <= first <= last <= limits.FILE_BYTES, "a line range is malformed")


def _require(condition: object, fault: str) -> None:
    if not condition:
        raise Refusal(Code.INVALID_ARGUMENT, f"Not a valid event: {fault}.")
