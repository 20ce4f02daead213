"""`learnd demo`: the real daemon and commands, on a scratch copy of Python's own json package."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from learnd import Client, Refusal
from learnd.cli.options import Args, Parser, Run
from learnd.cli.output import bold, dim

_FINDINGS = (
    (
        "NaN in output",
        "By default the encoder writes NaN and Infinity, which are not valid JSON. "
        "Pass allow_nan=False to get a ValueError instead.",
        "json/encoder.py::JSONEncoder.__init__",
    ),
    (
        "duplicate keys",
        "When an object repeats a key, the last value wins in silence. "
        "Only object_pairs_hook sees all of them.",
        "json/decoder.py",
    ),
)
_QUESTION = "why does the browser reject our JSON when a value is NaN?"


def demo_command(parser: Parser) -> Run:
    def run(args: Args) -> None:
        with tempfile.TemporaryDirectory(prefix="learnd-demo-") as scratch:
            demo = _Demo(Path(scratch))
            try:
                demo.play()
            finally:
                demo.client.stop_daemon()
        print(f"\n{bold('That is all.')} The scratch copy and its daemon are gone.")
        print("`learnd setup` wires your agents, which then record and ask by themselves.")

    return run


class _Demo:
    def __init__(self, scratch: Path) -> None:
        self._root = scratch / "project"
        self.client = Client(self._root, home=scratch / "home")
        self._env = {name: value for name, value in os.environ.items() if name[:4] != "GIT_"}
        self._env |= {"LEARND_HOME": self.client.home, "GIT_CONFIG_GLOBAL": os.devnull}

    def play(self) -> None:
        code = Path(json.__file__).parent
        shutil.copytree(code, self._root / "json", ignore=shutil.ignore_patterns("__pycache__"))
        self._run("git", "init", "--quiet")
        self._run("git", "add", ".")

        self._step("An agent reads Python's json package, and records what it works out")
        for topic, statement, source in _FINDINGS:
            self._learnd("record", "--topic", topic, "--statement", statement, source)

        self._step("The next agent asks, and is given what helps")
        self._learnd("context", _QUESTION)
        finding = self._expect("current")

        self._step("Someone changes the default in json/encoder.py, and the finding is held")
        encoder = self._root / "json/encoder.py"
        original = encoder.read_bytes()
        encoder.write_bytes(original.replace(b"allow_nan=True", b"allow_nan=False"))
        self._learnd("context", _QUESTION)
        self._expect("stale")
        self._learnd("status")
        self._learnd("show", finding[:8])

        self._step("The change is reverted, and the finding is back with nobody confirming it")
        encoder.write_bytes(original)
        self._learnd("context", _QUESTION)
        self._expect("current")

    def _step(self, title: str) -> None:
        print(f"\n{bold(f'── {title}')}")

    def _learnd(self, *words: str) -> None:
        print(f"\n{dim('$')} learnd {shlex.join(words)}", flush=True)
        self._run(sys.executable, "-P", "-m", "learnd", *words)

    def _run(self, *command: str) -> None:
        try:
            subprocess.run(command, cwd=self._root, env=self._env, check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            raise Refusal("unavailable", f"The demo could not go on: {error}") from None

    def _expect(self, state: str) -> str:
        finding = self.client.inspect().findings[-1]
        if finding.state != state:
            raise Refusal("unavailable", f"The finding is {finding.state}, and should be {state}.")
        return finding.id
