"""Shows the findings that a write's reply asks its author to compare."""

import msgspec

from learnd_daemon.api import views
from learnd_daemon.delivery import entries, neighbours
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.states import State
from learnd_daemon.model.steps import Step
from learnd_daemon.workspaces.checkout import Checkout
from learnd_proto.v1 import learnd_pb2 as pb


async def related(checkout: Checkout, finding: Finding) -> list[pb.Finding]:
    found = await neighbours.related(checkout, finding)
    return [_view(checkout, finding, other, state) for other, state in found.items()]


def _view(checkout: Checkout, finding: Finding, other: Finding, state: State) -> pb.Finding:
    view = pb.Finding(id=other.id, state=state.word)
    if neighbours.may_show(checkout, finding, other, state):
        view.topic, view.statement = other.claim.topic, other.claim.statement
        view.review_only = state.held
    else:
        held = entries.held(checkout.judge, other, state)
        view.MergeFrom(pb.Finding(sources=msgspec.to_builtins(held.sources)))
        view.cues.extend(filter(None, [held.cue]))
    # One that is only alike needs nothing done.
    if other in checkout.judge.held_with(finding):
        views.add_steps(view, [Step("resolve", finding.id, other.id)])
    return view
