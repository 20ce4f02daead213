"""Decides which events a person's action makes, given the ledger and their checkout."""

import posixpath
from collections.abc import Sequence
from typing import NamedTuple, TypedDict, get_args

from learnd_daemon.model import events, limits, paths
from learnd_daemon.model.citations import Citation
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.events import (
    Category,
    Claim,
    Confirmed,
    Corrected,
    Edited,
    Event,
    Evidence,
    Recorded,
    Related,
    Source,
    Undone,
    Verdict,
)
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.ledger import Ledger
from learnd_daemon.model.secrets import refuse_secrets
from learnd_daemon.model.states import Judge
from learnd_daemon.model.text import clean, is_plain, quoted

_VERDICTS: dict[str, Verdict] = {
    "agree": "agrees",
    "distinct": "distinct",
    "contradict": "contradicts",
}


class _Header(TypedDict):
    version: events.Version
    finding: str
    author: str
    at: int


class Vouched(TypedDict):
    """What a confirmation or correction says of the code."""

    sources: tuple[Source, ...]
    citations: tuple[Citation, ...]
    cues: tuple[str, ...]
    commit: str


class Actor(NamedTuple):
    """Who acts, and when."""

    author: str
    at: int

    def on(self, finding: str) -> _Header:
        return {"version": events.VERSION, "finding": finding, "author": self.author, "at": self.at}


def checked(text: str, name: str, limit: int) -> str:
    """A topic, statement, cue or reason as it is stored."""
    unit = f"characters in the {name}"
    if len(text) > 4 * limit:
        limits.at_most(len(text), limit, unit)
    text = clean(text)
    limits.at_most(len(text), limit, unit)
    if not text:
        raise Refusal(Code.INVALID_ARGUMENT, f"The {name} is empty. Give one.")
    refuse_secrets(text, name)
    return text


def checked_cues(given: Sequence[str]) -> tuple[str, ...]:
    """Cues as they are stored, without blank ones and repeats."""
    typed = list(dict.fromkeys(cue for cue in given if cue.strip()))
    limits.at_most(len(typed), limits.CUES, "cues")
    return tuple(dict.fromkeys(checked(cue, "cue", limits.CUE_CHARS) for cue in typed))


def checked_search(text: str) -> str:
    """A search's text, which is stored exactly as it was given."""
    limits.at_most(len(text), limits.SEARCH_CHARS, "characters in a search")
    if not (text.strip() and is_plain(text)):
        raise Refusal(
            Code.INVALID_ARGUMENT,
            f"The search {quoted(text)} is blank, or has a line break, a tab or a hidden "
            "character. Give a piece of one line.",
        )
    refuse_secrets(text, "search")
    return text


def default_scope(sources: Sequence[Source]) -> str:
    """The deepest folder that has every cited file in it, and all that was searched."""
    places = [source.path if source.search else paths.folder(source.path) for source in sources]
    return "/" + posixpath.commonpath(places)


def category(word: str) -> Category:
    choices: tuple[Category, ...] = get_args(Category)
    for choice in choices:
        if word.strip().lower() in (choice, ""):
            return choice
    raise Refusal(
        Code.INVALID_ARGUMENT, f"{quoted(word)} is not a category. Use {', '.join(choices)}."
    )


def verdict(word: str) -> Verdict:
    if found := _VERDICTS.get(word.strip().lower().removesuffix("s")):
        return found
    raise Refusal(
        Code.INVALID_ARGUMENT, f"{quoted(word)} is not a verdict. Use {', '.join(_VERDICTS)}."
    )


def claim(topic: str, statement: str, kind: Category, scope: str) -> Claim:
    hashes = events.text_hash(topic), events.text_hash(statement)
    return Claim(kind, scope, *hashes, topic=topic, statement=statement)


def live(finding: Finding) -> Finding:
    if finding.retracted:
        raise Refusal(
            Code.RETRACTED, f"{finding.id} was retracted, for good. Record a new finding instead."
        )
    return finding


def record(
    actor: Actor,
    said: Claim,
    sources: tuple[Source, ...],
    citations: tuple[Citation, ...] = (),
    *,
    cues: tuple[str, ...] = (),
    commit: str = "",
) -> Recorded:
    vouched = Vouched(sources=sources, citations=citations, cues=cues, commit=commit)
    return events.sealed(Recorded(**actor.on(_id(actor, said, sources)), claim=said, **vouched))


def confirm(actor: Actor, judge: Judge, finding: Finding, vouched: Vouched) -> list[Event]:
    """Nothing if this author already vouches for the same evidence, so a retry adds nothing."""
    made = bringing_back(actor, live(finding))
    settles = tuple(correction.id for correction in judge.retracted_corrections(finding))
    earlier = ((e.author, e.sources, e.citations) for e in judge.surviving(finding))
    is_repeat = (actor.author, vouched["sources"], vouched["citations"]) in earlier
    if is_repeat and vouched["cues"] in ((), finding.cues) and not settles:
        return made
    header = (_after_cues(actor, finding) if vouched["cues"] else actor).on(finding.id)
    return [*made, events.sealed(Confirmed(**header, **vouched, settles=settles))]


def edit(actor: Actor, finding: Finding, said: Claim, cues: tuple[str, ...]) -> list[Event]:
    """Give it the spelling and category of `said`, and exactly these cues, unless it has them."""
    old = live(finding).claim
    is_respelled = (old.topic, old.statement) != (said.topic, said.statement)
    if not is_respelled and (old.category, finding.cues) == (said.category, cues):
        return []
    return [edited(_after_cues(actor, finding), finding.id, said, cues)]


