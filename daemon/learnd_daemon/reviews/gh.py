"""Runs GraphQL queries through gh, as the caller and within one deadline.

gh sees the caller's variables and none of the daemon's. Every failure becomes a refusal that
names its cause and the next step, and never repeats the body of a response.
"""

import asyncio
import contextlib
import math
import os
import shutil
import signal
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from email.parser import BytesHeaderParser
from typing import Any

import msgspec

from learnd_daemon.evidence import remotes
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.text import quoted
from learnd_proto.gh import TOKENS, session_variables

PUBLIC_HOST = "github.com"
DEADLINE = 30.0
"""Seconds for everything that one call asks of GitHub; agent clients give up after 60."""

_EXIT_NO_LOGIN = 4
_QUIET = {"GH_NO_UPDATE_NOTIFIER": "1", "GH_PROMPT_DISABLED": "1", "GH_TELEMETRY": "false"}
_ATTEMPTS = 3
_PAUSE = 60.0
"""What GitHub asks for after a rate limit that names no time."""

Pauses = dict[int, float]
"""When each rate-limited session may ask again. GitHub bans clients that keep asking."""


class Problem(msgspec.Struct):
    """One error in a GraphQL response."""

    message: str = ""
    type: str | None = None
    path: list[str | int] | None = None


class Answer(msgspec.Struct):
    """A GraphQL response. An error belongs to one top-level field or, with no path, to all."""

    data: dict[str, Any] | None = None
    errors: list[Problem] = []
    message: str = ""

    def problem(self, alias: str) -> Problem | None:
        return next((error for error in self.errors if (error.path or [alias])[0] == alias), None)

    def get(self, alias: str) -> Any:
        """A top-level field that GitHub answered in full, or None if it found no such thing."""
        if (problem := self.problem(alias)) and problem.type != "NOT_FOUND":
            raise failure(problem.message)
        return (self.data or {}).get(alias)


def failure(message: str) -> Refusal:
    return _unavailable(f"GitHub reported an error: {quoted(message, 200)}. Try again later.")


def _unavailable(message: str) -> Refusal:
    return Refusal(Code.UNAVAILABLE, message)


@dataclass(frozen=True)
class _Exit:
    status: int
    stdout: bytes = field(repr=False)
    stderr: bytes = field(repr=False)


