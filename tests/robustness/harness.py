"""Daemons under hard conditions: other versions, no privileges, and namespaces of their own."""

import contextlib
import json
import os
import signal
import subprocess
import sys

import psutil
import pytest

from tests.support import wait_for

CART, LOGIN = "src/pay/cart.py", "src/auth/login.py"
TAX = ("cart tax", "Cart totals add tax and round down to whole cents.", [CART])
LOCKOUT = ("lockout", "An account is locked after three failed login attempts.", [LOGIN])

# Root ignores file modes only thanks to its capabilities.
UNPRIVILEGED = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.getuid() == 0 else []

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


def python(module, preamble=""):
    """The command that runs `module` as a program, after `preamble`."""
    code = f"{preamble}\nimport runpy; runpy.run_module({module!r}, run_name='__main__')"
    return [sys.executable, "-P", "-c", code]


def version(number):
    """A preamble that makes the program another release."""
    return f"import learnd_proto; learnd_proto.__version__ = {number!r}"


@contextlib.contextmanager
def daemon(home, preamble="", prefix=(), env=None):
    """A daemon in the foreground. Gives its process once it answers."""
    command = [*prefix, *python("learnd_daemon", preamble)]
    with subprocess.Popen(command, env=home.env | (env or {})) as process:
        try:
            wait_for(lambda: process.poll() is not None or home.client().running())
            assert process.poll() is None
            yield process
        finally:
            process.kill()


def kill(home):
    """kill -9, and wait until it has let go of the folder."""
    pid = home.client().running().pid
    os.kill(pid, signal.SIGKILL)
    wait_for(lambda: not alive(pid))


@contextlib.contextmanager
def frozen(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        wait_for(lambda: psutil.Process(pid).status() == psutil.STATUS_STOPPED)
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def logged(home, event):
    lines = (home.path / "daemon.log").read_text().splitlines()
    return [json.loads(line) for line in lines if f'"event": "{event}"' in line]


def started(home):
    """The pid of every daemon that ever served this home."""
    return [entry["pid"] for entry in logged(home, "daemon_started")]


def assert_no_failures(home):
    """Nothing was raised that the daemon had no answer for."""
    assert "Traceback" not in (home.path / "daemon.log").read_text()
    assert not logged(home, "hook_failed")


class Namespace:
    """Private mounts and inotify limits, which nothing outside sees."""

    def __enter__(self):
        try:
            self._holder = subprocess.Popen(
                ["unshare", "--map-root-user", "--mount", "sh", "-c", "echo; exec cat"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
            )
        except FileNotFoundError:
            pytest.skip("needs unshare(1)")
        if not self._holder.stdout.readline():
            self.__exit__()
            pytest.skip("this system does not allow user namespaces")
        self.prefix = ["nsenter", f"-t{self._holder.pid}", "-U", "-m", "--preserve-credentials"]
        return self

    def __exit__(self, *_):
        self._holder.communicate()

    def run(self, *command):
        """Skips the test where the system allows the namespace, but no privileges in it."""
        done = subprocess.run([*self.prefix, *map(str, command)], capture_output=True, text=True)
        if "ermission denied" in done.stderr or "not permitted" in done.stderr:
            pytest.skip(f"not allowed in a user namespace here: {done.stderr}")
        assert done.returncode == 0, done.stderr

    def seen_from_outside(self, path):
        return f"/proc/{self._holder.pid}/root{path}"

    def limit(self, name, value):
        self.run("sh", "-c", f"echo {value} > /proc/sys/user/{name}")
