"""Answers the calls of `upkeep.proto`."""

import math
from typing import Any, TypeVar

import msgspec
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message

from learnd_daemon.api.daemon import Daemon
from learnd_daemon.model import limits
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.text import clean
from learnd_daemon.rpc import Service
from learnd_daemon.upkeep.logbook import Consent, Run
from learnd_proto.v1 import upkeep_pb2 as pb

T = TypeVar("T")


async def status(daemon: Daemon, request: pb.UpkeepRequest | pb.SetUpkeepRequest) -> pb.UpkeepReply:
    checkout = (await daemon.registry.call(request.cwd)).checkout
    await checkout.sweep()
    summary: Any = (await daemon.upkeep.summary(checkout))._asdict()
    book = daemon.upkeep.logbook(checkout)
    book.running()
    consent, runs = msgspec.to_builtins([book.consent, book.runs[::-1]])
    return pb.UpkeepReply(summary=summary, consent=consent, runs=runs)


async def set_(daemon: Daemon, request: pb.SetUpkeepRequest) -> pb.UpkeepReply:
    checkout = (await daemon.registry.call(request.cwd)).checkout
    consent = _stored(request.consent, Consent) if request.HasField("consent") else None
    if consent and not 0 < consent.minutes < math.inf:
        raise Refusal(Code.INVALID_ARGUMENT, "The daily limit must be above 0. Give `minutes`.")
    daemon.upkeep.agree(checkout, consent)
    return await status(daemon, request)


async def due(daemon: Daemon, request: pb.UpkeepDueRequest) -> pb.UpkeepDueReply:
    checkout = (await daemon.registry.call(request.cwd)).checkout
    found = await daemon.upkeep.due(checkout, request.left_ids)
    ids = [finding.id for finding in found.findings[: limits.QUERY_PATHS]]
    return pb.UpkeepDueReply(ids=ids, total=len(found.findings), waiting=+found.waiting)


async def begin(daemon: Daemon, request: pb.BeginUpkeepRequest) -> pb.BeginUpkeepReply:
    checkout = (await daemon.registry.call(request.cwd)).checkout
    seconds, why_not = daemon.upkeep.begin(checkout, request.pid)
    consent = msgspec.to_builtins(daemon.upkeep.logbook(checkout).consent)
    root = checkout.entry.root
    return pb.BeginUpkeepReply(seconds=seconds, why_not=why_not, consent=consent, root=root)


async def end(daemon: Daemon, request: pb.EndUpkeepRequest) -> pb.EndUpkeepReply:
    checkout = (await daemon.registry.call(request.cwd)).checkout
    daemon.upkeep.end(checkout, _stored(request.run, Run))
    return pb.EndUpkeepReply()


def _stored(message: Message, kind: type[T]) -> T:
    """Its texts are made fit for a terminal. Its time is the daemon's to set."""
    fields = MessageToDict(message, preserving_proto_field_name=True)
    fields = {k: clean(v) if isinstance(v, str) else v for k, v in fields.items() if k != "at"}
    try:
        return msgspec.convert(fields, kind, strict=False)
    except msgspec.ValidationError as error:
        raise Refusal(Code.INVALID_ARGUMENT, f"{error}. See upkeep.proto.") from None


SERVICE = Service(
    pb.DESCRIPTOR.services_by_name["Upkeep"],
    {
        "UpkeepStatus": status,
        "SetUpkeep": set_,
        "UpkeepDue": due,
        "BeginUpkeep": begin,
        "EndUpkeep": end,
    },
)
