"""The daemon's life: it listens, does its upkeep once a second, and stops cleanly."""

import asyncio
import contextlib
import gc
import itertools
import os
import signal
from collections.abc import Awaitable, Callable

import structlog

from learnd_daemon.model import secrets
from learnd_daemon.model.errors import Refusal
from learnd_daemon.service import config, handlers, logs, reviews
from learnd_daemon.service.daemon import Daemon
from learnd_daemon.service.listeners import Listeners
from learnd_daemon.service.teams import Teams
from learnd_proto import __version__

log = structlog.get_logger()

_GRACE = 2.0
_TIDY_TICKS = 10


async def serve(home: str, lock: int, ready: Callable[[], None]) -> None:
    """`lock` is the descriptor of `home`, locked."""
    daemon = Daemon(home, config.load(home))
    logs.configure(home)
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, daemon.stopping.set)
    teams = Teams(daemon)
    listeners = Listeners(daemon, [handlers.SERVICE, *reviews.services(daemon), *teams.services()])
    await listeners.start()
    ready()
    log.info("daemon_started", version=__version__, pid=os.getpid())
    # The index is millions of objects without cycles, which a collection would only walk.
    gc.freeze()
    gc.set_threshold(50_000, 20, 100)
    jobs = [_guarded(_warm_up(daemon)), _guarded(teams.start()), _upkeep(daemon, listeners, lock)]
    tasks = list(map(asyncio.create_task, jobs))
    await daemon.stopping.wait()
    for task in tasks:
        task.cancel()
    # A new daemon may already have this path, if the folder was deleted.
    if _still_home(home, lock):
        daemon.registry.close_all()
        await listeners.stop(_GRACE)
        await _guarded(teams.close())
        await _guarded(daemon.close())
    log.info("daemon_stopped")


async def _warm_up(daemon: Daemon) -> None:
    await asyncio.sleep(0.5)  # The client that started the daemon goes first.
    await daemon.registry.reopen()
    await asyncio.to_thread(secrets.rules)


async def _upkeep(daemon: Daemon, listeners: Listeners, lock: int) -> None:
    tidying: asyncio.Task[None] | None = None
    for tick in itertools.count(1):
        await asyncio.sleep(1)
        if not _still_home(daemon.home, lock):
            daemon.stopping.set()
        elif not listeners.are_reachable():
            log.warning("socket_lost")
            await listeners.stop(_GRACE)
            await _guarded(listeners.start())
        for checkout in daemon.registry.open.values():
            checkout.worker.tick()
        if tick % _TIDY_TICKS == 0 and (tidying is None or tidying.done()):
            tidying = asyncio.create_task(_guarded(daemon.registry.tidy()))


def _still_home(home: str, lock: int) -> bool:
    with contextlib.suppress(FileNotFoundError):
        return os.path.samestat(os.stat(home), os.fstat(lock))
    return False


async def _guarded(job: Awaitable[None]) -> None:
    try:
        await job
    except Refusal as refusal:
        log.warning("upkeep_refused", error=refusal.message)
    except Exception:
        log.exception("upkeep_failed")
