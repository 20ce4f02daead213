"""Finds the daemon, starts it where none runs, and replaces an older one.

A daemon is known only by what answers on the socket. No pid is ever read from a file or signalled.
"""

import contextlib
import errno
import os
import re
import socket
import time
from collections.abc import Iterator

import grpc

from learnd._errors import Refusal
from learnd.launch.start import DEADLINE, start
from learnd_proto import __version__, home, locks
from learnd_proto.v1 import learnd_pb2 as pb
from learnd_proto.v1.learnd_pb2_grpc import LearndStub

CHANNEL_OPTIONS = (
    # Without a pool of its own, a new channel inherits the back-off of the one that failed.
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 500),
    ("grpc.default_authority", "localhost"),
    ("grpc.max_receive_message_length", -1),
    ("grpc.enable_retries", 0),
)
_SANDBOXED = (
    "A sandbox keeps this command from learnd's daemon. Use learnd's MCP tools, such as "
    "pathrule_get_context, which run outside it."
)


def target(folder: str) -> str:
    with usable(folder):
        return home.grpc_target(folder)


def channel(folder: str) -> grpc.Channel:
    return grpc.insecure_channel(target(folder), CHANNEL_OPTIONS)


def hello(folder: str) -> pb.HelloReply | None:
    """Who answers in `folder`, if anyone does. Starts nothing."""
    with channel(folder) as connection:
        try:
            return LearndStub(connection).Hello(pb.HelloRequest(), timeout=10)
        except grpc.RpcError as error:
            if error.code() != grpc.StatusCode.DEADLINE_EXCEEDED:
                _refuse_if_sandboxed(folder)
                return None
    raise _stuck(folder, "answer")


def ensure(folder: str) -> None:
    """Return once a daemon answers that is not older than this client."""
    if (running := hello(folder)) and not is_older(running.version):
        return
    with usable(folder), locks.starting(folder):
        running = _running(folder, service=True)
        # The service may belong to an older install. Settling for its daemon would have every
        # later client replace it again.
        for service in (True, False):
            if is_older(running.version):
                stop(folder)
                running = _running(folder, service)


def require(folder: str) -> None:
    """As `ensure`, but it refuses rather than start a daemon."""
    if not hello(folder):
        raise Refusal("unavailable", "The daemon is not running. Run `learnd daemon start`.")


def stop(folder: str) -> bool:
    """Return once the daemon has gone. False if none ran."""
    deadline, asked = time.monotonic() + DEADLINE, None
    with usable(folder):
        while locks.has_daemon(folder):
            if time.monotonic() > deadline:
                raise _stuck(folder, "stop")
            if (running := hello(folder)) and not asked:
                with channel(folder) as connection, contextlib.suppress(grpc.RpcError):
                    LearndStub(connection).Stop(pb.StopRequest(), timeout=5)
                    asked = running
            elif running and running != asked:
                break  # Another client has started the next one.
            time.sleep(0.01)
    return asked is not None


def is_older(version: str, than: str = __version__) -> bool:
    one, other = ([int(n) for n in re.findall(r"\d+", v)[:3]] for v in (version, than))
    return one < other


@contextlib.contextmanager
def usable(folder: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        # Codex's sandbox can allow sockets, and still show the home folder as read-only.
        in_codex = error.errno == errno.EROFS and "CODEX_THREAD_ID" in os.environ
        problem = _SANDBOXED if in_codex else home.unusable(folder, error)
        raise Refusal("unavailable", problem) from None


def _refuse_if_sandboxed(folder: str) -> None:
    """gRPC does not say why it could not connect. Only a sandbox's rules give EPERM."""
    try:
        with socket.socket(socket.AF_UNIX) as probe:
            probe.setblocking(False)
            probe.connect(home.socket_path(folder, home.GRPC_SOCKET))
    except OSError as error:
        if error.errno == errno.EPERM:
            raise Refusal("unavailable", _SANDBOXED) from None


def _running(folder: str, service: bool) -> pb.HelloReply:
    deadline = time.monotonic() + DEADLINE
    while time.monotonic() < deadline:
        complaint = ""
        if not locks.has_daemon(folder):
            # Once only: a service that fails does not say why, and a daemon started directly does.
            complaint, service = start(folder, service=service), False
        if running := hello(folder):
            return running
        if complaint:
            raise Refusal("unavailable", f"The daemon did not start: {complaint}")
        time.sleep(0.05)  # A daemon that is starting or stopping, or has lost its socket.
    raise _stuck(folder, "answer")


def _stuck(folder: str, verb: str) -> Refusal:
    return Refusal(
        "unavailable",
        f"The daemon in {folder} does not {verb}. End its process, which {home.LOG} there names.",
    )
