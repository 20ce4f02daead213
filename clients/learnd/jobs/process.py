"""Runs a client in a process group of its own, which never outlives the call."""

import contextlib
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

_TICK_SECONDS = 0.05
_READ_BYTES = 1 << 20
# A client that is asked to stop gets this long to end the servers and shells that it started.
_GRACE_SECONDS = 3


@contextlib.contextmanager
def started(
    command: Sequence[str], folder: str | Path, env: Mapping[str, str], stdin: str
) -> Iterator[subprocess.Popen[bytes]]:
    # A file, so that a client which reads its input late, or never, cannot block us.
    with tempfile.TemporaryFile() as given:
        given.write(stdin.encode())
        given.seek(0)
        pipe = subprocess.PIPE
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=env,
            stdin=given,
            stdout=pipe,
            stderr=pipe,
            start_new_session=True,
        )
    # Nothing would limit a client that outlived us. The guard's pipe closes even on SIGKILL.
    guard = ["/bin/sh", "-c", f"read never || kill -s KILL -- -{process.pid} 2>/dev/null"]
    with process, subprocess.Popen(guard, stdin=pipe, start_new_session=True):
        try:
            yield process
        finally:
            _signal_group(process, signal.SIGTERM)
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(_GRACE_SECONDS)
            _signal_group(process, signal.SIGKILL)


def _signal_group(process: subprocess.Popen[bytes], number: int) -> None:
    # macOS refuses to signal a group that has only zombies left.
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, number)


def lines(process: subprocess.Popen[bytes]) -> Iterator[list[str]]:
    """The new lines of its output and error output, several times a second, until it ends.

    A child that it leaves behind may keep the pipes open, so their end is not waited for.
    """
    unfinished = {pipe: b"" for pipe in (process.stdout, process.stderr) if pipe}
    for pipe in unfinished:
        os.set_blocking(pipe.fileno(), False)
    has_ended = False
    while not has_ended:
        time.sleep(_TICK_SECONDS)
        has_ended = process.poll() is not None
        for pipe, start in unfinished.items():
            printed = start + (pipe.read(_READ_BYTES) or b"") + (b"\n" if has_ended else b"")
            *whole, unfinished[pipe] = printed.split(b"\n")
            yield [line.decode(errors="replace") for line in whole if line.strip()]
