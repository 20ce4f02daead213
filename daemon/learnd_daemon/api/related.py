"""Shows the findings that a write's reply asks its author to compare."""

import msgspec

from learnd_daemon.api import views
from learnd_daemon.delivery import entries, neighbours
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.states import MOST_PARTNERS, State
from learnd_daemon.model.steps import Step
from learnd_daemon.workspaces.checkout import Checkout
from learnd_proto.v1 import learnd_pb2 as pb


async def related(checkout: Checkout, finding: Finding) -> list[pb.Finding]:
    found = await neighbours.related(checkout, finding)
    held_with = set(checkout.judge.held_with(finding))
    shown = [_view(checkout, finding, other, state) for other, state in found.items()]
    for other, view in zip(found, shown, strict=True):
        if other in held_with:  # One that is only alike needs nothing done.
            views.add_steps(view, [Step("resolve", finding.id, other.id)])
    for view in shown[MOST_PARTNERS:]:  # A large dispute is named, and not told in full.
        view.statement = ""
    return shown


def _view(checkout: Checkout, finding: Finding, other: Finding, state: State) -> pb.Finding:
    view = pb.Finding(id=other.id, state=state.word)
    if neighbours.may_show(checkout, finding, other, state):
        view.topic, view.statement = other.claim.topic, other.claim.statement
        view.review_only = state.held
    else:
        held = entries.held(checkout.judge, other, state)
        view.MergeFrom(pb.Finding(sources=msgspec.to_builtins(held.sources)))
        view.cues.extend(filter(None, [held.cue]))
    return view
