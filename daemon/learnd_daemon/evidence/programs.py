"""Runs another program, without blocking the serving loop, under a deadline."""

import asyncio
import contextlib
import os
import signal
from collections.abc import Mapping, Sequence


async def run(
    command: Sequence[str], env: Mapping[str, str], seconds: float, stdin: bytes = b""
) -> tuple[int, bytes, bytes]:
    """The exit code, output and error output. Raises TimeoutError, or OSError if it cannot run."""
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        *command, stdin=pipe, stdout=pipe, stderr=pipe, env=env, cwd="/", start_new_session=True
    )
    try:
        async with asyncio.timeout(seconds):
            output, errors = await process.communicate(stdin)
    except BaseException:
        # The whole group, since a program is often a wrapper script.
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        raise
    return await process.wait(), output, errors
