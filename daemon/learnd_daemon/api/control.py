"""Answers `Hello`, `Stop` and `Diagnose`: the calls about the daemon itself."""

import asyncio
import contextlib
import os
import shutil
from pathlib import Path

from learnd_daemon.api import status
from learnd_daemon.api.daemon import Daemon
from learnd_daemon.evidence import disk, git
from learnd_daemon.model.errors import Refusal
from learnd_daemon.model.text import clean
from learnd_daemon.store.schema import SCHEMA
from learnd_proto import __version__
from learnd_proto.v1 import learnd_pb2 as pb

_MIB = 1 << 20
_LOW_ON_SPACE = 16 * _MIB
_WATCH_LIMIT = Path("/proc/sys/fs/inotify/max_user_watches")


async def hello(daemon: Daemon, request: pb.HelloRequest) -> pb.HelloReply:
    return pb.HelloReply(version=__version__, pid=os.getpid())


async def stop(daemon: Daemon, request: pb.StopRequest) -> pb.StopReply:
    daemon.stopping.set()
    return pb.StopReply()


async def diagnose(daemon: Daemon, request: pb.DiagnoseRequest) -> pb.DiagnoseReply:
    checks = [await _database(daemon), await _git(), *await _watchers(daemon), *_stalls(daemon)]
    return pb.DiagnoseReply(checks=checks)


async def _database(daemon: Daemon) -> pb.Check:
    database = daemon.database
    await database.recover()
    with contextlib.suppress(Refusal):  # It becomes the database's problem.
        await database.verify()
    if database.problem:
        return pb.Check(name="database", detail="cannot be relied on", fix=database.problem)
    size, free = os.path.getsize(database.path), shutil.disk_usage(daemon.home).free
    detail = f"intact, format {len(SCHEMA.migrations)}, {size / _MIB:,.1f} MiB"
    fix = "Free some space on its disk." if free < _LOW_ON_SPACE else ""
    return pb.Check(name="database", detail=f"{detail}; {free // _MIB:,} MiB free", fix=fix)


async def _git() -> pb.Check:
    """The daemon's git, since a service has a PATH of its own."""
    try:
        version = await git.line("/", "version")
    except Refusal as refusal:
        return pb.Check(name="git", detail="does not work", fix=refusal.message)
    fix = "" if version else "Repair git, then run `learnd daemon stop`."
    return pb.Check(name="git", detail=clean(version) or "`git version` fails", fix=fix)


async def _watchers(daemon: Daemon) -> list[pb.Check]:
    if not daemon.config.watch:
        return [pb.Check(name="watcher", detail="polling, as config.toml asks")]
    with contextlib.suppress(Refusal):
        await daemon.registry.reopen()  # A daemon that has just started has tried no watch yet.
    checkouts = list(daemon.registry.open.values())
    while any(not (each.worker.reconciles or each.closed.is_set()) for each in checkouts):
        await asyncio.sleep(0.01)
    watches = sum(len(checkout.worker.watches) for checkout in checkouts)
    detail = f"watches: {watches:,}; open checkouts: {len(checkouts):,}"
    with contextlib.suppress(OSError):
        detail += f"; limit for all your programs: {int(_WATCH_LIMIT.read_text()):,}"
    return [
        pb.Check(name="watcher", detail=f"polling {clean(checkout.entry.root)}", fix=problem)
        for checkout in checkouts
        if (problem := status.watcher_problem(checkout))
    ] or [pb.Check(name="watcher", detail=detail)]


def _stalls(daemon: Daemon) -> list[pb.Check]:
    """Only faults. A hung mount may have kept its checkout from ever being opened."""
    hung = dict.fromkeys(disk.stalls().values())
    slow = [
        pb.Check(name="symbols", detail=f"slow in {clean(checkout.entry.root)}", fix=problem)
        for checkout in daemon.registry.open.values()
        if (problem := checkout.parse_problem())
    ]
    return [*(pb.Check(name="disk", detail="hangs", fix=problem) for problem in hung), *slow]
