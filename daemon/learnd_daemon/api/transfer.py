"""Answers `Export` and `Import`: a workspace's events as JSON Lines, a batch a call."""

import asyncio

from learnd_daemon.api.daemon import Daemon
from learnd_daemon.model import events, exporting, validation
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.events import Event
from learnd_daemon.store import workspaces as stored
from learnd_proto.v1 import learnd_pb2 as pb

_PAGE = 1_000


async def export(daemon: Daemon, request: pb.ExportRequest) -> pb.ExportReply:
    workspace = (await daemon.registry.call(request.cwd)).checkout.workspace
    cursor = request.cursor or "0"
    if not (cursor.isascii() and cursor.isdigit() and len(cursor) < 19):
        raise Refusal(Code.INVALID_ARGUMENT, "That cursor is not from an export. Start again.")
    page = await daemon.database.run(lambda db: stored.bodies(db, workspace.id, int(cursor), _PAGE))
    more = str(page[-1][0]) if len(page) == _PAGE else ""
    bodies = [body for _, body in page]
    notices = exporting.notices(workspace.ledger, map(events.decode, bodies))
    lines = [body.decode() for body in (*bodies, *notices)]
    return pb.ExportReply(lines=lines, next_cursor=more)


async def import_(daemon: Daemon, request: pb.ImportRequest) -> pb.ImportReply:
    checkout = (await daemon.registry.call(request.cwd)).checkout
    reply = pb.ImportReply()
    good = await asyncio.to_thread(_parse, request, reply)
    if request.mine:
        await checkout.workspace.adopt_names({event.author for event in good})
    reply.imported = len(await checkout.workspace.import_events(good, checkout.entry))
    reply.known = len(good) - reply.imported
    return reply


def _parse(request: pb.ImportRequest, reply: pb.ImportReply) -> list[Event]:
    good = []
    for number, line in enumerate(request.lines, request.first_line or 1):
        text = line.strip().lstrip("\ufeff")
        if not text or exporting.is_notice(text):
            continue
        try:
            event = validation.parse(text.encode())
            validation.refuse_secrets_in(event)
            good.append(event)
        except Refusal as refusal:
            reply.bad_lines.add(line=number, code=refusal.code, message=refusal.message)
    return good
