"""Answers `Export` and `Import`: a workspace's events as JSON Lines, a batch a call."""

import asyncio
import re
from collections.abc import Iterator

import msgspec

from learnd_daemon.api.daemon import Daemon
from learnd_daemon.model import events, validation
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.events import Event
from learnd_daemon.model.ledger import Ledger
from learnd_daemon.store import workspaces as stored
from learnd_proto.v1 import learnd_pb2 as pb

_PAGE = 1_000
_NOTICE = {"kind": "upgrade", "version": events.VERSION, "author": "learnd:", "at": 0}
"""Its author is no member's name, so that no daemon takes it for its own and pushes it."""


class _Head(msgspec.Struct):
    """As much of an event as tells whether it is a finding's record."""

    id: str
    finding: str


_read_head = msgspec.json.Decoder(_Head).decode


async def export(daemon: Daemon, request: pb.ExportRequest) -> pb.ExportReply:
    workspace = (await daemon.registry.call(request.cwd)).checkout.workspace
    cursor = request.cursor or "0"
    if not (cursor.isascii() and cursor.isdigit() and len(cursor) < 19):
        raise Refusal(Code.INVALID_ARGUMENT, "That cursor is not from an export. Start again.")
    page = await daemon.database.run(stored.bodies, workspace.id, int(cursor), _PAGE)
    more = str(page[-1][0]) if len(page) == _PAGE else ""
    bodies = [body for _, body in page]
    notices = _notices(workspace.ledger, list(map(_read_head, bodies)))
    lines = [body.decode() for body in (*bodies, *notices)]
    return pb.ExportReply(lines=lines, next_cursor=more)


def _notices(ledger: Ledger, exported: list[_Head]) -> Iterator[bytes]:
    """Keep an earlier release from misreading these records. This release skips the notices.

    It holds the finding that a later version's event is about, but cannot see that the event also
    corrects or contradicts another. It takes a notice for a later event, and holds that one too.
    """
    about = ((ledger.by_id.get(head.finding), head.id) for head in exported)
    live = {f for f, id_ in about if f and f.live and f.record and f.record.id == id_}
    near = ledger.dependents(live)
    newer = {f for f in near if any(event.version == events.VERSION for event in f.events)}
    doubtful = (live - newer) & ledger.dependents(newer)
    for id_ in sorted(finding.id for finding in doubtful):
        yield msgspec.json.encode(_NOTICE | {"id": events.words_hash((id_,)), "finding": id_})


def is_notice(line: str) -> bool:
    return bool(re.search(r'"kind":\s*"upgrade"', line)) and '"learnd:"' in line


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
        if not text or is_notice(text):
            continue
        try:
            event = validation.parse(text.encode())
            validation.refuse_secrets_in(event)
            good.append(event)
        except Refusal as refusal:
            reply.bad_lines.add(line=number, code=refusal.code, message=refusal.message)
    return good
