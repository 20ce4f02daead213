"""The worker processes: starting them, giving each question to a free one, and ending them.

The worker that answered last is asked first, since it still has that file. It stays for long, and
the others leave soon after a rush.
"""

import asyncio
import contextlib
import signal
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process

from msgspec import msgpack

from learnd_daemon.model.symbols import Unresolved
from learnd_daemon.symbols.wire import LENGTH, Request, frame

# A process never gives back the memory that a larger file took, so it is replaced after one.
LARGE_BYTES = 300_000
_SPARE_SECONDS = 2.0

_TOO_LONG = "parsing the file took too long"
_FAILED = Unresolved("unsupported", "the parser failed on this file", transient=True)

_Worker = asyncio.Task[Process]
"""Done once its process has started."""


class Pool:
    """Starts a worker whenever none is free. Its caller bounds how many ask at once."""

    def __init__(self, cpu_seconds: float, deadline: float, idle_seconds: float) -> None:
        self._cpu_seconds = cpu_seconds
        self._deadline = deadline
        self._idle_seconds = idle_seconds
        self._workers: set[_Worker] = set()
        self._idle: dict[_Worker, asyncio.TimerHandle] = {}
        """Each with the timer that ends it. The one that answered last comes last."""
        self._endings: set[asyncio.Task[None]] = set()
        self._closed = False

    def warm(self) -> None:
        """Starts a worker, unless there is one."""
        if not self._workers and not self._closed:
            self._release(self._start())

    async def ask(self, request: Request) -> bytes | Unresolved:
        """The worker's reply, or why there is none."""
        if self._closed:
            return _FAILED
        worker, reply = self._take(), None
        try:
            async with asyncio.timeout(self._deadline):
                reply = await _exchange(await asyncio.shield(worker), request)
                return reply
        except TimeoutError:
            return Unresolved("unsupported", _TOO_LONG, transient=True)
        except OSError:  # It could not start.
            return _FAILED
        finally:
            # After a cancellation, its reply would be read as the answer to the next request.
            if isinstance(reply, bytes) and len(request.content) <= LARGE_BYTES:
                self._release(worker)
            else:
                self._retire(worker)

    async def close(self) -> None:
        self._closed = True
        for worker in list(self._workers):
            self._retire(worker)
        await asyncio.gather(*self._endings)

    def _start(self) -> _Worker:
        # -P keeps the working directory, which may be a user's checkout, off the import path.
        command = [sys.executable, "-P", "-m", f"{__package__}.worker", str(self._cpu_seconds)]
        start = asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
        self._workers.add(worker := asyncio.create_task(start))
        return worker

    def _take(self) -> _Worker:
        for worker in reversed(list(self._idle)):
            if not worker.done() or (not worker.exception() and worker.result().returncode is None):
                self._idle.pop(worker).cancel()
                return worker
            self._retire(worker)  # It died while it was idle.
        return self._start()

    def _release(self, worker: _Worker) -> None:
        call_later = asyncio.get_running_loop().call_later
        for spare in list(self._idle)[-1:]:
            self._idle[spare].cancel()
            self._idle[spare] = call_later(_SPARE_SECONDS, self._retire, spare)
        self._idle[worker] = call_later(self._idle_seconds, self._retire, worker)

    def _retire(self, worker: _Worker) -> None:
        if timer := self._idle.pop(worker, None):
            timer.cancel()
        if worker in self._workers:
            self._workers.remove(worker)
            self._endings.add(ending := asyncio.create_task(_end(worker)))
            ending.add_done_callback(self._endings.discard)


async def _exchange(process: Process, request: Request) -> bytes | Unresolved:
    assert process.stdin and process.stdout
    process.stdin.write(frame(msgpack.encode(request)))
    try:
        header = await process.stdout.readexactly(LENGTH.size)
        return await process.stdout.readexactly(*LENGTH.unpack(header))
    except (OSError, EOFError):
        is_spent = await process.wait() == -signal.SIGPROF
        return Unresolved("unsupported", _TOO_LONG) if is_spent else _FAILED


async def _end(worker: _Worker) -> None:
    with contextlib.suppress(OSError):  # It never started, or is gone already.
        process = await worker
        process.kill()
        await process.wait()
