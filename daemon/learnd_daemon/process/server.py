"""The daemon's life: it listens, does its chores, and stops cleanly.

Each chore runs on its own, so one that fails or waits holds up no other.
"""

import asyncio
import contextlib
import os
import signal
import sys
from collections.abc import Awaitable, Callable

import structlog

from learnd_daemon import config, memory
from learnd_daemon.api import browse, handlers, recheck, reviews, survey, undo, upkeep
from learnd_daemon.api.daemon import Daemon
from learnd_daemon.api.teams import Teams
from learnd_daemon.model import secrets
from learnd_daemon.model.errors import Refusal
from learnd_daemon.process.listeners import Listeners
from learnd_daemon.process.logs import start_log
from learnd_daemon.process.notify import Notifier
from learnd_proto import __version__

log = structlog.get_logger()

_STOP_WITHIN = 15.0
CHECKPOINT_EVERY = 60.0


async def serve(home: str, lock: int, detached: bool) -> None:
    """`lock` is the descriptor of `home`, locked. If `detached`, stderr closes once it listens."""
    # What a client's own service manager left in the environment is not meant for this process.
    notifier = Notifier({} if detached else os.environ)
    daemon = Daemon(home, config.read(home))
    start_log(home)
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, daemon.stopping.set)
    teams = Teams(daemon)
    services = [module.SERVICE for module in (handlers, recheck, survey, undo, upkeep, browse)]
    listeners = Listeners(daemon, [*services, *reviews.services(daemon), *teams.services()])
    await listeners.start()
    if detached:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    else:
        print(f"Serving {home}, which has the log.", file=sys.stderr)
    notifier.send("READY=1")
    log.info("daemon_started", version=__version__, pid=os.getpid())
    jobs = [
        memory.collect(),
        _warm_up(daemon),
        _guarded(teams.start()),
        notifier.keep_alive(),
        _report_health(daemon, listeners, notifier),
        _every(1, lambda: _stay_reachable(daemon, listeners, lock)),
        _every(1, daemon.registry.tick),
        _every(2, daemon.database.recover),
        _every(10, daemon.registry.tidy),
        _every(CHECKPOINT_EVERY, daemon.database.checkpoint),
        _every(24 * 3600, daemon.database.verify),
    ]
    tasks = list(map(asyncio.create_task, jobs))
    await daemon.stopping.wait()
    notifier.send("STOPPING=1")
    for task in tasks:
        task.cancel()
    # A new daemon may already have this path, if the folder was deleted.
    if _still_home(home, lock):
        await _guarded(asyncio.wait_for(_stop(daemon, listeners, teams), _STOP_WITHIN))
    log.info("daemon_stopped")


async def _warm_up(daemon: Daemon) -> None:
    await asyncio.sleep(0.5)  # The client that started the daemon goes first.
    await _guarded(daemon.registry.reopen())
    await _guarded(asyncio.to_thread(secrets.rules))
    await _guarded(daemon.database.verify())


async def _stop(daemon: Daemon, listeners: Listeners, teams: Teams) -> None:
    # Together: a stream ends only when its checkout closes, and a checkout waits for its calls.
    await asyncio.gather(_guarded(daemon.registry.close_all()), _guarded(listeners.stop()))
    await _guarded(teams.close())
    await daemon.close()


async def _stay_reachable(daemon: Daemon, listeners: Listeners, lock: int) -> None:
    if _still_home(daemon.home, lock):
        await listeners.restore()
    else:
        daemon.stopping.set()


async def _report_health(daemon: Daemon, listeners: Listeners, notifier: Notifier) -> None:
    reported = ""
    while True:
        await asyncio.sleep(1)
        problem = daemon.database.problem
        await listeners.report_health(not problem)
        if problem != reported:
            reported = problem
            notifier.send("STATUS=" + problem.replace("\n", " "))
            log.warning("database_problem" if problem else "database_recovered", problem=problem)


def _still_home(home: str, lock: int) -> bool:
    with contextlib.suppress(OSError):
        return os.path.samestat(os.stat(home), os.fstat(lock))
    return False


async def _every(seconds: float, job: Callable[[], Awaitable[None]]) -> None:
    while True:
        await asyncio.sleep(seconds)
        await _guarded(job())


async def _guarded(job: Awaitable[object]) -> None:
    try:
        await job
    except Refusal as refusal:
        log.warning("chore_refused", error=refusal.message)
    except Exception:
        log.exception("chore_failed")
