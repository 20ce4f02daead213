import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.robustness.harness import Namespace
from tests.support import LEARND, Home


@pytest.fixture
def namespace():
    with Namespace() as private:
        yield private


class User:
    """A scratch account, with stand-ins for systemctl and gh and nothing from the environment."""

    def __init__(self, folder, home):
        self.folder, self.home, self.bin = folder, home, folder / "bin"
        self.unit = folder / ".config/systemd/user/learnd.service"
        self.bin.mkdir(parents=True)
        (self.bin / "git").symlink_to(shutil.which("git"))
        self.program("gh", "exit 1")
        stand_in = Path(__file__).with_name("systemctl.py")
        self.program("systemctl", f'exec {shlex.join([sys.executable, str(stand_in)])} "$@"')
        self.env = {"HOME": str(folder), "PATH": str(self.bin), "LEARND_HOME": str(home.path)}

    def program(self, name, script):
        (self.bin / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.bin / name).chmod(0o755)

    def run(self, *args, code=0, command=(LEARND,), cwd=None, input=""):
        program, *rest = command
        done = subprocess.run(
            [shutil.which(program), *rest, *args],
            cwd=cwd or self.folder,
            env=self.env,
            input=input,
            capture_output=True,
            text=True,
        )
        assert done.returncode == code, done.stdout + done.stderr
        return done

    def json(self, *args, **options):
        return json.loads(self.run(*args, "--json", **options).stdout)

    def service_pid(self):
        return int(self.run("--user", "show", command=[str(self.bin / "systemctl")]).stdout)


@pytest.fixture
def user(tmp_path):
    with Home(tmp_path / "état 100%") as home:
        yield User(tmp_path / "user", home)
