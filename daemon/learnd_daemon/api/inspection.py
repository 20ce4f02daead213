"""Answers `Inspect`: a page of the whole layer, or one finding with its history and diffs."""

from learnd_daemon.api import calls, views
from learnd_daemon.api.daemon import Daemon
from learnd_daemon.changes.branches import elsewhere
from learnd_daemon.changes.review import inspection
from learnd_daemon.evidence import disk
from learnd_daemon.freshness.gate import Gate
from learnd_daemon.model import reasons
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.states import HELD, SHOWN, State
from learnd_daemon.model.text import NOTICE, quoted
from learnd_daemon.workspaces.checkout import Call, Checkout
from learnd_proto.v1 import learnd_pb2 as pb

_PAGE, _LARGEST_PAGE = 20, 1_000
_MOST_HISTORY = 30
_FILTERS = {
    "": SHOWN,
    "all": SHOWN,
    "held": HELD,
    **{state.word: (state,) for state in SHOWN},
}


async def inspect(daemon: Daemon, request: pb.InspectRequest) -> pb.InspectReply:
    call = await calls.locate(daemon, request)
    if request.id:
        return await _one(daemon, call.checkout, call.checkout.ledger.find(request.id))
    return await _page(daemon, call, request)


async def _page(daemon: Daemon, call: Call, request: pb.InspectRequest) -> pb.InspectReply:
    checkout, ledger = call.checkout, call.checkout.ledger
    wanted = _FILTERS.get(request.state.strip().lower())
    if wanted is None:
        choices = ", ".join(filter(None, _FILTERS))
        raise Refusal(
            Code.INVALID_ARGUMENT, f"{quoted(request.state)} is not a state. Use {choices}."
        )
    scope = await disk.run(call.place.root, call.place.scope, request.scope, also=[request.scope])
    if request.cursor and request.cursor not in ledger.by_id:
        raise Refusal(Code.INVALID_ARGUMENT, "That cursor is not from this list. Start again.")
    # A later page continues the picture that the first one took.
    await (checkout.judge_all() if request.cursor else checkout.sweep())
    slots = checkout.index.slots_in(wanted)
    if request.scope:
        slots = slots[checkout.workspace.ranking.in_scope(slots, scope)]
    left = slots[slots < ledger.by_id[request.cursor].slot] if request.cursor else slots
    newest = left[::-1][: min(request.page_size or _PAGE, _LARGEST_PAGE)].tolist()
    page = [ledger.findings[slot] for slot in newest]
    places = await elsewhere.among(daemon, checkout, page)
    view = views.brief if request.brief else views.for_review
    return pb.InspectReply(
        notice=NOTICE,
        findings=[view(checkout, f, checkout.index.state(f), places.get(f)) for f in page],
        next_cursor=page[-1].id if len(page) < len(left) else "",
        total=len(slots),
    )


async def _one(daemon: Daemon, checkout: Checkout, finding: Finding) -> pb.InspectReply:
    stale = await checkout.state(finding) is State.STALE
    place = (await elsewhere.among(daemon, checkout, [finding])).get(finding)
    ours = stale and place is None
    explanation = await inspection.explain(checkout, daemon.parser, finding) if ours else None

    def describe(gate: Gate) -> list[pb.Finding]:
        state = gate.state(finding)
        partners = checkout.judge.partners(finding) if state is State.CONFLICT else []
        shown = views.for_review(checkout, finding, state, place)
        if explanation and state is State.STALE:
            shown.reason = reasons.reason(checkout.judge, finding, state)
            _add_explanation(shown, explanation)
        return [shown, *(views.for_review(checkout, each, gate.state(each)) for each in partners)]

    shown, *partners = await checkout.gated(describe)
    history = sorted(checkout.ledger.history(finding), key=lambda event: (event.at, event.id))
    del history[1:-_MOST_HISTORY]
    shown.history.extend(views.happening(event, finding) for event in history)
    return pb.InspectReply(notice=NOTICE, findings=[shown, *partners], total=1 + len(partners))


def _add_explanation(shown: pb.Finding, explanation: inspection.Explanation) -> None:
    unexplained = list(shown.sources)
    for doubt, change in explanation.changes:
        cited = doubt.source.path, doubt.source.symbol, doubt.source.search
        if view := next((v for v in unexplained if (v.path, v.symbol, v.search) == cited), None):
            unexplained.remove(view)
            views.add_change(view, change)
            if doubt.move:
                view.moved_to, view.renamed_to = doubt.move.differences(doubt.source)
    views.add_steps(shown, explanation.steps)
