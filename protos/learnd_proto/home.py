"""Where learnd keeps its state, and how to reach the daemon's sockets.

Hooks import this on every call, so it uses nothing that Python has not already loaded.
"""

import os
import sys

DATABASE = "learnd.db"
GRPC_SOCKET = "daemon.sock"
HOOK_SOCKET = "hook.sock"
LOG = "daemon.log"
MISSED_HOOKS = "missed-hooks.jsonl"

# The gRPC metadata of a call that must register no checkout.
PASSIVE = ("learnd-passive", "1")

# The daemon's exit code when another daemon has the folder.
ALREADY_RUNNING = 3

# sun_path holds 103 bytes on macOS and 107 on Linux.
_MAX_SOCKET_PATH = 103


def home() -> str:
    """The folder of the database, sockets, logs and `config.toml`.

    XDG variables are not read: agent clients filter them out of their servers' environment,
    and every client must find the same daemon.
    """
    default = "~/.local/state/learnd"
    if sys.platform == "darwin":
        default = "~/Library/Application Support/learnd"
    return os.path.abspath(os.path.expanduser(os.environ.get("LEARND_HOME") or default))


def socket_path(folder: str, name: str) -> str:
    """A path to the socket `name` in `folder` that is short enough to bind and connect to."""
    direct = os.path.join(folder, name)
    if len(os.fsencode(direct)) <= _MAX_SOCKET_PATH:
        return direct
    return os.path.join(_short_link(folder), name)


def grpc_target(folder: str) -> str:
    """The gRPC address of the daemon in `folder`. gRPC reads it as a URI, hence the quoting."""
    from urllib.parse import quote

    return "unix:" + quote(os.fsencode(socket_path(folder, GRPC_SOCKET)))


def unusable(folder: str, error: OSError) -> str:
    """The cause, then the next step."""
    import errno

    full = error.errno in (errno.ENOSPC, errno.EDQUOT)
    advice = "Free some space on its disk" if full else "Make it a writable folder of yours"
    return f"{folder} cannot be used: {error.strerror or error}. {advice}, or set LEARND_HOME."


def _short_link(folder: str) -> str:
    import contextlib
    import hashlib

    # Not TMPDIR, which may be long, and differs between clients.
    links = f"/tmp/learnd-{os.getuid()}"
    os.makedirs(links, 0o700, exist_ok=True)
    found = os.lstat(links)
    if found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise PermissionError(f"{links} must be a folder that only you can open")
    link = os.path.join(links, hashlib.sha256(os.fsencode(folder)).hexdigest()[:24])
    with contextlib.suppress(FileExistsError):
        os.symlink(folder, link)
    return link
