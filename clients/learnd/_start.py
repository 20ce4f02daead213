"""The one place that starts the daemon: through its service if it has one, and else directly.

Hooks import this, so whatever only a waiting caller needs is imported late.
"""

import os
import sys

# With -P, a checkout's own files cannot stand in for modules.
_PYTHON = (sys.executable, "-P", "-m")
DAEMON = (*_PYTHON, "learnd_daemon")
DEADLINE = 30.0

_ALREADY_RUNNING = 3
_SECRETS = ("TOKEN", "SECRET", "PASSWORD", "_KEY", "CREDENTIAL")


def start(folder: str, wait: bool = True, service: bool = True) -> str:
    """Start a daemon in `folder`. If one runs there, the new one gives way.

    With `wait`, gives the last thing that the daemon complained of, if it failed.
    """
    # The daemon outlives this caller and serves others, so it gets none of the caller's secrets.
    env = {
        name: value
        for name, value in os.environ.items()
        if name.startswith("GIT_CONFIG_") or not any(word in name for word in _SECRETS)
    }
    env["LEARND_HOME"] = folder
    if not wait:
        silence = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_RDWR, 0) for fd in range(3)]
        command = (*_PYTHON, "learnd._start")
        os.posix_spawn(sys.executable, command, env, file_actions=silence, setsid=True)
        return ""

    import subprocess

    try:
        started = subprocess.run(
            [*DAEMON, "--detach"],
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            start_new_session=True,
            timeout=DEADLINE,
        )
    except subprocess.TimeoutExpired:
        return ""
    complaint = started.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    return "" if started.returncode == _ALREADY_RUNNING else complaint


if __name__ == "__main__":
    start(os.environ["LEARND_HOME"])
