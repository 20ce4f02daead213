"""The one place that starts the daemon: through its service if it has one, and else directly.

Hooks import this, so whatever only a waiting caller needs is imported late.
"""

import os
import sys
import time

from learnd_proto.home import ALREADY_RUNNING

# With -P and -E, a checkout's files cannot stand in for modules, even if they are on PYTHONPATH.
_PYTHON = (sys.executable, "-E", "-P", "-m")
DAEMON = (*_PYTHON, "learnd_daemon")
DEADLINE = 30.0

_SERVICE_PATIENCE = 3.0
_SECRETS = ("TOKEN", "SECRET", "PASSWORD", "_KEY", "CREDENTIAL")


def start(folder: str, service: bool = True) -> str:
    """Start a daemon in `folder`. If one runs there, the new one gives way.

    Gives the daemon's last complaint, which is its cause if it failed.
    """
    return "" if service and _through_service(folder) else _directly(folder)


def start_in_background(folder: str) -> None:
    """Have another process do `start`, and return at once."""
    silence = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_RDWR, 0) for fd in range(3)]
    command, env = (*_PYTHON, "learnd.launch.start"), _environment(folder)
    # In a process group of its own, it outlives a client that ends the hook's group. Not `setsid`,
    # which Pythons built for an old C library lack, such as uv's and conda-forge's.
    os.posix_spawn(sys.executable, command, env, file_actions=silence, setpgroup=0)


def start_upkeep(cwd: str) -> None:
    """Launch `learnd upkeep run` and return at once. Its agent needs the user's own environment."""
    import subprocess

    subprocess.Popen(
        [*_PYTHON, "learnd", "-C", cwd, "upkeep", "run"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def _environment(folder: str) -> dict[str, str]:
    """The daemon outlives this caller and serves others, so it gets none of its secrets."""
    return {
        name: value
        for name, value in os.environ.items()
        if name.startswith("GIT_CONFIG_") or not any(word in name.upper() for word in _SECRETS)
    } | {"LEARND_HOME": folder}


def _through_service(folder: str) -> bool:
    """False too for a service that does not come up: agents should not go without a daemon."""
    from learnd.launch import service
    from learnd_proto import locks

    manager = service.manager()
    if not manager.serves(folder):
        return False
    try:
        manager.start()
    except service.ManagerError:
        return False
    deadline = time.monotonic() + _SERVICE_PATIENCE
    while not locks.has_daemon(folder):
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True


def _directly(folder: str) -> str:
    import subprocess

    try:
        started = subprocess.run(
            [*DAEMON, "--detach"],
            env=_environment(folder),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            start_new_session=True,
            timeout=DEADLINE,
        )
    except subprocess.TimeoutExpired:
        return ""
    except OSError as error:
        return f"{sys.executable} cannot be run: {error.strerror}. Install learnd again."
    complaint = started.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    return "" if started.returncode == ALREADY_RUNNING else complaint


def _main() -> None:
    """The process that `start_in_background` starts."""
    from learnd_proto import locks

    folder = os.environ["LEARND_HOME"]
    with locks.starting(folder):
        if not locks.has_daemon(folder):
            start(folder)


if __name__ == "__main__":
    _main()
