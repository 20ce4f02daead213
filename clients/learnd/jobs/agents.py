"""How each agent client is started: read-only, with learnd's tools and no others.

The user's own settings are loaded, so their model and login stay as they are. A repository's
settings never are: they can name programs to run, and a headless client asks nobody first.
"""

import json
import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit

from learnd import Refusal
from learnd.jobs import credentials, events
from learnd.jobs.credentials import SECRET_FILES

RECORD, REVIEW = TOOLS = ("pathrule_record_learning", "pathrule_review_learning")
"""What every job may call. A survey needs the second to settle a conflict."""
SEARCH = "pathrule_search_code"
"""Takes the place of a client's own search, if no setting keeps that from credential files."""
_WITH_SEARCH = (*TOOLS, SEARCH)
_CODEX_FEATURES = (
    *("hooks", "apps", "plugins", "multi_agent", "goals", "memories", "image_generation"),
    *("browser_use", "computer_use", "tool_suggest", "unbounded_connection_retries"),
)


class Terms(NamedTuple):
    """What a client is given for one conversation."""

    root: str
    """The checkout."""
    scratch: Path
    """An empty, private folder."""
    server: dict[str, Any]
    """The `command`, `args` and `env` that serve the agent's `tools` over MCP."""


class Command(NamedTuple):
    """Starts one conversation. The prompt goes to its standard input."""

    arguments: Sequence[str]
    folder: str | Path
    env: Mapping[str, str] = {}
    preface: str = ""
    """Goes before the prompt."""


class Agent(NamedTuple):
    """An agent client that can run headless."""

    name: str
    """Also the name of its program."""
    title: str
    login: str
    """The command with which its user logs in."""
    command: Callable[[Terms], Command]
    read_line: events.Reader
    credential: Callable[[], str]
    """The one that it would bill, in words."""
    tools: Sequence[str] = TOOLS

    @property
    def program(self) -> str | None:
        # Claude Code's local installer makes a shell alias, and adds nothing to PATH.
        path = [*os.get_exec_path(), str(Path.home() / ".claude/local")]
        found = shutil.which(self.name, path=os.pathsep.join(path))
        return found and os.path.abspath(found)


def _claude(terms: Terms) -> Command:
    # Not --restricted, which would also drop the user's model, provider and key helper.
    denied = [f"Read(//**/{name})" for name in SECRET_FILES]
    permissions = {"deny": denied, "blockReadsOutsideWorkingDirectories": True}
    settings = {"disableAllHooks": True, "permissions": permissions}
    arguments = [
        *("-p", "--output-format", "stream-json", "--verbose", "--no-session-persistence"),
        *("--setting-sources", "user", "--settings", json.dumps(settings)),
        *("--tools", "Read,Grep,Glob", "--disable-slash-commands", "--strict-mcp-config"),
        *("--mcp-config", json.dumps({"mcpServers": {"learnd": terms.server}})),
        *("--allowedTools", ",".join(f"mcp__learnd__{tool}" for tool in TOOLS)),
        *("--permission-mode", "dontAsk"),
    ]
    return Command(arguments, terms.root)


def _codex(terms: Terms) -> Command:
    # Not --ignore-user-config, which would also drop the user's model and provider.
    # Other MCP servers would run outside the sandbox.
    others = [name for each in credentials.codex_settings() for name in each.get("mcp_servers", {})]
    servers: dict[str, object] = {name: {"enabled": False} for name in others}
    servers["learnd"] = terms.server | {
        "enabled": True,
        "required": True,
        "startup_timeout_sec": 60,
        "enabled_tools": TOOLS,
        "disabled_tools": [],
        "omit_tools_from": ["deferred"],
        "default_tools_approval_mode": "approve",
    }
    settings = {
        "mcp_servers": servers,
        "projects": {terms.root: {"trust_level": "untrusted"}},
        # Not --sandbox, with which it would ignore the permissions below.
        "sandbox_mode": "read-only",
        "approval_policy": "never",
        "web_search": "disabled",
        "notify": [],
        # Unlike --disable, this also works with a release that lacks one of them.
        "features": dict.fromkeys(_CODEX_FEATURES, False),
    }
    # It takes the root for part of each glob, and with such characters hides the whole checkout.
    if set(terms.root).isdisjoint("*?[]{}"):
        denied = {":workspace_roots": {f"**/{name}": "deny" for name in SECRET_FILES}}
        settings["permissions.learnd-job"] = {"extends": ":read-only", "filesystem": denied}
        settings["default_permissions"] = "learnd-job"
    arguments = ["exec", "--json", "--ephemeral", "--ignore-rules"]
    for key, value in settings.items():
        arguments += ["-c", f"{key}={_inline_toml(value)}"]
    return Command([*arguments, "--skip-git-repo-check"], terms.root)


def _inline_toml(value: object) -> str:
    # Whatever is inside an array is written on one line.
    array = tomlkit.array()
    array.append(value)
    return array.as_string()[1:-1]


