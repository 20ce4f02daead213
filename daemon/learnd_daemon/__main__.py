"""Runs the daemon: `python -m learnd_daemon [--detach]`. Users type `learnd daemon run`.

The lock is on the home folder itself, so there is no lock file to delete and no pid to trust.
"""

import argparse
import asyncio
import fcntl
import os
import sys

from learnd_proto.home import home

ALREADY_RUNNING = 3


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m learnd_daemon")
    parser.add_argument("--detach", action="store_true", help="close stderr once it listens")
    detach = parser.parse_args().detach
    folder = home()
    os.umask(0o077)
    try:
        os.makedirs(folder, exist_ok=True)
        lock = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if (mode := os.fstat(lock).st_mode) & 0o077:
            os.fchmod(lock, mode & 0o700)
    except BlockingIOError:
        print(f"A daemon is already running in {folder}.", file=sys.stderr)
        sys.exit(ALREADY_RUNNING)
    except OSError as error:
        sys.exit(
            f"{folder} cannot be used: {error.strerror}. Set LEARND_HOME to a folder of yours."
        )
    # Before gRPC has threads. The client is left with no child to reap.
    if detach and os.fork():
        os._exit(0)
    os.chdir("/")
    os.environ.update(GRPC_ENABLE_FORK_SUPPORT="0", OPENBLAS_NUM_THREADS="1", LEARND_HOME=folder)
    sys.setswitchinterval(0.001)  # A thread that loads a workspace must not hold up queries.

    from learnd_daemon.service.server import serve

    def ready() -> None:
        if detach:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)

    try:
        asyncio.new_event_loop().run_until_complete(serve(folder, lock, ready))
    except OSError as error:
        sys.exit(f"{folder} cannot be used: {error.strerror}. Make it writable.")
    # Tearing down the index object by object takes seconds, with the lock still held.
    os._exit(0)


if __name__ == "__main__":
    main()
