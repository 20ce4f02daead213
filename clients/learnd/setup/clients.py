"""The agent clients: where each keeps its user's settings, and what learnd adds to them."""

import json
import os
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any

from learnd.setup.files import NAME, CodexConfig, File, JsonFile, OwnFile, Server
from learnd.setup.launcher import Launcher

# Seconds. A hook gives up by itself long before; this is for a machine that is swapping.
_TIMEOUT = 5
# Events in Claude Code's format, with their matchers, that do not concern a tool.
_TURNS = {"SessionStart": "", "SubagentStart": "", "SubagentStop": "", "UserPromptSubmit": ""}
TRUST_HOOKS = "Open /hooks in Codex and trust learnd's hooks. It skips them until you do."


@dataclass
class Client:
    """An agent client, with the files that learnd is wired into."""

    name: str
    title: str
    found: bool
    files: list[File]
    # What the user must still do once the files have changed.
    steps: list[str]


def _folder(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser().absolute()


def _xdg_config() -> Path:
    return _folder("XDG_CONFIG_HOME", Path.home() / ".config")


def _found(paths: list[Path], *programs: str) -> bool:
    return any(map(os.path.exists, paths)) or any(map(shutil.which, programs))


def _server(launcher: Launcher, table: str = "mcpServers", **fields: Any) -> Server:
    start = {"command": launcher.program, "args": ["mcp"]}
    return Server(table, {**start, **fields, "env": launcher.env})


def _hooks(handler: dict[str, Any], matchers: dict[str, str]) -> dict[str, dict[str, Any]]:
    return {
        event: {"matcher": matcher, **handler} if matcher else handler
        for event, matcher in matchers.items()
    }


def _handler(launcher: Launcher, client: str, timeout: int = _TIMEOUT) -> dict[str, Any]:
    return {"type": "command", "command": launcher.hook(client), "timeout": timeout}


def _claude(launcher: Launcher) -> Client:
    folder = _folder("CLAUDE_CONFIG_DIR", Path.home() / ".claude")
    state = _folder("CLAUDE_CONFIG_DIR", Path.home()) / ".claude.json"
    events = _TURNS | {
        "PreToolUse": "^(Agent|Task|mcp__learnd__.*)$",
        "PostToolUse": "^(Read|Grep|Edit|MultiEdit|Write|NotebookEdit|Bash)$",
        # `cat a.py && make` has read the file even when it fails.
        "PostToolUseFailure": "Bash",
    }
    hooks = _hooks({"hooks": [_handler(launcher, "claude")]}, events)
    files: list[File] = [
        JsonFile(state, _server(launcher, type="stdio")),
        JsonFile(folder / "settings.json", hooks=hooks),
    ]
    steps = [
        "Restart Claude Code.",
        "To let it record findings without asking, allow mcp__learnd in /permissions.",
    ]
    return Client("claude", "Claude Code", _found([folder, state], "claude"), files, steps)


def _codex(launcher: Launcher) -> Client:
    folder = _folder("CODEX_HOME", Path.home() / ".codex")
    events = _TURNS | {"PreToolUse": "^mcp__learnd__.*$", "PostToolUse": "^(Bash|apply_patch)$"}
    hooks = _hooks({"hooks": [_handler(launcher, "codex")]}, events)
    # By default Codex shows the model an MCP tool only after it has searched for it.
    server = _server(launcher, "mcp_servers", omit_tools_from=["deferred"])
    files: list[File] = [
        CodexConfig(folder / "config.toml", server),
        JsonFile(folder / "hooks.json", hooks=hooks),
    ]
    steps = ["Restart Codex.", TRUST_HOOKS]
    return Client("codex", "Codex", _found([folder], "codex"), files, steps)


def _gemini(launcher: Launcher) -> Client:
    folder = _folder("GEMINI_CLI_HOME", Path.home()) / ".gemini"
    tools = "read_file|read_many_files|grep_search|replace|write_file|run_shell_command"
    events = {
        "SessionStart": "",
        "BeforeAgent": "",
        # The only event that shows that the conversation was compacted.
        "BeforeModel": "",
        "BeforeTool": "^mcp_learnd_.*$",
        "AfterTool": f"^({tools})$",
    }
    handler = {"name": NAME, **_handler(launcher, "gemini", _TIMEOUT * 1000)}
    hooks = _hooks({"hooks": [handler]}, events)
    files: list[File] = [JsonFile(folder / "settings.json", _server(launcher), hooks)]
    steps = ["Restart Gemini CLI. It starts MCP servers only in folders that you trust."]
    return Client("gemini", "Gemini CLI", _found([folder], "gemini"), files, steps)


def _opencode(launcher: Launcher) -> Client:
    folder = _xdg_config() / "opencode"
    entry = {"type": "local", "command": [launcher.program, "mcp"], "environment": launcher.env}
    candidates = [folder / "opencode.json", folder / "opencode.jsonc"]
    settings = next(filter(os.path.exists, candidates), candidates[0])
    plugin = resources.files(__package__).joinpath("opencode.js").read_text("utf-8")
    start = json.dumps({"program": launcher.program, "env": launcher.env})
    files: list[File] = [
        JsonFile(settings, Server("mcp", entry, "environment")),
        OwnFile(folder / "plugins/learnd.js", plugin.replace("LAUNCHER", start)),
    ]
    steps = ["Restart OpenCode. Its first start with a plugin needs the network, or is slow."]
    return Client("opencode", "OpenCode", _found([folder], "opencode"), files, steps)


def _cursor(launcher: Launcher) -> Client:
    folder = Path.home() / ".cursor"
    events = {
        "sessionStart": "",
        "beforeSubmitPrompt": "",
        "preToolUse": "pathrule_",
        "postToolUse": "Read|Grep|Write|Delete|Shell",
        "preCompact": "",
    }
    hooks = _hooks({"command": launcher.hook("cursor"), "timeout": _TIMEOUT}, events)
    files: list[File] = [
        JsonFile(folder / "mcp.json", _server(launcher, type="stdio")),
        JsonFile(folder / "hooks.json", hooks=hooks, needs={"version": 1}),
    ]
    found = _found([folder], "cursor", "cursor-agent")
    return Client("cursor", "Cursor", found, files, ["Restart Cursor."])


def _copilot(launcher: Launcher) -> Client:
    folder = _folder("COPILOT_HOME", Path.home() / ".copilot")
    events = _TURNS | {"PreToolUse": ".*pathrule_.*", "PostToolUse": "", "PreCompact": ""}
    files: list[File] = [
        JsonFile(folder / "mcp-config.json", _server(launcher, type="stdio", tools=["*"])),
        JsonFile(folder / "hooks/learnd.json", hooks=_hooks(_handler(launcher, "copilot"), events)),
    ]
    steps = ["Restart Copilot CLI."]
    return Client("copilot", "Copilot CLI", _found([folder], "copilot"), files, steps)


def _vscode(launcher: Launcher) -> Client:
    base = (
        Path.home() / "Library/Application Support" if sys.platform == "darwin" else _xdg_config()
    )
    editions = [base / "Code", base / "Code - Insiders", Path.home() / ".vscode-server/data"]
    files: list[File] = [
        JsonFile(edition / "User/mcp.json", _server(launcher, "servers", type="stdio"))
        for edition in list(filter(os.path.exists, editions)) or editions[:1]
    ]
    # Its Copilot harness is Copilot CLI's runtime, and reads the same settings.
    files += _copilot(launcher).files
    steps = ["Reload VS Code, and trust the learnd server when it asks."]
    return Client("vscode", "VS Code", _found(editions, "code", "code-insiders"), files, steps)


CLIENTS: dict[str, Callable[[Launcher], Client]] = {
    "claude": _claude,
    "codex": _codex,
    "gemini": _gemini,
    "opencode": _opencode,
    "cursor": _cursor,
    "copilot": _copilot,
    "vscode": _vscode,
}


def every_client() -> list[Client]:
    """Found or not, as this copy of learnd wires them."""
    launcher = Launcher.current()
    return [make(launcher) for make in CLIENTS.values()]
