"""How a client starts this learnd, and how to recognise that in its settings later."""

import os
import re
import shlex
from dataclasses import dataclass
from importlib import metadata
from typing import Any, Self

from learnd_proto.home import home

HOME_VARIABLE = "LEARND_HOME"
# A client passes on a project's variables, and with these Python would run that project's files.
# It takes an empty one as not set.
_UNSET = {"PYTHONPATH": "", "PYTHONHOME": ""}
# Without learnd the shell exits 127, which Gemini CLI takes as an order to block.
_QUIET = " 2>/dev/null || true"
_HOOK = re.compile(rf"/learnd'? hook \w+{re.escape(_QUIET)}$")


@dataclass(frozen=True)
class Launcher:
    """This copy of learnd, by its absolute path: a client started from a desktop lacks our PATH."""

    program: str
    home: str | None = None

    @classmethod
    def current(cls) -> Self:
        script = next(file for file in metadata.files("learnd") or () if file.name == "learnd")
        program = os.path.abspath(str(script.locate()))
        return cls(program, home() if os.environ.get(HOME_VARIABLE) else None)

    @property
    def env(self) -> dict[str, str]:
        return _UNSET | ({HOME_VARIABLE: self.home} if self.home else {})

    def hook(self, client: str) -> str:
        """The shell command of a hook."""
        prefix = "".join(f"{name}={shlex.quote(value)} " for name, value in self.env.items())
        return f"{prefix}{shlex.quote(self.program)} hook {client}{_QUIET}"


def is_our_hook(handler: Any) -> bool:
    return isinstance(handler, dict) and bool(_HOOK.search(str(handler.get("command"))))


def is_our_server(entry: Any) -> bool:
    """Whether setup wrote this entry. One that the user wrote under the same name stays theirs."""
    match entry:
        case {"command": str(program), "args": ["mcp"]} | {"command": [str(program), "mcp"]}:
            return os.path.isabs(program) and os.path.basename(program) == "learnd"
    return False


def updated_server(entry: dict[str, Any], wanted: dict[str, Any], env_key: str) -> dict[str, Any]:
    """`entry`, starting the wanted program in the wanted home. The user's changes to it stay."""
    env = {name: value for name, value in entry.get(env_key, {}).items() if name != HOME_VARIABLE}
    return entry | {"command": wanted["command"], env_key: env | wanted.get(env_key, {})}
