"""Runs the daemon: `python -m learnd_daemon [--detach]`. Users type `learnd daemon run`."""

import argparse
import asyncio
import faulthandler
import os
import resource
import sys

from learnd_proto import locks
from learnd_proto.home import ALREADY_RUNNING, home, unusable

_DESCRIPTORS = 8_192


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m learnd_daemon")
    parser.add_argument("--detach", action="store_true", help="close stderr once it listens")
    detach = parser.parse_args().detach
    folder = home()
    os.umask(0o077)
    try:
        if (lock := locks.hold(folder)) is None:
            print(f"A daemon is already running in {folder}.", file=sys.stderr)
            sys.exit(ALREADY_RUNNING)
        if (mode := os.fstat(lock).st_mode) & 0o077:
            os.fchmod(lock, mode & 0o700)
    except OSError as error:
        sys.exit(unusable(folder, error))
    # Before gRPC has threads. The client is left with no child to reap.
    if detach and os.fork():
        os._exit(0)
    os.chdir("/")
    # This process ignores them, and its workers must too: they may lead into a checkout.
    for name in [name for name in os.environ if name.startswith("PYTHON")]:
        del os.environ[name]
    os.environ.update(GRPC_ENABLE_FORK_SUPPORT="0", OPENBLAS_NUM_THREADS="1", LEARND_HOME=folder)
    sys.setswitchinterval(0.001)  # A thread that loads a workspace must not hold up queries.

    faulthandler.enable()  # systemd's watchdog sends SIGABRT: the journal then shows what hung.
    # Each client takes a descriptor, and macOS starts a process with 256.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft < _DESCRIPTORS <= hard:
        resource.setrlimit(resource.RLIMIT_NOFILE, (_DESCRIPTORS, hard))

    from learnd_daemon.model.errors import Refusal
    from learnd_daemon.process.server import serve

    try:
        asyncio.new_event_loop().run_until_complete(serve(folder, lock, detach))
    except Refusal as refusal:
        sys.exit(refusal.message)
    except OSError as error:
        sys.exit(unusable(folder, error))
    # Tearing down the index object by object takes seconds, with the lock still held.
    os._exit(0)


if __name__ == "__main__":
    main()
