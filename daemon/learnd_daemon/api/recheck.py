"""Answers `Recheck`."""

import msgspec

from learnd_daemon.api import calls, views
from learnd_daemon.api.daemon import Daemon
from learnd_daemon.changes.impact import effects as impact
from learnd_daemon.changes.recheck.pager import first_page, next_page
from learnd_daemon.model import limits
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.text import NOTICE
from learnd_daemon.rpc import Service
from learnd_proto.v1 import recheck_pb2


async def recheck(daemon: Daemon, request: recheck_pb2.RecheckRequest) -> recheck_pb2.RecheckReply:
    limits.at_most(len(request.ids), limits.QUERY_PATHS, "ids")
    call = await calls.locate(daemon, request, request.paths)
    checkout = call.checkout
    if request.cursor:
        page = await next_page(daemon, checkout, request.cursor)
    else:
        named = [checkout.ledger.find(id_) for id_ in request.ids]
        among = await impact.resting_on(call, request.paths) if request.paths else None
        if named:
            among = named if among is None else list(filter(set(among).__contains__, named))
        page = await first_page(daemon, checkout, among, bool(named))
        # A moved file's findings cite its old path, and its new one must not read as an all-clear.
        is_empty = request.paths and not (named or page.total)
        if is_empty and (moved := await impact.moved_to(call, daemon.parser, request.paths)):
            page = await first_page(daemon, checkout, moved)
    reply = recheck_pb2.RecheckReply(
        notice=NOTICE,
        findings=msgspec.to_builtins(page.findings),
        next_cursor=page.next_cursor,
        text=page.text if request.with_text else "",
        total=page.total,
        next_step=page.next_step,
    )
    for change in page.changes:
        views.add_change(reply.changes.add(path=change.path, search=change.search), change)
    return reply


async def _not_built(daemon: Daemon, request: object) -> None:
    raise Refusal(Code.UNAVAILABLE, "This call is not built yet.")


SERVICE = Service(
    recheck_pb2.DESCRIPTOR.services_by_name["Rechecks"],
    {"Recheck": recheck, "Review": _not_built, "PlanRecheck": _not_built},
)