def _gemini(terms: Terms) -> Command:
    """It takes a server only from a trusted folder's settings, so it starts in the scratch one."""
    settings = {
        "mcpServers": {"learnd": terms.server},
        "context": {
            "includeDirectories": [terms.root],
            "fileFiltering": {"customIgnoreFilePaths": [".gemini/ignore"]},
        },
        "hooksConfig": {"enabled": False},
        "tools": {"sandbox": False, "discoveryCommand": ""},
    }
    reading = ["read_file", "glob", "list_directory"]
    # The ignore file binds only relative paths. One rule for all would be too large.
    secrets = (
        name.replace(".", r"\.").replace("**", '[^"]+').replace("*", '[^"/]*')
        for name in SECRET_FILES
    )
    refusal = {"toolName": "read_file", "decision": "deny", "priority": 999}
    rules = [
        {"toolName": "*", "decision": "deny", "priority": 997},
        {"toolName": reading, "decision": "allow", "priority": 998},
        *(refusal | {"argsPattern": f'["/]{secret}"'} for secret in secrets),
        {"mcpName": "learnd", "toolName": _WITH_SEARCH, "decision": "allow", "priority": 999},
    ]
    folder = terms.scratch / ".gemini"
    folder.mkdir()
    (folder / "settings.json").write_text(json.dumps(settings))
    (folder / "ignore").write_text("".join(f"**/{name}\n" for name in SECRET_FILES))
    (folder / "policy.toml").write_text(tomlkit.dumps({"rule": rules}))
    arguments = [
        *("--output-format", "stream-json", "--approval-mode", "default", "--extensions", "none"),
        *("--policy", ".gemini/policy.toml", "--allowed-mcp-server-names", "learnd"),
    ]
    return _from_scratch(terms, arguments, {"GEMINI_CLI_TRUST_WORKSPACE": "true"})


def _opencode(terms: Terms) -> Command:
    """It writes into the .git of the folder that it starts in, so that is the scratch one."""
    allowed = ["glob", *(f"learnd_{tool}" for tool in _WITH_SEARCH)]
    denied = [f"{folder}{name}" for name in SECRET_FILES for folder in ("", "*/")]
    permission = {
        "*": "deny",
        "read": {"*": "allow"} | dict.fromkeys(denied, "deny"),
        "external_directory": {f"{terms.root}/*": "allow"},
        **dict.fromkeys(allowed, "allow"),
    }
    command = [terms.server["command"], *terms.server["args"]]
    server = {"type": "local", "command": command, "environment": terms.server["env"]}
    settings = {
        "mcp": {"learnd": server | {"enabled": True, "timeout": 60_000}},
        "agent": {"learnd-job": {"mode": "primary", "permission": permission}},
        "snapshot": False,
        "lsp": False,
        "share": "disabled",
    }
    arguments = [
        *("run", "--format", "json", "--pure", "--agent", "learnd-job", "--title", "learnd"),
        # It retries a failing request without end, and says so only in its log.
        *("--print-logs", "--log-level", "ERROR"),
    ]
    env = {"OPENCODE_CONFIG_CONTENT": json.dumps(settings), "OPENCODE_DISABLE_PROJECT_CONFIG": "1"}
    return _from_scratch(terms, arguments, env)


def _from_scratch(terms: Terms, arguments: Sequence[str], env: Mapping[str, str]) -> Command:
    """Links let a path from the checkout's root work there too. Settings are in hidden files."""
    for name in os.listdir(terms.root):
        if not name.startswith("."):
            (terms.scratch / name).symlink_to(Path(terms.root, name))
    preface = f"You are not in the code's folder. Always search in {json.dumps(terms.root)}.\n\n"
    return Command(arguments, terms.scratch, env, preface)


AGENTS = {
    agent.name: agent
    for agent in [
        Agent(
            "claude", "Claude Code", "claude auth login", _claude, events.claude, credentials.claude
        ),
        Agent("codex", "Codex", "codex login", _codex, events.codex, credentials.codex),
        Agent(
            "gemini",
            "Gemini CLI",
            "gemini",
            _gemini,
            events.gemini,
            credentials.gemini,
            _WITH_SEARCH,
        ),
        Agent(
            "opencode",
            "OpenCode",
            "opencode auth login",
            _opencode,
            events.opencode,
            credentials.opencode,
            _WITH_SEARCH,
        ),
    ]
}


def title(name: str) -> str:
    return AGENTS[name].title if name in AGENTS else name


def installed(name: str | None) -> Agent:
    """The client of that name, or else the first that is on PATH."""
    wanted = [AGENTS[name]] if name else AGENTS.values()
    if found := next((agent for agent in wanted if agent.program), None):
        return found
    missing = " or ".join(f"{agent.title} (`{agent.name}`)" for agent in wanted)
    raise Refusal(
        "unavailable",
        f"Found no {missing} on PATH. Install it, or use learnd's MCP prompts in your editor.",
    )
