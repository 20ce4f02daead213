"""The daemon as a service of the user's: a systemd unit, or a launchd agent on macOS.

A user has one service, which serves one home. Its file is the only record of it.
"""

import contextlib
import os
import plistlib
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from typing import Any
from xml.parsers.expat import ExpatError

_PATIENCE = 30.0
_SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin")


class ManagerError(Exception):
    """What systemctl or launchctl said."""


class Systemd:
    """Runs the daemon as a user unit, on Linux."""

    def __init__(self) -> None:
        # Not XDG_CONFIG_HOME, which agent clients filter out. `enable` links the file if need be.
        self.path = Path.home() / ".config/systemd/user/learnd.service"

    def render(self, command: Sequence[str], folder: str) -> bytes:
        lines = {
            "ExecStart=": _exec_start(command),
            'Environment="LEARND_HOME=': _environment("LEARND_HOME", folder),
            'Environment="PATH=': _environment("PATH", _search_path()),
        }
        return "".join(
            next((new for start, new in lines.items() if line.startswith(start)), line) + "\n"
            for line in _template(self.path).decode().splitlines()
        ).encode()

    def serves(self, folder: str) -> bool:
        """Whether the service is installed for this home."""
        return self._has_line(_environment("LEARND_HOME", folder))

    def runs(self, command: Sequence[str]) -> bool:
        """Whether the installed service starts this program."""
        return self._has_line(_exec_start(command))

    def _has_line(self, line: str) -> bool:
        lines = self.path.read_bytes().splitlines() if os.access(self.path, os.R_OK) else []
        return line.encode() in lines

    def enable(self) -> None:
        """Have it start at login. Raises if the manager cannot be reached. Starts nothing."""
        self._systemctl("daemon-reload")
        self._systemctl("enable", str(self.path))

    def restart(self) -> None:
        """Run it from its file as that is now."""
        self._systemctl("restart", self.path.name)

    def start(self) -> None:
        self._systemctl("start", self.path.name)

    def remove(self) -> None:
        """Stop it and delete its file, also where the manager cannot be reached."""
        with contextlib.suppress(ManagerError):
            self._systemctl("disable", "--now", self.path.name)
        (self.path.parent / "default.target.wants" / self.path.name).unlink(missing_ok=True)
        self.path.unlink(missing_ok=True)
        with contextlib.suppress(ManagerError):
            self._systemctl("daemon-reload")

    def pid(self) -> int:
        """0 if it is not running."""
        return int(self._systemctl("show", "--property=MainPID", "--value", self.path.name) or 0)

    def _systemctl(self, *args: str) -> str:
        # It finds the user's manager by this variable, which agent clients filter out too.
        env = {"XDG_RUNTIME_DIR": f"/run/user/{os.getuid()}", **os.environ}
        return _run(["systemctl", "--user", *args], env)


class Launchd:
    """Runs the daemon as a launch agent, on macOS. Each method means what `Systemd`'s does."""

    def __init__(self) -> None:
        self.path = Path.home() / "Library/LaunchAgents/dev.learnd.daemon.plist"
        self._domain = f"gui/{os.getuid()}"
        self._target = f"{self._domain}/{self.path.stem}"

    def render(self, command: Sequence[str], folder: str) -> bytes:
        filled = {
            "ProgramArguments": list(command),
            "EnvironmentVariables": {"LEARND_HOME": folder, "PATH": _search_path()},
            # launchd keeps no journal, so a daemon that cannot start would leave no reason.
            "StandardErrorPath": os.path.join(folder, "launchd.log"),
        }
        return plistlib.dumps(plistlib.loads(_template(self.path)) | filled)

    def serves(self, folder: str) -> bool:
        return bool(self._settings().get("EnvironmentVariables", {}).get("LEARND_HOME") == folder)

    def runs(self, command: Sequence[str]) -> bool:
        return self._settings().get("ProgramArguments") == list(command)

    def _settings(self) -> dict[str, Any]:
        try:
            return dict(plistlib.loads(self.path.read_bytes()))
        except (OSError, ValueError, ExpatError):
            return {}

    def enable(self) -> None:
        _run(["launchctl", "enable", self._target])

    def restart(self) -> None:
        self._unload()
        # Loading fails for as long as the old job is still on its way out.
        for _ in range(20):
            with contextlib.suppress(ManagerError):
                return self._load()
            time.sleep(0.25)
        return self._load()

    def start(self) -> None:
        _run(["launchctl", "kickstart", self._target])

    def remove(self) -> None:
        self._unload()
        self.path.unlink(missing_ok=True)

    def pid(self) -> int:
        found = re.search(r'"PID" = (\d+);', _run(["launchctl", "list", self.path.stem]))
        return int(found[1]) if found else 0

    def _load(self) -> None:
        _run(["launchctl", "bootstrap", self._domain, str(self.path)])

    def _unload(self) -> None:
        with contextlib.suppress(ManagerError):  # It is not loaded.
            _run(["launchctl", "bootout", self._target])


Manager = Systemd | Launchd


def manager() -> Manager:
    return Launchd() if sys.platform == "darwin" else Systemd()


def _template(path: Path) -> bytes:
    return resources.files("learnd_units").joinpath(path.name).read_bytes()


def _search_path() -> str:
    """A service gets its manager's PATH, which may lack the git and gh that the user's has."""
    found = [os.path.dirname(os.path.abspath(p)) for p in map(shutil.which, ("git", "gh")) if p]
    # Keep the user's order: git's folder may also have another gh, or the reverse.
    ordered = [folder for folder in map(os.path.abspath, os.get_exec_path()) if folder in found]
    return ":".join(dict.fromkeys([*ordered, *_SYSTEM_PATH]))


def _exec_start(command: Sequence[str]) -> str:
    program, *args = command
    if "$" in program:
        program = f":{program}"  # This switches off the expansion of variables.
    return "ExecStart=" + " ".join(map(_word, [program, *args]))


def _environment(name: str, value: str) -> str:
    return "Environment=" + _word(f"{name}={value}")


def _word(text: str) -> str:
    """Quoted as systemd.syntax(7) asks, with no specifier left in it."""
    special = r'["\\\x00-\x1f\x7f\udc80-\udcff]'
    escaped = re.sub(special, lambda found: f"\\x{ord(found[0]) & 0xFF:02x}", text)
    return '"' + escaped.replace("%", "%%") + '"'


def _run(command: list[str], env: dict[str, str] | None = None) -> str:
    try:
        done = subprocess.run(
            command,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_PATIENCE,
        )
    except OSError as error:
        raise ManagerError(f"{command[0]} cannot be run ({error.strerror})") from None
    except subprocess.TimeoutExpired:
        raise ManagerError(f"{command[0]} gave no answer in {_PATIENCE:.0f} s") from None
    if done.returncode:
        said = " ".join(done.stderr.split()).rstrip(".") or f"exit code {done.returncode}"
        raise ManagerError(f"{command[0]} failed: {said}")
    return done.stdout.strip()
