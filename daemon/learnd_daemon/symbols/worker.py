"""The process that parses: answers requests on stdin until it closes.

A grammar is C code that can spin or crash, so the kernel bounds each answer's processor time.
That also ends a busy worker whose daemon was killed; an idle one sees its stdin close.
"""

import contextlib
import functools
import gc
import resource
import signal
import sys

from msgspec import msgpack

from learnd_daemon.model.symbols import Symbol, Unresolved
from learnd_daemon.symbols.lookup import Lookup
from learnd_daemon.symbols.resolve import File, analyse
from learnd_daemon.symbols.wire import LENGTH, Find, Request, Resolve, frame

MEMORY_BYTES = 2 << 30
_GARBAGE_OBJECTS = 10_000

# Questions come in runs about one file, as when a finding cites several of its symbols.
_analysed = functools.lru_cache(maxsize=1)(analyse)


def serve(cpu_seconds: float) -> None:
    # Ctrl-C reaches the whole process group, and the daemon decides what follows.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    # A core file would hold the user's code.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with contextlib.suppress(ValueError, OSError):  # macOS has no such limit
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    # An analysis makes many objects that are all in use, so they are collected between questions.
    gc.disable()
    gc.freeze()
    while header := sys.stdin.buffer.read(LENGTH.size):
        request = msgpack.decode(sys.stdin.buffer.read(*LENGTH.unpack(header)), type=Request)
        signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
        reply = msgpack.encode(_answer(request, cpu_seconds))
        signal.setitimer(signal.ITIMER_PROF, 0)
        sys.stdout.buffer.write(frame(reply))
        sys.stdout.buffer.flush()
        if gc.get_count()[0] > _GARBAGE_OBJECTS:
            gc.collect()


def _answer(request: Request, cpu_seconds: float) -> object:
    question, file = request.question, _analysed(request.path, request.content)
    if isinstance(question, Resolve):
        answers: list[Symbol | Unresolved] = []
        for name in question.names:
            answers.append(file.symbol(name) if isinstance(file, File) else file)
            signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
        return answers
    if isinstance(file, Unresolved):
        return file if isinstance(question, Find) else {}
    if isinstance(question, Find):
        return Lookup(file, request.path).find(question.typed, question.lines)
    return {".".join(path): file.catalogue.lines_of(path) for path in file.catalogue.all_paths()}


if __name__ == "__main__":
    serve(float(sys.argv[1]))
