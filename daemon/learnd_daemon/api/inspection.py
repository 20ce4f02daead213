"""Answers `Inspect`: a page of the whole layer, or the review of one finding."""

import numpy as np
from numpy.typing import NDArray

from learnd_daemon.api import calls, review, views
from learnd_daemon.api.daemon import Daemon
from learnd_daemon.changes.branches import elsewhere
from learnd_daemon.evidence import disk
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.states import HELD, SHOWN
from learnd_daemon.model.text import NOTICE, quoted
from learnd_daemon.workspaces.checkout import Call, Checkout
from learnd_proto.v1 import learnd_pb2 as pb

_Slots = NDArray[np.intp]

_PAGE, _LARGEST_PAGE = 20, 1_000
_FILTERS = {
    "": SHOWN,
    "all": SHOWN,
    "held": HELD,
    **{state.word: (state,) for state in SHOWN},
}


async def inspect(daemon: Daemon, request: pb.InspectRequest) -> pb.InspectReply:
    call = await calls.locate(daemon, request)
    if request.id:
        return await review.inspect(call.checkout, call.checkout.ledger.find(request.id))
    return await _page(call, request)


async def _page(call: Call, request: pb.InspectRequest) -> pb.InspectReply:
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
    size = min(request.page_size or _PAGE, _LARGEST_PAGE)
    left = _sorted(checkout, slots[::-1], request.sort.strip().lower(), request.cursor)
    page = [ledger.findings[slot] for slot in left[:size].tolist()]
    places = await elsewhere.among(checkout, page)
    view = views.brief if request.brief else views.for_review
    shown = [view(checkout, f, checkout.index.state(f), places.get(f)) for f in page]
    for finding, each in zip(page, shown, strict=True) if request.sort else ():
        views.add_use(each, checkout, finding)
    return pb.InspectReply(
        notice=NOTICE,
        findings=shown,
        next_cursor=page[-1].id if len(page) < len(left) else "",
        total=len(slots),
    )


def _sorted(checkout: Checkout, newest: _Slots, sort: str, cursor: str) -> _Slots:
    """Those of the slots that come after the finding whose id is `cursor`, in order."""
    if sort not in ("", "new", "used"):
        raise Refusal(Code.INVALID_ARGUMENT, f"{quoted(sort)} is not an order. Use new or used.")
    by_id, given = checkout.ledger.by_id, np.zeros(len(checkout.ledger.findings), np.int64)
    for id_, use in checkout.workspace.usage.by_id.items() if sort == "used" else ():
        if id_ in by_id:
            given[by_id[id_].slot] = use.given
    if cursor:
        last = by_id[cursor].slot
        is_level = given[newest] == given[last]
        newest = newest[(given[newest] < given[last]) | (is_level & (newest < last))]
    return newest[np.argsort(-given[newest], kind="stable")] if sort == "used" else newest
