"""Turns the model's values into the protocol's."""

from collections.abc import Sequence
from datetime import UTC, datetime

import msgspec

from learnd_daemon.delivery import entries
from learnd_daemon.model import events, reasons
from learnd_daemon.model.events import Corrected, Event, Evidence, Newer, Related, Retracted
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.states import Judge, State
from learnd_daemon.model.steps import Step, for_agent
from learnd_daemon.model.text import visible
from learnd_daemon.store.checkouts import Registration
from learnd_daemon.workspaces.checkout import Checkout
from learnd_proto.v1 import learnd_pb2 as pb


def for_review(
    checkout: Checkout, finding: Finding, state: State, place: str | None = None
) -> pb.Finding:
    """A finding in any state, with why it is in that state.

    `place` is what `elsewhere.among` gave for it, and None if it is this checkout's own.
    """
    view = as_judged(checkout.judge, finding, state)
    if state.held:
        view.since = timestamp(held_since(checkout, finding, state))
    if state is State.CONFLICT:
        add_steps(view, [Step("resolve", finding.id, view.partner_ids[0])])
    elif state is State.STALE and place is None:
        add_steps(view, [Step("inspect", finding.id)])
    return _placed(view, place)


def as_judged(judge: Judge, finding: Finding, state: State) -> pb.Finding:
    """A finding as it stands in any code, such as another commit's, where nothing can be done."""
    if finding.live:
        view = pb.Finding(**msgspec.to_builtins(entries.full(judge, finding)), cues=finding.cues)
        view.review_only = state is not State.CURRENT
    else:
        view = pb.Finding(id=finding.id, topic=finding.claim.topic)
    view.state, view.scope = state.word, finding.claim.scope
    view.reason = reasons.short(judge, finding, state)
    if state is State.STALE:
        view.deciding_changed = bool(reasons.deciding_changed(judge, finding))
    elif state is State.CONFLICT:
        view.partner_ids.extend(partner.id for partner in judge.partners(finding))
    elif state is State.REPLACED:
        view.successor_id = reasons.successor(judge, finding).id
    return view


def brief(
    checkout: Checkout, finding: Finding, state: State, place: str | None = None
) -> pb.Finding:
    """What one line of a list shows."""
    reason = reasons.short(checkout.judge, finding, state)
    view = pb.Finding(id=finding.id, topic=finding.claim.topic, state=state.word, reason=reason)
    return _placed(view, place)


def _placed(view: pb.Finding, place: str | None) -> pb.Finding:
    if place is not None and view.state == State.STALE.word:
        view.elsewhere, view.place, view.reason = True, place, reasons.elsewhere(place)
    return view


def add_steps(view: pb.Finding, steps: Sequence[Step]) -> None:
    """Set what can be done next: as data, and as `next_step`, its wording for an agent."""
    del view.steps[:]
    view.steps.extend(pb.Step(**msgspec.to_builtins(step)) for step in steps)
    view.next_step = for_agent(steps)


def add_use(view: pb.Finding, checkout: Checkout, finding: Finding) -> None:
    use = checkout.workspace.usage.of(finding)
    view.given, view.missed = use.given, use.missed


def held_since(checkout: Checkout, finding: Finding, state: State) -> int:
    """In milliseconds. Derived from file and event times, so that it survives a restart."""
    judge = checkout.judge
    involved = [finding, *(judge.partners(finding)[:1] if state is State.CONFLICT else ())]
    changed = judge.changed(judge.evidence(finding))
    return max(
        [checkout.tracker.changed_ns(source.path) // 1_000_000 for source in changed]
        + [event.at for each in involved for event in each.events]
    )


def happening(event: Event, about: Finding) -> pb.Happening:
    own, other_id = event.finding == about.id, ""
    if isinstance(event, Corrected):
        other_id = event.replaces if own else event.finding
        detail = f"replaces {other_id[:8]}" if own else f"replaced by {other_id[:8]}"
    elif isinstance(event, Related):
        other_id = event.other if own else event.finding
        detail = f"{event.verdict}: {other_id[:8]}"
    elif isinstance(event, Retracted):
        detail = "by the hub's operator" if event.by_operator else ""
    elif isinstance(event, events.Retired):
        detail = event.reason
    elif isinstance(event, events.Undone):
        detail = next((events.kind(e) for e in about.events if e.id == event.undoes), "")
    elif isinstance(event, Newer):
        detail = f"version {event.version}"
    else:
        detail = _cited(event) if isinstance(event, Evidence) else ""
    return pb.Happening(
        kind=events.kind(event),
        author=events.shown(event.author),
        at=timestamp(event.at),
        detail=detail,
        other_id=other_id,
    )


def _cited(event: Evidence) -> str:
    cited = (
        f"{s.path} searched" if s.search else f"{s.path} at blob {s.blob[:8]}"
        for s in event.sources
    )
    return ", ".join(dict.fromkeys(cited))


def checkout(entry: Registration, is_open: bool) -> pb.Checkout:
    root, origin = visible(entry.root), visible(entry.origin)
    return pb.Checkout(
        root=root, workspace=entry.workspace, origin=origin, mode=entry.mode, open=is_open
    )


def timestamp(milliseconds: int) -> str:
    return datetime.fromtimestamp(milliseconds // 1000, UTC).isoformat().replace("+00:00", "Z")
