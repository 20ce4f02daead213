"""The worker processes: starting them, giving each question to a free one, and ending them.

The worker that answered last is asked first, since it still has that file. One stays for long, and
the others leave soon after a rush.
"""

import asyncio
import contextlib
import pickle
import signal
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process, create_subprocess_exec

from learnd_daemon.model.symbols import Unresolved

# A process never gives back the memory that a larger file took, so it is replaced after one.
LARGE_BYTES = 300_000
CPU_SECONDS, DEADLINE = 4.0, 15.0
IDLE_SECONDS, _SPARE_SECONDS = 900.0, 2.0

_TOO_LONG = "parsing the file took too long"
_FAILED = Unresolved("unsupported", "the parser failed on this file", transient=True)


class Pool:
    """Starts a worker whenever none is free. Its caller bounds how many ask at once."""

    def __init__(self) -> None:
        self._workers: set[Process] = set()
        self._idle: dict[Process, asyncio.TimerHandle] = {}
        """Each with the timer that ends it. The one that answered last comes last."""
        self._warming: asyncio.Task[None] | None = None

    def warm(self) -> None:
        """Has a worker started, unless there is one."""

        async def start() -> None:
            with contextlib.suppress(OSError):
                self._release(await self._take())

        if not self._living() and (self._warming is None or self._warming.done()):
            self._warming = asyncio.create_task(start())

    async def ask(self, path: str, content: bytes, question: object) -> bytes | Unresolved:
        """The worker's reply, or why there is none."""
        try:
            worker = await self._take()
        except OSError:
            return _FAILED
        reply = None
        try:
            async with asyncio.timeout(DEADLINE):
                reply = await _exchange(worker, pickle.dumps((path, content, question)))
                return reply
        except TimeoutError:
            return Unresolved("unsupported", _TOO_LONG, transient=True)
        finally:
            # After a cancellation, its reply would be read as the answer to the next request.
            if isinstance(reply, bytes) and len(content) <= LARGE_BYTES:
                self._release(worker)
            else:
                self._retire(worker)

    async def close(self) -> None:
        for worker in self._living():
            self._retire(worker)
            await worker.wait()

    def _living(self) -> set[Process]:
        return {worker for worker in self._workers if worker.returncode is None}

    async def _take(self) -> Process:
        while self._idle:
            worker, timer = self._idle.popitem()
            timer.cancel()
            if worker.returncode is None:
                return worker
        # -P keeps the working directory, which may be a user's checkout, off the import path.
        command = [sys.executable, "-P", "-m", f"{__package__}.worker", str(CPU_SECONDS)]
        worker = await create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
        self._workers = self._living() | {worker}
        return worker

    def _release(self, worker: Process) -> None:
        seconds = _SPARE_SECONDS if self._idle else IDLE_SECONDS
        self._idle[worker] = asyncio.get_running_loop().call_later(seconds, self._retire, worker)

    def _retire(self, worker: Process) -> None:
        self._idle.pop(worker, None)
        with contextlib.suppress(ProcessLookupError):
            worker.kill()


async def _exchange(worker: Process, request: bytes) -> bytes | Unresolved:
    assert worker.stdin and worker.stdout
    worker.stdin.write(request)
    try:
        size = int.from_bytes(await worker.stdout.readexactly(4))
        return await worker.stdout.readexactly(size)
    except (OSError, EOFError):
        is_spent = await worker.wait() == -signal.SIGPROF
        return Unresolved("unsupported", _TOO_LONG) if is_spent else _FAILED
