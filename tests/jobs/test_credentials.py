"""Which credential a job says it will bill, and which files it keeps from the agent."""

import fnmatch
import os

import pytest

from learnd import Refusal
from learnd.jobs import credentials
from learnd_daemon.model import paths
from tests.support import Repo

CLAUDE, CODEX, GEMINI = ".claude/settings.json", ".codex/config.toml", ".gemini/settings.json"
PROVIDER = 'model_provider = "own"\n[model_providers.own]\nenv_key = "OWN_KEY"'


@pytest.mark.parametrize(
    ("agent", "variables", "files", "billed"),
    [
        ("claude", "", {}, "your Claude Code login"),
        ("claude", "ANTHROPIC_API_KEY CLAUDE_CODE_OAUTH_TOKEN", {}, "key in ANTHROPIC_API_KEY"),
        ("claude", "ANTHROPIC_API_KEY CLAUDE_CODE_USE_BEDROCK", {}, "Amazon Bedrock"),
        ("claude", "", {CLAUDE: '{"env": {"ANTHROPIC_AUTH_TOKEN": "t"}}'}, "ANTHROPIC_AUTH_TOKEN"),
        ("claude", "", {CLAUDE: '\ufeff{"apiKeyHelper": "get-key"}'}, "apiKeyHelper"),
        ("codex", "", {CODEX: ""}, "your Codex login"),
        ("codex", "CODEX_API_KEY", {}, "key in CODEX_API_KEY"),
        ("codex", "CODEX_API_KEY OWN_KEY", {CODEX: PROVIDER}, "key in OWN_KEY"),
        ("gemini", "GEMINI_API_KEY", {}, "key in GEMINI_API_KEY"),
        (
            "gemini",
            "GEMINI_API_KEY",
            {GEMINI: '// Mine.\n{"security": {"auth": {"selectedType": "oauth-personal"}}}'},
            "your Google login",
        ),
        ("opencode", "OPENAI_API_KEY", {}, "or else the key in OPENAI_API_KEY"),
    ],
)
def test_the_credential_is_the_one_that_the_client_prefers(
    monkeypatch, tmp_path, agent, variables, files, billed
):
    Repo(tmp_path).write(files)
    monkeypatch.setattr(os, "environ", dict.fromkeys(variables.split(), "1"))
    monkeypatch.setenv("HOME", str(tmp_path))
    assert billed in getattr(credentials, agent)()


def test_settings_that_cannot_be_read_are_not_guessed_at(monkeypatch, tmp_path):
    (tmp_path / "settings.json").write_text("{oops")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path))
    with pytest.raises(Refusal, match=r"settings\.json cannot be read"):
        credentials.claude()


def test_the_agent_is_kept_from_what_a_finding_may_not_cite():
    secret = (
        ".env .env.local prod.env .envrc id_rsa id_ed25519_work tls.key a.pem .npmrc .aws/config"
        " secrets.yaml credentials.json service-account.json main.tfvars .docker/config.json"
    )
    for name in f"{secret} secrets.py credentials.go environment.ts keys.rs".split():
        is_hidden = any(fnmatch.fnmatch(name, glob) for glob in credentials.SECRET_FILES)
        assert is_hidden == bool(paths.forbidden(name)) == (name in secret.split()), name
