"""Which credential each agent client will bill, in words, and which files it must not read.

A headless client prefers a key in its environment to its user's login, and says nothing of it.
"""

import os
import tomllib
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from learnd import Refusal
from learnd.setup import jsonc

SECRET_FILES = (
    *(".env", ".envrc", ".env.*", ".env-*", ".env_*", "*.env", "*.tfvars", "*.tfstate"),
    *("*.pem", "*.key", "*.p8", "*.p12", "*.pfx", "*.ppk", "*.jks", "*.keystore", "*.kdbx"),
    *("id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", ".netrc", "_netrc", ".npmrc", ".pypirc"),
    *(".pgpass", ".htpasswd", ".git-credentials", ".credentials", ".secrets", ".secret"),
    *(".ssh/**", ".aws/**", ".gnupg/**", ".kube/**", ".docker/config.json", ".git/config"),
    *("client_secret*.json", "service*account*.json"),
    *(
        f"{name}*.{suffix}"
        for name in ("credentials", "secret")
        for suffix in ("json", "yml", "yaml", "toml", "ini", "txt", "properties")
    ),
)
"""Globs for the files that a finding may never cite, in any folder."""

_CLOUDS = {
    "BEDROCK": "Amazon Bedrock",
    "VERTEX": "Google Vertex AI",
    "FOUNDRY": "Microsoft Foundry",
}


def _json(text: str) -> Any:
    return {} if jsonc.is_blank(text) else jsonc.Document(text).value


def _settings(file: Path, parse: Callable[[str], Any] = _json) -> dict[str, Any]:
    """A client's settings file, which may be missing."""
    try:
        return dict(parse(file.read_text("utf-8-sig")))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, TypeError) as error:
        raise Refusal("unavailable", f"{file} cannot be read: {error}. Mend it.") from None


def codex_settings() -> list[dict[str, Any]]:
    """The system's, and then the user's."""
    home = os.environ.get("CODEX_HOME") or Path.home() / ".codex"
    files = [Path("/etc/codex/config.toml"), Path(home, "config.toml")]
    return [_settings(file, tomllib.loads) for file in files]


def claude() -> str:
    folder = os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude"
    chosen = _settings(Path(folder, "settings.json"))
    env = {**os.environ, **chosen.get("env", {})}
    for name, cloud in _CLOUDS.items():
        if str(env.get(f"CLAUDE_CODE_USE_{name}")).lower() in ("1", "true", "yes", "on"):
            return f"your {cloud} account"
    return (
        _key_in(env, ["ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY"])
        or ("the key from its apiKeyHelper" if chosen.get("apiKeyHelper") else "")
        or _key_in(env, ["CLAUDE_CODE_OAUTH_TOKEN"])
        or "your Claude Code login"
    )


def codex() -> str:
    system, user = codex_settings()
    chosen = system | user
    name = chosen.get("model_provider", "openai")
    provider = chosen.get("model_providers", {}).get(name, {})
    if name != "openai" and not provider.get("requires_openai_auth"):
        return _key_in(os.environ, [provider.get("env_key", "")]) or f"its provider {name!r}"
    return _key_in(os.environ, ["CODEX_API_KEY"]) or "your Codex login"


def gemini() -> str:
    file = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home(), ".gemini/settings.json")
    chosen = _settings(file).get("security", {}).get("auth", {}).get("selectedType")
    if chosen == "vertex-ai" or (not chosen and os.environ.get("GOOGLE_GENAI_USE_VERTEXAI")):
        return "your Google Vertex AI account"
    if chosen in (None, "gemini-api-key"):
        return _key_in(os.environ, ["GEMINI_API_KEY"]) or "the key that Gemini CLI has stored"
    return "your Google login"


def opencode() -> str:
    """It has too many providers to know each one's variable, so all likely ones are named."""
    keys = " or ".join(sorted(name for name in os.environ if name.endswith("_API_KEY")))
    login = "OpenCode's login for the model's provider"
    return f"{login}, or else the key in {keys}" if keys else login


def _key_in(env: Mapping[str, str], names: Iterable[str]) -> str:
    return next((f"the key in {name}" for name in names if env.get(name)), "")
