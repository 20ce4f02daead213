"""Finds the daemon, starts it where none runs, and replaces an older one.

A daemon is known only by what answers on the socket. No pid is ever read from a file or signalled.
"""

import contextlib
import fcntl
import os
import re
import time
from collections.abc import Iterator

import grpc

from learnd._errors import Refusal
from learnd._start import DEADLINE, start
from learnd_proto import __version__, home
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


def target(folder: str) -> str:
    with _usable(folder):
        return home.grpc_target(folder)


def hello(folder: str) -> pb.HelloReply | None:
    """Who answers in `folder`, if anyone does. Starts nothing."""
    with grpc.insecure_channel(target(folder), CHANNEL_OPTIONS) as channel:
        try:
            return LearndStub(channel).Hello(pb.HelloRequest(), timeout=10)
        except grpc.RpcError as error:
            if error.code() != grpc.StatusCode.DEADLINE_EXCEEDED:
                return None
    raise Refusal("unavailable", f"The daemon in {folder} does not answer. End its process.")


def ensure(folder: str) -> pb.HelloReply:
    """Return once a daemon answers."""
    if (running := hello(folder)) and not _is_older(running.version):
        return running
    with _usable(folder), _one_starter(folder):
        if running := hello(folder):
            if not _is_older(running.version):
                return running
            stop(folder)
        deadline = time.monotonic() + DEADLINE
        while time.monotonic() < deadline:
            complaint = "" if _is_locked(folder) else start(folder)
            if running := hello(folder):
                return running
            if complaint:
                raise Refusal("unavailable", f"The daemon did not start: {complaint}")
            time.sleep(0.05)  # A daemon that is starting or stopping, or has lost its socket.
    raise Refusal("unavailable", f"The daemon in {folder} does not answer. See daemon.log there.")


def stop(folder: str) -> bool:
    """Return once the daemon has gone. False if none ran."""
    deadline, asked = time.monotonic() + DEADLINE, False
    while _is_locked(folder):
        if time.monotonic() > deadline:
            raise Refusal("unavailable", f"The daemon in {folder} does not stop. End its process.")
        if not asked:
            channel = grpc.insecure_channel(target(folder), CHANNEL_OPTIONS)
            with channel, contextlib.suppress(grpc.RpcError):
                LearndStub(channel).Stop(pb.StopRequest(), timeout=5)
                asked = True
        elif hello(folder):
            break  # Another client has started the next one.
        time.sleep(0.01)
    return asked


def _is_older(version: str) -> bool:
    theirs, ours = ([int(n) for n in re.findall(r"\d+", v)[:3]] for v in (version, __version__))
    return theirs < ours


def _is_locked(folder: str) -> bool:
    try:
        fd = os.open(folder, os.O_RDONLY)
    except FileNotFoundError:
        return False
    try:
        fcntl.flock(fd, fcntl.LOCK_SH | fcntl.LOCK_NB)
        return False
    except BlockingIOError:
        return True
    finally:
        os.close(fd)


@contextlib.contextmanager
def _one_starter(folder: str) -> Iterator[None]:
    """Only saves work: the daemon's own lock is what keeps it single."""
    os.makedirs(folder, 0o700, exist_ok=True)
    with open(os.path.join(folder, "start.lock"), "a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@contextlib.contextmanager
def _usable(folder: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Refusal(
            "unavailable",
            f"{folder} cannot be used: {error.strerror or error}. Make it writable, or set "
            "LEARND_HOME.",
        ) from None
