"""Runs GraphQL queries through gh, as the caller and within one deadline.

gh sees the caller's variables and none of the daemon's. Every failure becomes a refusal that
names its cause and the next step, and never repeats the body of a response.
"""

import asyncio
import math
import os
import shutil
import time
from collections.abc import Mapping, Sequence
from email.message import Message
from email.parser import BytesHeaderParser
from typing import Any, NamedTuple

import msgspec

from learnd_daemon.evidence import programs
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.text import quoted
from learnd_proto.gh import TOKENS, session_variables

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


class Field(NamedTuple):
    """What GitHub answered for one top-level field."""

    node: Any
    problem: Problem | None

    def get(self, *route: str) -> Any:
        """What lies at `route`, or None if GitHub found no such thing. Refuses any other error."""
        if self.problem and self.problem.type != "NOT_FOUND":
            raise failure(self.problem.message)
        return at(self.node, *route)


class _Answer(msgspec.Struct):
    """A GraphQL response. An error belongs to one top-level field or, with no path, to all."""

    data: dict[str, Any] | None = None
    errors: list[Problem] = []
    message: str = ""

    def field(self, alias: str) -> Field:
        problems = (error for error in self.errors if not error.path or error.path[0] == alias)
        return Field(at(self.data, alias), next(problems, None))


def at(node: Any, *route: str) -> Any:
    for name in route:
        node = node and node.get(name)
    return node


def failure(message: str) -> Refusal:
    return _unavailable(f"GitHub reported an error: {quoted(message, 200)}. Try again later.")


def _unavailable(message: str) -> Refusal:
    return Refusal(Code.UNAVAILABLE, message)


class Gh:
    """One caller's gh, for the length of one call."""

    def __init__(
        self, environment: Mapping[str, str], pauses: Pauses, seconds: float = DEADLINE
    ) -> None:
        self.environment = session_variables(environment) | _QUIET
        self._pauses = pauses
        self._seconds = seconds
        self._deadline = time.monotonic() + seconds
        # A relative entry would be resolved against the daemon's folder, not the caller's.
        folders = filter(os.path.isabs, environment.get("PATH", "").split(os.pathsep))
        program = shutil.which("gh", path=os.pathsep.join(folders))
        if program is None:
            raise _unavailable(
                "gh, the GitHub CLI, is not on your PATH. Install it from "
                "https://cli.github.com, then run `gh auth login`."
            )
        self._program = program

    async def knows(self, host: str) -> bool:
        """Whether `host` is a GitHub Enterprise that the caller chose to use.

        gh would send an Enterprise token from the environment to any host at all, so a remote's
        word is not enough: the host must be GH_HOST or have a stored login.
        """
        if host == self.environment.get("GH_HOST", "").lower():
            return True
        stored = {name: value for name, value in self.environment.items() if name not in TOKENS}
        code, _, _ = await self._run(["auth", "token", f"--hostname={host}"], stored)
        return code == 0

    async def ask(self, host: str, name: str, fields: Sequence[str], at_once: int) -> list[Field]:
        """The answer to each of `fields`, from queries called `name` that have several each."""
        found: list[Field] = []
        for start in range(0, len(fields), at_once):
            asked = {f"n{n}": field for n, field in enumerate(fields[start : start + at_once])}
            selection = " ".join(f"{alias}: {field}" for alias, field in asked.items())
            answer = await self._query(host, f"query {name} {{ {selection} }}")
            found += map(answer.field, asked)
        return found

    async def _query(self, host: str, document: str) -> _Answer:
        request = msgspec.json.encode({"query": document})
        command = ["api", "graphql", f"--hostname={host}", "--include", "--input=-"]
        session = hash((host, *sorted(self.environment.items())))
        for attempt in range(1, _ATTEMPTS + 1):
            if (wait := self._pauses.get(session, 0) - time.monotonic()) > 0:
                if wait >= self._remaining():
                    raise _rate_limited(wait)
                await asyncio.sleep(wait)
            done = await self._run(command, self.environment, request)
            status, headers, answer = _response(host, *done)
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

    async def _run(
        self, arguments: list[str], env: Mapping[str, str], stdin: bytes = b""
    ) -> tuple[int, bytes, bytes]:
        try:
            return await programs.run([self._program, *arguments], env, self._remaining(), stdin)
        except TimeoutError:
            raise _unavailable(
                f"GitHub timed out: no answer within {self._seconds:g} s. "
                "Check the network, or ask for less, and try again."
            ) from None
        except (OSError, ValueError) as error:
            raise _unavailable(
                f"{quoted(self._program)} could not be started ({error}). Check that it runs."
            ) from None


def _response(host: str, code: int, output: bytes, errors: bytes) -> tuple[int, Message, _Answer]:
    """The HTTP status, headers and body in what gh has printed."""
    if code == _EXIT_NO_LOGIN:
        raise _no_login(host)
    if not output.startswith(b"HTTP/"):
        cause = quoted(errors.decode(errors="replace").strip(), 200)
        raise _unavailable(
            f"gh could not reach {host}: {cause}. Check the network and any proxy, and try again."
        )
    status_line, _, rest = output.partition(b"\n")
    head, _, body = rest.partition(b"\r\n\r\n")
    try:
        answer = msgspec.json.decode(body, type=_Answer)
    except (msgspec.DecodeError, UnicodeDecodeError):
        answer = _Answer(message="the response was not GraphQL")
    return int(status_line.split()[1]), BytesHeaderParser().parsebytes(head), answer


def _rate_limit(status: int, headers: Message, answer: _Answer) -> float | None:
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


def _accepted(host: str, status: int, answer: _Answer) -> _Answer:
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
