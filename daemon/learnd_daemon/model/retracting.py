"""Decides which events retract a finding, who may make them, and what the reply says.

`retractions` has the rules for what those events take with them.
"""

from collections.abc import Sequence
from typing import NamedTuple

from learnd_daemon.model import events
from learnd_daemon.model.authoring import Actor
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.events import Claim, Corrected, Event, Retracted
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.ledger import Ledger
from learnd_daemon.model.states import HELD, Judge, State
from learnd_daemon.model.text import quoted

_MOST_LISTED = 10


class Retraction(NamedTuple):
    """The events that retract a finding, and what they do in one checkout."""

    events: list[Event]
    erased: list[Finding]
    """The finding, then the copies that go with it."""
    restored: list[Finding]
    """Those that it had replaced or held."""
    kept: list[Finding]
    """Others with its statement, which stay."""
    states: dict[Finding, State]


def retraction(
    record: events.Evidence, said: Claim, at: int, by_operator: bool = False
) -> Retracted:
    """The event that retracts the finding that `record` made, in its author's name."""
    return events.sealed(
        Retracted(
            **Actor(record.author, at).on(record.finding),
            statement_hash=said.statement_hash,
            subject_hash=events.subject_hash(said, record.sources),
            by_operator=by_operator,
        )
    )


def retract(ledger: Ledger, finding: Finding, names: set[str], at: int) -> list[Event]:
    """Retract `finding`, and its twins under any of the `names` that stand for this person."""
    if finding.record and finding.author not in names:
        raise Refusal(
            Code.NOT_AUTHOR,
            f"Only its author, {quoted(events.shown(finding.author))}, can retract {finding.id}. "
            "Anyone can correct or retire it.",
        )
    twins = ledger.by_statement.get(finding.claim.statement_hash, ())
    made: list[Event] = [
        retraction(twin.record, twin.claim, at)
        for twin in twins
        if twin.record and twin.live and twin.author in names
    ]
    _refuse_if_moved(ledger, finding, names)
    _refuse_if_borrowed(ledger, finding, made, names)
    return made


def follow_suit(ledger: Ledger, batch: Sequence[Event], actor: Actor) -> list[Event]:
    """Retractions of the actor's own findings that go with what others retract in `batch`.

    With these they go everywhere: also on a hub or machine that never had the original. None is
    made that would take any other finding with it.
    """
    going = ledger.taken_by(batch)
    done = {
        e.statement_hash for e in batch if isinstance(e, Retracted) and e.author == actor.author
    }
    by_statement: dict[str, list[Event]] = {}
    for finding in filter(None, map(ledger.by_id.get, sorted(going))):
        record, said = finding.record, finding.claim
        if record and finding.live and record.author == actor.author:
            by_statement.setdefault(said.statement_hash, []).append(
                retraction(record, said, actor.at)
            )
    return [
        event
        for statement, made in by_statement.items()
        if statement not in done and ledger.taken_by(made) <= going
        for event in made
    ]


def foresee(judge: Judge, finding: Finding, made: list[Event]) -> Retraction:
    """What the events `made` would do here, tried on a copy of all that they bear on."""
    ledger, trial = judge.ledger, Ledger()
    affected = sorted(ledger.dependents(ledger.families.members(finding)), key=lambda f: f.slot)
    if affected == [finding]:
        return Retraction(made, [finding], [], [], {finding: State.RETRACTED})
    trial.own_names, trial.lapses = ledger.own_names, ledger.lapses
    trial.load([*(event for other in ledger.dependents(affected) for event in other.events), *made])
    after = Judge(trial, judge.reading)
    states = {other: after.state(trial.by_id[other.id]) for other in affected}
    twins = [twin for twin in _copies(ledger, finding) if twin.listed]
    erased = [twin for twin in twins if states[twin] is State.RETRACTED]
    restored = [
        other
        for other, state in states.items()
        if state in (State.CURRENT, *HELD)
        and judge.state(other) in {State.REPLACED, State.CONFLICT} - {state}
    ]
    kept = [twin for twin in twins if twin not in erased and twin not in restored]
    return Retraction(made, [finding, *erased], restored, kept, states)


def _copies(ledger: Ledger, finding: Finding) -> list[Finding]:
    """The other live findings with its statement."""
    twins = ledger.by_statement.get(finding.claim.statement_hash, ())
    return [twin for twin in twins if twin.live and twin is not finding]


def notes(done: Retraction) -> list[str]:
    """For the reply: what else it did."""
    gone = [copy.id for copy in done.erased[1:]]
    stay = [f"{copy.id} by {quoted(events.shown(copy.author))}" for copy in done.kept]
    held = [other.id for other in done.restored if done.states[other].held]
    current = [other.id for other in done.restored if not done.states[other].held]
    notes = []
    if gone:
        notes.append(f"Retracted with it, as copies of its statement: {_listed(gone)}.")
    if stay:
        notes.append(
            f"The same statement stays in {_listed(stay)}, which did not come from this finding. "
            "Only its author can retract that; anyone can correct or retire it."
        )
    if held:
        notes.append(f"It brings back {_listed(held)}, held until someone confirms or retires it.")
    if current:
        notes.append(f"Delivered again, now that it is gone: {_listed(current)}.")
    return notes


def _listed(items: Sequence[str]) -> str:
    more = len(items) - _MOST_LISTED
    return ", ".join(items[:_MOST_LISTED]) + (f" and {more:,} more" if more > 0 else "")


def _refuse_if_moved(ledger: Ledger, finding: Finding, names: set[str]) -> None:
    """Whoever tidies away what they have moved does not mean to lose it in its new place."""
    heirs, cited = ledger.relations.heirs(finding), events.locations(finding.sources)
    for heir in reversed(_copies(ledger, finding)):
        if heir in heirs and heir.author in names and events.locations(heir.sources) != cited:
            raise Refusal(
                Code.INVALID_ARGUMENT,
                f"{finding.id} has moved to {heir.id}, with the same statement, which a retraction "
                f"would erase too. Leave it as it is, or retract {heir.id} to erase both.",
            )


def _refuse_if_borrowed(
    ledger: Ledger, finding: Finding, made: Sequence[Event], names: set[str]
) -> None:
    """Having moved another's statement gives no right to erase where others have moved it since."""
    taken, others = ledger.taken_by(made), _copies(ledger, finding)
    lost = [twin for twin in others if twin.id in taken and twin.author not in names]
    staying = {twin.id: twin for twin in others if twin.id not in taken}
    for twin in (finding, *others) if lost else ():
        record = twin.record
        if twin.id in taken and isinstance(record, Corrected) and record.replaces in staying:
            original = staying[record.replaces]
            raise Refusal(
                Code.NOT_AUTHOR,
                f"This statement came from {original.id}, and retracting would also erase "
                f"{lost[0].id}, which is not yours. Correct or retire it.",
            )
