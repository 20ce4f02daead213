"""Answers the calls about past reviews, and checks the citations of a new finding."""

from learnd_daemon.model.citations import Citation
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.rpc import Service
from learnd_daemon.service.checkout import Call
from learnd_daemon.service.daemon import Daemon
from learnd_proto.v1 import learnd_pb2 as pb


def services(daemon: Daemon) -> list[Service]:
    return []


async def checked_citations(
    call: Call, request: pb.RecordRequest, statement: str
) -> tuple[Citation, ...]:
    if request.citations:
        raise Refusal(Code.UNAVAILABLE, "This version cannot check review citations.")
    return ()