def edited(actor: Actor, finding: str, said: Claim, cues: tuple[str, ...]) -> Edited:
    topic, statement, header = said.topic, said.statement, actor.on(finding)
    return events.sealed(
        Edited(**header, topic=topic, statement=statement, category=said.category, cues=cues)
    )


def _after_cues(actor: Actor, finding: Finding) -> Actor:
    """The newest cues count, and an earlier author's clock may have been ahead."""
    earlier = (event.at + 1 for event in finding.events if events.words_of(event))
    return actor._replace(at=max([actor.at, *earlier]))


def bringing_back(actor: Actor, finding: Finding) -> list[Event]:
    """To vouch for a finding brings it back, if it was retired only by undoing its record."""
    everywhere = [retirement for retirement in finding.retirements if not retirement.outdated]
    refuse_if_retired(finding)
    return [events.sealed(Undone(**actor.on(finding.id), undoes=each.id)) for each in everywhere]


def refuse_if_retired(finding: Finding) -> None:
    for retirement in finding.retirements:
        if not (retirement.outdated or retirement.undoes):
            raise Refusal(
                Code.RETIRED,
                f"{finding.id} says this, and {quoted(events.shown(retirement.author))} retired "
                f"it: {quoted(retirement.reason)}. If that was a mistake, the user can run "
                f"`learnd undo {finding.id[:8]}`.",
            )


def correct(
    actor: Actor, judge: Judge, old: Finding, successor: Claim | Finding, vouched: Vouched
) -> Corrected:
    """Without `cues`, a successor that keeps the topic or the statement keeps the old one's."""
    if isinstance(successor, Finding):
        id_, said, has_cues = successor.id, successor.claim, bool(successor.cues)
    else:
        id_, said, has_cues = _id(actor, successor, vouched["sources"]), successor, False
    retractors = {event.author for event in judge.ledger.retractions.get(said.statement_hash, ())}
    earlier = judge.ledger.by_id.get(id_)
    if actor.author in retractors or (earlier and earlier.retracted):
        raise barred()
    matched = {event.id: judge.matches(event) for event in live(old).evidence}
    if said.statement_hash != old.claim.statement_hash:
        matched = {event.id: _is_about_this_code(judge, event) for event in old.evidence}
        # What says the same of this code is as wrong, whichever finding says it.
        alike = (e for f in judge.ledger.relations.agreeing(old) for e in judge.surviving(f))
        matched |= {event.id: True for event in alike if judge.matches(event)}
    is_same_subject = (
        said.topic_hash == old.claim.topic_hash or said.statement_hash == old.claim.statement_hash
    )
    if is_same_subject and not (vouched["cues"] or has_cues):
        vouched = vouched | {"cues": old.cues}
    return events.sealed(
        Corrected(
            **actor.on(id_),
            claim=None if isinstance(successor, Finding) else successor,
            **vouched,
            replaces=old.id,
            refuted=tuple(id_ for id_, matches in matched.items() if matches),
            outdated=tuple(id_ for id_, matches in matched.items() if not matches),
        )
    )


def _is_about_this_code(judge: Judge, evidence: Evidence) -> bool:
    """If only code beside the lines that its recorder chose has changed, it was wrong before."""
    return all(
        source.landmarks and judge.reading(source.path).deciding_changed(source) is False
        for source in judge.changed(evidence)
    )


def as_the_team_has_it(ledger: Ledger, finding: Finding) -> Finding:
    """A member's finding with the same words on one of its files, if this one is from outside.

    Teammates lack a finding from outside the team, so nothing said about that one would reach them.
    """
    twins = ledger.twins_on(finding.claim, finding.paths) if finding.is_local else ()
    shared = (twin for twin in twins if not twin.is_local)
    return max(shared, key=lambda twin: twin.slot, default=finding)


def relate(
    actor: Actor,
    judge: Judge,
    finding: str,
    statement_hash: str,
    other: Finding,
    given: Verdict,
    new: Sequence[Event] = (),
) -> Related:
    """A verdict on `finding` and `other`. `new` events, of the same step, may record `finding`."""
    ledger = judge.ledger
    if live(other).id == finding:
        raise Refusal(Code.INVALID_ARGUMENT, "A verdict is about two findings. Give another id.")
    if other.claim.statement_hash == statement_hash and given != "agrees":
        raise Refusal(
            Code.INVALID_ARGUMENT,
            "The two statements are identical, so they agree. Correct the one that is wrong.",
        )
    earlier = ledger.relations.verdict_events(statement_hash, other.claim.statement_hash)
    seen = tuple(event.id for event in earlier)
    ours = [event.id for event in new if isinstance(event, Evidence)]
    ours += _matching(judge, ledger.by_id[finding]) if finding in ledger.by_id else ()
    theirs = _matching(judge, other)
    disputed = (*ours, *theirs) if given == "contradicts" and ours and theirs else ()
    header = actor.on(finding)
    return events.sealed(
        Related(**header, other=other.id, verdict=given, supersedes=seen, disputed=disputed)
    )


def _matching(judge: Judge, finding: Finding) -> list[str]:
    return [event.id for event in finding.evidence if judge.matches(event)]


def barred() -> Refusal:
    return Refusal(
        Code.RETRACTED,
        "This statement was retracted, and cannot be recorded again. If something like it "
        "is true, read the code again and say what you find.",
    )


def _id(actor: Actor, said: Claim, sources: tuple[Source, ...]) -> str:
    return events.finding_id(actor.author, said.statement_hash, events.subject_hash(said, sources))
