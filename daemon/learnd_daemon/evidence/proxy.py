"""Opens files on a remote mount in a process of their own, one for each thread that asks.

A descriptor on a FUSE mount must never be open in the daemon. Every process that the daemon starts
closes its copy, and that waits for the mount. So one hung read would hang git in every checkout,
and the daemon itself could not exit.
"""

import pickle
import subprocess
import sys
import threading
import weakref
from collections.abc import Callable
from typing import TypeVar, TypeVarTuple

T = TypeVar("T")
Args = TypeVarTuple("Args")

_own = threading.local()


def call(function: Callable[[*Args], T], *args: *Args) -> T:
    """Blocks until the process has run `function`, and raises what that raised."""
    if not hasattr(_own, "process"):
        # -P keeps the working directory off the import path.
        command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
        _own.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
        weakref.finalize(threading.current_thread(), _own.process.kill)
    result: T
    try:
        pickle.dump((function, args), _own.process.stdin)
        _own.process.stdin.flush()
        result, error = pickle.load(_own.process.stdout)
    except (OSError, EOFError, pickle.UnpicklingError):
        del _own.process
        raise ChildProcessError(0, "the process that reads it has died") from None
    if error:
        raise error
    return result


def _serve() -> None:
    """Ends with an EOFError when the daemon does."""
    reply: tuple[object, Exception | None]
    while True:
        function, args = pickle.load(sys.stdin.buffer)
        try:
            reply = function(*args), None
        except Exception as error:
            reply = None, error
        pickle.dump(reply, sys.stdout.buffer)
        sys.stdout.flush()


if __name__ == "__main__":
    _serve()
