"""The writes that take no new evidence: verdicts, retracting, retiring, undoing and editing."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from learnd_daemon.model import authoring, events, limits, recording, retracting, undoing
from learnd_daemon.model.authoring import checked
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.events import Event, Retired, Undone
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.ledger import Ledger
from learnd_daemon.model.recording import Decision
from learnd_daemon.model.states import State
from learnd_daemon.workspaces.checkout import Checkout
from learnd_daemon.writes.written import Written, store

_NEVER = 2**62


class Wanted(NamedTuple):
    """Which actions to take back. `UndoRequest` describes the fields."""

    ids: Sequence[str]
    by: str
    since: int
    until: int
    event_ids: frozenset[str]
    asked_at: int


async def resolve(checkout: Checkout, id_: str, other_id: str, word: str) -> Written:
    verdict, ledger = authoring.verdict(word), checkout.ledger
    finding, other = ledger.find(id_), ledger.find(other_id)
    async with checkout.workspace.turn():
        actor, said = checkout.workspace.actor(), authoring.live(finding).claim.statement_hash
        pair = [authoring.as_the_team_has_it(ledger, authoring.live(f)) for f in (finding, other)]
        ours, theirs = pair if pair[0] is not pair[1] else (finding, other)
        if verdict == "contradicts":  # It names the evidence that matches the disk now.
            await checkout.gated(lambda gate: (gate.state(ours), gate.state(theirs)))
        made = authoring.relate(actor, checkout.judge, ours.id, said, theirs, verdict)
        return await store(checkout, Decision("related", finding.id, [made]))


async def plan_retraction(checkout: Checkout, finding: Finding) -> retracting.Retraction:
    workspace, ledger = checkout.workspace, checkout.ledger
    affected = ledger.dependents(ledger.families.members(finding))
    await checkout.gated(lambda gate: list(map(gate.state, affected)))
    made = retracting.retract(ledger, finding, workspace.names, workspace.actor().at)
    return retracting.foresee(checkout.judge, finding, made)


async def retract(checkout: Checkout, id_: str) -> Written:
    finding = checkout.ledger.find(id_)
    async with checkout.workspace.turn():
        plan = await plan_retraction(checkout, finding)
        waiting = await checkout.store(plan.events)
    return Written("retracted", finding, retracting.notes(plan) + waiting)


async def retire(
    checkout: Checkout, ids: Sequence[str], reason: str
) -> tuple[Written, list[Finding]]:
    """Also gives all that is retired: those named, then others with their words."""
    limits.at_most(len(ids), limits.CONFIRMED_AT_ONCE, "ids")
    ledger, reason = checkout.ledger, checked(reason, "reason", limits.REASON_CHARS)
    named = list(dict.fromkeys(map(ledger.find, ids or [""])))
    async with checkout.workspace.turn():
        alike = [other for finding in named for other in ledger.relations.agreeing(finding)]
        await checkout.gated(lambda gate: list(map(gate.state, named + alike)))
        made = undoing.retire(checkout.workspace.actor(), checkout.judge, named, reason)
        notes = await checkout.store(made)
    retired = list(dict.fromkeys([*named, *(ledger.by_id[event.finding] for event in made)]))
    agreeing = {other for finding in retired for other in ledger.relations.agreeing(finding)}
    if left := sorted(f.id for f in agreeing if checkout.index.state(f) is State.CURRENT):
        notes.append(f"Still delivered, and saying the same: {', '.join(left)}.")
    return Written("retired", named[0], notes, [event.id for event in made]), retired


async def undo(checkout: Checkout, wanted: Wanted, dry_run: bool) -> tuple[list[Event], list[str]]:
    """The actions that are taken back, and notes for the caller."""
    if dry_run:
        return await _actions(checkout, wanted), []
    async with checkout.workspace.turn():
        actions = await _actions(checkout, wanted)
        made = undoing.undo(checkout.workspace.actor(), checkout.ledger, actions)
        return actions, await checkout.store(made)


async def _actions(checkout: Checkout, wanted: Wanted) -> list[Event]:
    limits.at_most(len(wanted.ids), limits.CONFIRMED_AT_ONCE, "ids")
    ledger, (ids, by, since, until, event_ids, asked_at) = checkout.ledger, wanted
    findings = [authoring.live(ledger.find(id_)) for id_ in ids]
    if not (by or since or until or event_ids):
        if not findings:
            raise Refusal(Code.INVALID_ARGUMENT, "Say what to undo: ids, an author or a time.")
        fresh = [f for f in findings if not _is_retry(ledger, f, asked_at)]
        return undoing.select(ledger, filter(None, (undoing.latest(ledger, f) for f in fresh)))

    def is_named(author: str) -> bool:
        if by:
            return by.casefold() in (author.casefold(), events.shown(author).casefold())
        return author in ledger.own_names or not (since or until)

    first, last = min(since, _NEVER), min(until or _NEVER, _NEVER)
    is_importer = is_named(checkout.workspace.actor().author)
    imported = await checkout.workspace.imported(first, last) if is_importer else set()

    def is_wanted(event: Event) -> bool:
        if event_ids and event.id not in event_ids:
            return False
        return event.id in imported or (first <= event.at <= last and is_named(event.author))

    return undoing.select(ledger, undoing.done_to(ledger, findings, is_wanted))


def _is_retry(ledger: Ledger, finding: Finding, asked_at: int) -> bool:
    """Whether the call was carried out already, and sent again because its reply was lost."""
    family = ledger.families.members(finding)
    undoings = (e for f in family for e in f.events if isinstance(e, Undone | Retired))
    return any(0 < asked_at < event.at and event.author in ledger.own_names for event in undoings)


async def edit(
    checkout: Checkout, id_: str, texts: Mapping[str, str], cues: Sequence[str] | None, version: str
) -> Written:
    """`texts` may have a topic, a statement and a category. What is not given is kept."""
    old = checkout.ledger.find(id_)
    async with checkout.workspace.turn():
        await checkout.state(old)
        kept = authoring.live(old).claim
        said = authoring.claim(
            checked(texts.get("topic", kept.topic), "topic", limits.TOPIC_CHARS),
            checked(texts.get("statement", kept.statement), "statement", limits.STATEMENT_CHARS),
            authoring.category(texts.get("category", kept.category)),
            kept.scope,
        )
        new_cues = old.cues if cues is None else authoring.checked_cues(cues)
        actor, judge = checkout.workspace.actor(), checkout.judge
        return await store(checkout, recording.edit(actor, judge, old, said, new_cues, version))
