"""The process that parses: answers requests on stdin until it closes.

A request is pickled. A reply is MessagePack, after four bytes that give its length.

A grammar is C code that can spin or crash, so the kernel bounds each answer's processor time.
That also ends a busy worker whose daemon was killed; an idle one sees its stdin close.
"""

import contextlib
import functools
import gc
import pickle
import resource
import signal
import sys
from typing import Any

from msgspec import msgpack

from learnd_daemon.model.symbols import Symbol, Unresolved
from learnd_daemon.symbols.lookup import Lookup
from learnd_daemon.symbols.resolve import File, analyse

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
    while True:  # Until an EOFError.
        path, content, (question, *arguments) = pickle.load(sys.stdin.buffer)
        signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
        reply = msgpack.encode(_answer(path, content, question, arguments, cpu_seconds))
        signal.setitimer(signal.ITIMER_PROF, 0)
        sys.stdout.buffer.write(len(reply).to_bytes(4) + reply)
        sys.stdout.buffer.flush()
        if gc.get_count()[0] > _GARBAGE_OBJECTS:
            gc.collect()


def _answer(path: str, content: bytes, question: str, given: list[Any], seconds: float) -> object:
    file = _analysed(path, content)
    if question == "resolve":
        answers: list[Symbol | Unresolved] = []
        for name in given:
            answers.append(file.symbol(name) if isinstance(file, File) else file)
            signal.setitimer(signal.ITIMER_PROF, seconds)
        return answers
    if isinstance(file, Unresolved):
        return file if question == "find" else {}
    if question == "find":
        return Lookup(file, path).find(*given)
    return {".".join(name): file.catalogue.lines_of(name) for name in file.catalogue.all_paths()}


if __name__ == "__main__":
    serve(float(sys.argv[1]))
