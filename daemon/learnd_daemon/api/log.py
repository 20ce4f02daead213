"""Answers `Log`: what recent conversations were given."""

from collections.abc import Mapping

from learnd_daemon.api import calls, views
from learnd_daemon.api.daemon import Daemon
from learnd_daemon.index.usage import LogEntry
from learnd_daemon.model.text import visible
from learnd_daemon.store import usage
from learnd_proto.v1 import learnd_pb2 as pb

_USUAL, _MOST = 20, 200


async def log(daemon: Daemon, request: pb.LogRequest) -> pb.LogReply:
    checkout = (await calls.locate(daemon, request)).checkout
    workspace, by_id = checkout.workspace, checkout.ledger.by_id
    about = checkout.ledger.find(request.id).id if request.id else ""
    most = min(request.limit or _USUAL, _MOST)
    await workspace.save_usage()
    saved = await daemon.database.run(lambda db: usage.log(db, workspace.id, most, about))
    logs = [[LogEntry(*row) for row in rows] for rows in saved]
    findings = [by_id[id_] for id_ in {e.finding for each in logs for e in each} & by_id.keys()]
    states = await checkout.gated(lambda gate: [gate.state(finding) for finding in findings])
    shown = {
        finding.id: pb.LoggedFinding(id=finding.id, topic=finding.claim.topic, state=state.word)
        for finding, state in zip(findings, states, strict=True)
    }
    return pb.LogReply(conversations=[_conversation(entries, shown) for entries in logs])


def _conversation(
    entries: list[LogEntry], shown: Mapping[str, pb.LoggedFinding]
) -> pb.LoggedConversation:
    view = pb.LoggedConversation(
        id=entries[0].conversation,
        root=visible(entries[-1].root),
        started=views.timestamp(entries[0].at),
        last=views.timestamp(entries[-1].at),
        characters=sum(entry.characters for entry in entries),
    )
    lists = {"given": view.given, "named": view.named, "missed": view.missed}
    given = {entry.finding for entry in entries if entry.outcome == "given"}
    for entry in entries:
        was_opened = entry.outcome == "named" and entry.finding in given
        if entry.finding in shown and not was_opened:
            lists[entry.outcome].append(shown[entry.finding])
    return view