class Gh:
    """One caller's gh, for the length of one call."""

    def __init__(
        self, environment: Mapping[str, str], pauses: Pauses, seconds: float = DEADLINE
    ) -> None:
        self._environment = session_variables(environment) | _QUIET
        self._pauses = pauses
        self._seconds = seconds
        self._deadline = time.monotonic() + seconds
        program = self._which("gh")
        if program is None:
            raise _unavailable(
                "gh, the GitHub CLI, is not on your PATH. Install it from "
                "https://cli.github.com, then run `gh auth login`."
            )
        self._program = program

    async def knows(self, host: str) -> bool:
        """Whether `host` is a GitHub that the caller chose to use.

        gh would send an Enterprise token from the environment to any host at all, so a remote's
        word is not enough: the host must be GH_HOST or have a stored login.
        """
        if host in (PUBLIC_HOST, self._environment.get("GH_HOST", "").lower()):
            return True
        stored = {name: value for name, value in self._environment.items() if name not in TOKENS}
        command = [self._program, "auth", "token", f"--hostname={host}"]
        return (await self._run(command, stored, keep_output=False)).status == 0

    async def ssh_host(self, alias: str) -> str:
        """The host behind an alias in the user's SSH configuration. Nothing connects."""
        return await remotes.ssh_host(alias, self._environment)

    async def query(self, host: str, document: str, **variables: object) -> Answer:
        request = msgspec.json.encode({"query": document, "variables": variables})
        command = [self._program, "api", "graphql", f"--hostname={host}", "--include", "--input=-"]
        session = hash((host, *sorted(self._environment.items())))
        for attempt in range(1, _ATTEMPTS + 1):
            await self._wait(self._pauses.get(session, 0) - time.monotonic())
            self._pauses.pop(session, None)
            status, headers, answer = _response(
                host, await self._run(command, self._environment, request)
            )
            if (pause := _rate_limit(status, headers, answer)) is not None:
                # Only briefly: the same variables can mean another account after a new login.
                self._pauses[session] = time.monotonic() + min(pause, _PAUSE)
                if attempt == _ATTEMPTS or pause >= self._remaining():
                    raise _rate_limited(pause)
            # These are how GitHub reports a query that ran out of time, which often passes.
            elif status not in (502, 503, 504) or attempt > 1:
                break
        return _accepted(host, status, answer)

    def _remaining(self) -> float:
        return self._deadline - time.monotonic()

    async def _wait(self, pause: float) -> None:
        if pause > 0:
            if pause >= self._remaining():
                raise _rate_limited(pause)
            await asyncio.sleep(pause)

    def _which(self, program: str) -> str | None:
        # A relative entry would be resolved against the daemon's folder, not the caller's.
        folders = self._environment.get("PATH", "").split(os.pathsep)
        return shutil.which(program, path=os.pathsep.join(filter(os.path.isabs, folders)))

    async def _run(
        self,
        command: list[str],
        environment: Mapping[str, str],
        stdin: bytes = b"",
        keep_output: bool = True,
    ) -> _Exit:
        try:
            process = await asyncio.create_subprocess_exec(
                *command,
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE if keep_output else asyncio.subprocess.DEVNULL,
                stderr=asyncio.subprocess.PIPE,
                env=environment,
                cwd="/",
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise _unavailable(
                f"{quoted(command[0])} could not be started ({error}). Check that it runs."
            ) from None
        try:
            async with asyncio.timeout(self._remaining()):
                stdout, stderr = await process.communicate(stdin)
        except BaseException as error:
            # The whole group, since gh is often a wrapper script.
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.communicate()
            if isinstance(error, TimeoutError):
                raise _unavailable(
                    f"GitHub timed out: no answer within {self._seconds:g} s. "
                    "Check the network, or ask for less, and try again."
                ) from None
            raise
        return _Exit(await process.wait(), stdout or b"", stderr)


def _response(host: str, done: _Exit) -> tuple[int, dict[str, str], Answer]:
    if done.status == _EXIT_NO_LOGIN:
        raise _no_login(host)
    if not done.stdout.startswith(b"HTTP/"):
        cause = quoted(done.stderr.decode(errors="replace").strip(), 200)
        raise _unavailable(
            f"gh could not reach {host}: {cause}. Check the network and any proxy, and try again."
        )
    status_line, _, rest = done.stdout.partition(b"\n")
    head, _, body = rest.partition(b"\r\n\r\n")
    headers = {name.lower(): value for name, value in BytesHeaderParser().parsebytes(head).items()}
    try:
        answer = msgspec.json.decode(body, type=Answer)
    except (msgspec.DecodeError, UnicodeDecodeError):
        answer = Answer(message="the response was not GraphQL")
    return int(status_line.split()[1]), headers, answer


def _rate_limit(status: int, headers: Mapping[str, str], answer: Answer) -> float | None:
    """The seconds to wait, if this response is a rate limit. One can come inside an HTTP 200."""
    exhausted = headers.get("x-ratelimit-remaining") == "0"
    said = [answer.message, *(f"{e.type} {'' if e.path else e.message}" for e in answer.errors)]
    named = any("rate limit" in text.lower().replace("_", " ") for text in said)
    if not (named or status == 429 or (status == 403 and (exhausted or "retry-after" in headers))):
        return None
    if (seconds := headers.get("retry-after", "")).isdecimal():
        return float(seconds)
    if exhausted and (reset := headers.get("x-ratelimit-reset", "")).isdecimal():
        return max(float(reset) - time.time(), 1)
    return _PAUSE


def _accepted(host: str, status: int, answer: Answer) -> Answer:
    if status == 401:
        raise _no_login(host)
    if status != 200:
        raise _unavailable(
            f"{host} answered HTTP {status}: {quoted(answer.message, 200)}. "
            "Check `gh auth status`, and try again later."
        )
    for error in answer.errors:
        # A missing scope is left to the caller, which may be able to do without the answer.
        if (answer.data is None or not error.path) and error.type != "INSUFFICIENT_SCOPES":
            raise failure(error.message)
    if answer.data is None and not answer.errors:
        raise failure(answer.message or "the response was empty")
    return answer


def _no_login(host: str) -> Refusal:
    return _unavailable(
        f"gh is not logged in to {host}, or its token was rejected. "
        f"Run `gh auth login --hostname {host}`."
    )


def _rate_limited(pause: float) -> Refusal:
    wait = f"{math.ceil(pause)} s" if pause < 120 else f"{math.ceil(pause / 60)} minutes"
    return _unavailable(f"GitHub's rate limit is reached. Wait at least {wait}, then try again.")
