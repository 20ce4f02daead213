"""Decides which events retire findings, and which take back what people did.

Anyone may do either. Neither erases anything, nor touches a finding that was retracted.
"""

from collections.abc import Callable, Iterable, Sequence

from learnd_daemon.model import authoring, events, graphs, reasons
from learnd_daemon.model.authoring import Actor
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.events import (
    Corrected,
    Event,
    Newer,
    Recorded,
    Related,
    Retired,
    Retracted,
    Undone,
)
from learnd_daemon.model.findings import Finding, order
from learnd_daemon.model.ledger import Ledger
from learnd_daemon.model.states import Judge, State

_TAKEN_BACK = "its record was undone"


def refuse_retiring(judge: Judge, finding: Finding) -> None:
    if judge.own_state(authoring.live(finding)) is State.REPLACED:
        heir = reasons.successor(judge, finding)
        raise Refusal(
            Code.INVALID_ARGUMENT,
            f"{finding.id} is out of use already: {heir.id} replaced it. Did you mean that one?",
        )


def retire(actor: Actor, judge: Judge, findings: Iterable[Finding], reason: str) -> list[Event]:
    """One that matches here is retired everywhere, and so are its very words on the same code."""
    outdated: dict[Finding, tuple[str, ...]] = {}
    for finding in findings:
        refuse_retiring(judge, finding)
        if judge.own_state(finding) is State.RETIRED:
            continue
        if not _matches(judge, finding):
            outdated[finding] = tuple(event.id for event in finding.evidence)
            continue
        outdated |= dict.fromkeys(_same_words(judge, finding), ())
    return [
        events.sealed(Retired(**actor.on(finding.id), reason=reason, outdated=seen))
        for finding, seen in outdated.items()
    ]


def latest(ledger: Ledger, finding: Finding) -> Event | None:
    """The last thing done to it that can be taken back."""
    if finding.retired:  # Whatever a teammate's clock said, or did meanwhile.
        return finding.retirements[0]
    newest_first = sorted(ledger.history(finding), key=order, reverse=True)
    actions = (_action(ledger, event) for event in newest_first)
    return next((action for action in actions if action and _stands(ledger, action)), None)


def select(ledger: Ledger, done: Iterable[Event]) -> list[Event]:
    """Of what was `done`, the actions that can be taken back, newest first.

    A record takes along the copies that followed a move of its code. What else was done to such a
    finding is left alone, so that to undo twice does not bring it back. A retirement takes along
    those that `retire` made with it.
    """
    actions = {action.id: action for event in done if (action := _action(ledger, event))}
    recorded = {ledger.by_id[e.finding] for e in actions.values() if events.claim_of(e)}
    for finding in list(recorded):
        for heir in ledger.relations.heirs(finding):
            if heir.record and heir.claim.statement_hash == finding.claim.statement_hash:
                actions[heir.record.id] = heir.record
                recorded.add(heir)

    for retirement in [action for action in actions.values() if isinstance(action, Retired)]:
        twins = ledger.by_statement[ledger.by_id[retirement.finding].claim.statement_hash]
        for other in (other for twin in twins if twin.live for other in twin.retirements):
            if (other.author, other.at) == (retirement.author, retirement.at):
                actions[other.id] = other

    def is_needed(action: Event) -> bool:
        is_its_own = isinstance(action, Related) or events.claim_of(action)
        return bool(is_its_own) or ledger.by_id[action.finding] not in recorded

    kept = (action for action in actions.values() if _stands(ledger, action) and is_needed(action))
    return sorted(kept, key=order, reverse=True)


def undo(actor: Actor, ledger: Ledger, actions: Sequence[Event]) -> list[Event]:
    """The events that take back `actions`, as `select` gave them."""
    recorded = {ledger.by_id[action.finding] for action in actions if events.claim_of(action)}
    made: list[Event] = []
    for action in actions:
        finding = ledger.by_id[action.finding]
        header = actor.on(finding.id)
        if not events.claim_of(action):
            made.append(events.sealed(Undone(**header, undoes=action.id)))
            continue
        # What it replaced stays replaced if a later correction, which stands, built on it.
        is_last = all(heir.retired for heir in ledger.relations.heirs(finding) - recorded)
        own = [event.id for event in finding.events if isinstance(event, Recorded | Corrected)]
        undoes = tuple(own) if is_last else ()
        made.append(events.sealed(Retired(**header, reason=_TAKEN_BACK, undoes=undoes)))
    return made


def done_to(
    ledger: Ledger, findings: Sequence[Finding], wanted: Callable[[Event], bool]
) -> list[Event]:
    """The wanted events about `findings`, or about any if there are none."""
    histories = map(ledger.history, findings) if findings else (f.events for f in ledger.findings)
    return [event for history in histories for event in history if wanted(event)]


def _same_words(judge: Judge, finding: Finding) -> list[Finding]:
    """Itself, what it moved from or to, and others with its statement that match on its files."""
    relations = judge.ledger.relations
    lineage = graphs.reach([finding], relations.predecessors) | relations.heirs(finding)
    return [
        twin
        for twin in judge.ledger.by_statement[finding.claim.statement_hash]
        if twin.live and not twin.retired and not twin.copied
        if twin in lineage or (_matches(judge, twin) and set(twin.paths) & set(finding.paths))
    ]


def _matches(judge: Judge, finding: Finding) -> bool:
    return any(map(judge.matches, judge.surviving(finding)))


def _action(ledger: Ledger, event: Event) -> Event | None:
    """The event itself, as a rule. To bring a finding back is to record it again."""
    finding = ledger.by_id[event.finding]
    if not finding.live or isinstance(event, Newer | Retracted):
        return None
    if not isinstance(event, Undone):
        return event
    target = next((each for each in finding.events if each.id == event.undoes), None)
    return finding.record if isinstance(target, Retired) and target.undoes else None


def _stands(ledger: Ledger, action: Event) -> bool:
    finding = ledger.by_id[action.finding]
    is_retired_record = events.claim_of(action) and any(
        retirement.reason == _TAKEN_BACK for retirement in finding.retirements
    )
    return action.id not in finding.undone and not is_retired_record
