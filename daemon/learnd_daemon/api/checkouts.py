"""Answers `AddCheckout`, `ListCheckouts` and `RemoveCheckout`."""

import asyncio

from learnd_daemon.api import views
from learnd_daemon.api.daemon import Daemon
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.text import quoted
from learnd_daemon.workspaces.checkout import is_there
from learnd_daemon.workspaces.registry import MODES
from learnd_proto.v1 import learnd_pb2 as pb


async def add(daemon: Daemon, request: pb.AddCheckoutRequest) -> pb.Checkout:
    mode = request.mode.strip().lower().replace("_", "-")
    if mode and mode not in MODES:
        raise Refusal(
            Code.INVALID_ARGUMENT, f"{quoted(mode)} is not a mode. Use {', '.join(MODES)}."
        )
    if request.join.strip():
        await daemon.registry.join(request.cwd, request.join)
    entry = await daemon.registry.add(request.cwd, mode)
    return views.checkout(entry, entry.identity in daemon.registry.open)


async def list_(daemon: Daemon, request: pb.ListCheckoutsRequest) -> pb.ListCheckoutsReply:
    entries = sorted((await daemon.registry.entries()).values(), key=lambda entry: entry.root)
    there = await asyncio.gather(*map(is_there, entries))
    return pb.ListCheckoutsReply(
        checkouts=[
            views.checkout(entry, entry.identity in daemon.registry.open)
            for entry, found in zip(entries, there, strict=True)
            if found is not False
        ]
    )


async def remove(daemon: Daemon, request: pb.RemoveCheckoutRequest) -> pb.Checkout:
    return views.checkout(await daemon.registry.remove(request.cwd), is_open=False)
