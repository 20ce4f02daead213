import os
import subprocess

import pytest

from tests.support import LEARND

FOLDER_VARIABLES = ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "COPILOT_HOME")


@pytest.fixture
def user(tmp_path, monkeypatch):
    """The user's home folder, with no client installed."""
    folder = tmp_path / "user"
    folder.mkdir()
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setattr("shutil.which", lambda _: None)
    for variable in (*FOLDER_VARIABLES, "XDG_CONFIG_HOME"):
        monkeypatch.delenv(variable, raising=False)
    return folder


@pytest.fixture
def setup(user, repo):
    def run(*arguments, code=0, prefix=(), **env):
        env = {"HOME": str(user), "LEARND_HOME": os.environ["LEARND_HOME"], "PATH": str(user)} | env
        command = [*prefix, LEARND, "setup", *arguments]
        done = subprocess.run(command, cwd=repo, env=env, capture_output=True, text=True)
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run
