"""Stands in for `systemctl --user`: runs the installed unit as Type=notify, and notes each call."""

import contextlib
import os
import shlex
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

HOME = Path.home()
UNIT = HOME / ".config/systemd/user/learnd.service"
PID = HOME / "main.pid"


def main_pid():
    with contextlib.suppress(OSError):
        pid = int(PID.read_text())
        if b"learnd_daemon" in Path(f"/proc/{pid}/cmdline").read_bytes():
            return pid
    return 0


def stop():
    if pid := main_pid():
        os.kill(pid, signal.SIGTERM)
    while main_pid():
        time.sleep(0.01)


def values(key):
    lines = UNIT.read_text().replace("%%", "%").splitlines()
    return [shlex.split(line.partition("=")[2]) for line in lines if line.startswith(key + "=")]


def start():
    if main_pid():
        return
    address = f"learnd-test-{os.getpid()}"
    notify = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    notify.bind("\0" + address)
    notify.settimeout(0.05)
    env = dict(words[0].split("=", 1) for words in values("Environment"))
    service = subprocess.Popen(
        values("ExecStart")[0],
        env=env | {"HOME": str(HOME), "NOTIFY_SOCKET": "@" + address},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    PID.write_text(str(service.pid))
    while service.poll() is None:
        with contextlib.suppress(TimeoutError):
            if notify.recv(100) == b"READY=1":
                return
    sys.exit("Job for learnd.service failed because the control process exited with error code.")


if __name__ == "__main__":
    with (HOME / "systemctl.log").open("a") as log:
        print(*sys.argv[1:], file=log)
    if (HOME / "no-bus").exists():
        sys.exit("Failed to connect to bus: No such file or directory")
    if sys.argv[2] in ("disable", "restart"):
        stop()
    if sys.argv[2] in ("start", "restart"):
        start()
    if sys.argv[2] == "show":
        print(main_pid())
