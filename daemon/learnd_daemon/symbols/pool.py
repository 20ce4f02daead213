"""The worker processes: starting them, giving each question to the best one, and ending them.

A worker keeps the file that it was last asked about, so a question goes to one that has its file.
The oldest worker is otherwise preferred, and stays for long. Others leave soon after a rush.
"""

import asyncio
import contextlib
import os
import signal
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

from msgspec import msgpack

from learnd_daemon.model.symbols import Unresolved
from learnd_daemon.symbols.wire import LENGTH, Question, Request, frame

# A process never gives back the memory that a larger file took, so it is replaced after one.
LARGE_BYTES = 300_000
# Such a file yields the processor to quick ones, without being starved on a busy machine.
_LARGE_NICENESS = 5
SPARE_SECONDS = 2.0
# After this long on one question, another worker is made ready for whoever comes next.
_SLOW_SECONDS = 0.25

_TOO_LONG = "parsing the file took too long"
_FAILED = Unresolved("unsupported", "the parser failed on this file", transient=True)


class Version(NamedTuple):
    """A file with one content."""

    key: bytes
    """The same for files of the same language and content."""
    path: str
    content: bytes


@dataclass(eq=False)
class _Worker:
    process: Process
    last: bytes = b""
    """The key of the file of its last question."""
    leaving: asyncio.TimerHandle | None = None
    """Set while it is idle."""

    async def ask(self, version: Version, question: Question) -> bytes | Unresolved:
        if len(version.content) > LARGE_BYTES:
            with contextlib.suppress(OSError):  # It may have died, or be lower already.
                os.setpriority(os.PRIO_PROCESS, self.process.pid, _LARGE_NICENESS)
        assert self.process.stdin
        self.last, request = version.key, Request(question, version.path, version.content)
        self.process.stdin.write(frame(msgpack.encode(request)))
        try:
            return await self.reply()
        except (OSError, EOFError):
            spent = await self.process.wait() == -signal.SIGPROF
            return Unresolved("unsupported", _TOO_LONG) if spent else _FAILED

    async def reply(self) -> bytes:
        assert self.process.stdout
        header = await self.process.stdout.readexactly(LENGTH.size)
        return await self.process.stdout.readexactly(*LENGTH.unpack(header))


class Pool:
    """Answers as many questions at once as it is asked, so its caller sets the limit."""

    def __init__(self, cpu_seconds: float, deadline: float, idle_seconds: float) -> None:
        self._cpu_seconds = cpu_seconds
        self._deadline = deadline
        self._idle_seconds = idle_seconds
        self._workers: list[_Worker] = []
        """Oldest first."""
        self._lives: set[asyncio.Task[None]] = set()
        self._starting = 0
        self._waiting: deque[asyncio.Future[_Worker | None]] = deque()
        self._closed = False

    def warm(self) -> None:
        """Starts a worker, unless one is free or on its way."""
        if not self._starting and not any(worker.leaving for worker in self._workers):
            self._start()

    async def ask(self, version: Version, question: Question) -> bytes | Unresolved:
        """The worker's reply, or why there is none."""
        worker, reply, slow = None, None, None
        try:
            async with asyncio.timeout(self._deadline):
                if not (worker := await self._take(version.key)):
                    return _FAILED
                slow = asyncio.get_running_loop().call_later(_SLOW_SECONDS, self.warm)
                reply = await worker.ask(version, question)
                return reply
        except TimeoutError:
            return Unresolved("unsupported", _TOO_LONG, transient=True)
        finally:
            if slow:
                slow.cancel()
            # After a cancellation, its reply would be read as the answer to the next request.
            if worker and (not isinstance(reply, bytes) or len(version.content) > LARGE_BYTES):
                self._retire(worker)
            elif worker:
                self._release(worker)

    async def close(self) -> None:
        self._closed = True
        for worker in list(self._workers):
            self._retire(worker)
        await asyncio.gather(*self._lives)

    async def _take(self, key: bytes) -> _Worker | None:
        """An idle worker, or else the first to start or finish. None if one could not start."""
        if idle := [worker for worker in self._workers if worker.leaving]:
            worker = next((worker for worker in idle if worker.last == key), idle[0])
            self._cancel_leaving(worker)
            return worker
        if self._closed:
            return None
        turn: asyncio.Future[_Worker | None] = asyncio.get_running_loop().create_future()
        self._waiting.append(turn)
        if self._starting < len(self._waiting):
            self._start()
        try:
            return await turn
        except asyncio.CancelledError:
            if not turn.cancelled() and (given := turn.result()):
                self._release(given)
            raise

    def _hand_over(self, worker: _Worker | None) -> bool:
        while self._waiting:
            if not (turn := self._waiting.popleft()).done():
                turn.set_result(worker)
                return True
        return False

    def _release(self, worker: _Worker) -> None:
        if worker in self._workers and not self._hand_over(worker):
            call_later = asyncio.get_running_loop().call_later
            if worker is self._workers[0]:
                worker.leaving = call_later(self._idle_seconds, self._retire, worker)
            else:
                worker.leaving = call_later(SPARE_SECONDS, self._retire_spare, worker)

    def _retire_spare(self, worker: _Worker) -> None:
        """It stays for as long as it is the only one that is free."""
        if any(other.leaving for other in self._workers if other is not worker):
            self._retire(worker)
        else:
            self._release(worker)

    def _cancel_leaving(self, worker: _Worker) -> None:
        if worker.leaving:
            worker.leaving.cancel()
            worker.leaving = None

    def _retire(self, worker: _Worker) -> None:
        if worker in self._workers:
            self._cancel_leaving(worker)
            self._workers.remove(worker)
            with contextlib.suppress(ProcessLookupError):
                worker.process.kill()

    def _start(self) -> None:
        if not self._closed:
            self._starting += 1
            self._lives.add(life := asyncio.create_task(self._live()))
            life.add_done_callback(self._lives.discard)

    async def _live(self) -> None:
        """One worker, from its start to its end."""
        # -P keeps the working directory, which may be a user's checkout, off the import path.
        command = [sys.executable, "-P", "-m", f"{__package__}.worker", str(self._cpu_seconds)]
        worker, ready = None, False
        with contextlib.suppress(OSError, EOFError):
            process = await asyncio.create_subprocess_exec(
                *command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL
            )
            self._workers.append(worker := _Worker(process))
            async with asyncio.timeout(self._deadline):
                ready = not self._closed and await worker.reply() == b""
        self._starting -= 1
        if worker and ready:
            self._release(worker)
            await worker.process.wait()
        else:
            self._hand_over(None)
        if worker:
            self._retire(worker)
            await worker.process.wait()
