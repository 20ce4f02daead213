"""A stand-in for an agent client, on a PATH of its own."""

import json
import os
import shlex
import sys

from tests.support import PROJECT


class StandIn:
    """A `claude` on PATH that does as it is told: see stand_in.py."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        program = folder / "claude"
        program.write_text(
            f"#!/bin/sh\nPYTHONPATH={shlex.quote(str(PROJECT))} "
            f'exec {shlex.quote(sys.executable)} -m tests.jobs.stand_in "$@"\n'
        )
        program.chmod(0o755)
        self.env = {
            "PATH": f"{folder}:{os.defpath}",
            "HOME": str(folder),
            "STAND_IN": str(folder / "script"),
            # Whoever runs the tests may have these set.
            **{name: "" for name in os.environ if name.startswith(("ANTHROPIC_", "CLAUDE_"))},
        }
        self.will("record")

    def will(self, *conversations):
        (self.folder / "script").write_text("\n".join(conversations))

    @property
    def prompts(self):
        file = self.folder / "prompts"
        return list(map(json.loads, file.read_text().splitlines())) if file.exists() else []

    @property
    def pids(self):
        """Its own and its child's, once it hangs."""
        file = self.folder / "pids"
        return list(map(int, file.read_text().split())) if file.exists() else []
