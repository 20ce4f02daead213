"""Answers `Hello`, `Stop` and `Diagnose`: the calls about the daemon itself."""

import os

from learnd_daemon.model.errors import Refusal
from learnd_daemon.service import status
from learnd_daemon.service.daemon import Daemon
from learnd_proto import __version__
from learnd_proto.v1 import learnd_pb2 as pb


async def hello(daemon: Daemon, request: pb.HelloRequest) -> pb.HelloReply:
    return pb.HelloReply(version=__version__, pid=os.getpid())


async def stop(daemon: Daemon, request: pb.StopRequest) -> pb.StopReply:
    daemon.stopping.set()
    return pb.StopReply()


async def diagnose(daemon: Daemon, request: pb.DiagnoseRequest) -> pb.DiagnoseReply:
    reply, database = pb.DiagnoseReply(), daemon.database
    try:
        verdict = await database.run(lambda db: db.pragma("quick_check(1)"))
        fix = database.problem if verdict == "ok" else database.damaged(str(verdict)).message
    except Refusal as refusal:
        fix = refusal.message
    reply.checks.add(name="database", detail=database.path, fix=fix)
    for checkout in daemon.registry.open.values():
        if fix := status.watcher_problem(checkout):
            reply.checks.add(name="watcher", detail=checkout.entry.root, fix=fix)
    return reply
