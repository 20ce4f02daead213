"""`learnd setup`, run as a process in a scratch home."""

import json
import os
import shlex
import stat
import subprocess
import tomllib

import pytest

from learnd import Refusal
from learnd.setup import diagnosis
from learnd.setup.clients import CLIENTS, every_client
from learnd.setup.jsonc import Document
from learnd.setup.launcher import Launcher
from learnd.setup.plan import SetupPlan
from tests.conversations.conversation import CART, PATIENT, TAX
from tests.robustness.harness import UNPRIVILEGED
from tests.setup.conftest import FOLDER_VARIABLES
from tests.support import LEARND

VSCODE = "Library/Application Support" if os.uname().sysname == "Darwin" else ".config"
THEIR_HOOK = '[{"matcher": "Edit", "hooks": [{"type": "command", "command": "lint"}]}]'
THEIRS = {
    ".claude.json": '{\n  "seen": 3,\n  "mcpServers": {\n    "db": {"command": "db"}\n  }\n}',
    ".claude/settings.json": f'{{\n\t"hooks": {{\n\t\t"PostToolUse": {THEIR_HOOK}\n\t}}\n}}\n',
    ".codex/config.toml": '# mine\r\nmodel = "m"\r\n\r\n[mcp_servers.db]\r\ncommand = "db"\r\n',
    ".codex/hooks.json": f'{{"hooks": {{"PostToolUse": {THEIR_HOOK}, "SessionStart": []}}}}',
    ".gemini/settings.json": '{\n  // mine\n  "mcpServers": {},\n  "ui": "é" // dark\n}\n',
    ".config/opencode/opencode.jsonc": '{\n  "mcp": {\n    "db": {"type": "local"},\n  },\n}\n',
    ".copilot/mcp-config.json": '{"mcpServers": {"db": {"command": "db"}}}\n',
    ".cursor/mcp.json": "",
    ".cursor/hooks.json": '{"version": 1, "hooks": {"postToolUse": [{"command": "lint"}]}}\n',
    f"{VSCODE}/Code/User/mcp.json": '\ufeff{\r\n    "servers": {\r\n    },\r\n    "x": []\r\n}',
}


def write(user, files):
    for path, text in files.items():
        (user / path).parent.mkdir(parents=True, exist_ok=True)
        (user / path).write_bytes(text.encode())


def snapshot(folder):
    return {
        path: (path.lstat().st_mode, path.is_file() and path.read_bytes())
        for path in folder.rglob("*")
    }


def test_setup_then_remove_restores_every_client(user, setup, repo):
    write(user, THEIRS)
    before, repository = snapshot(user), snapshot(repo.root)
    said = setup()
    assert said.count(": set up") == len(CLIENTS) and "/hooks in Codex" in said
    assert "`learnd survey`" in said.splitlines()[-1]
    for path in THEIRS:
        assert (user / path).read_bytes().count(LEARND.encode()), path
    assert b"\n" not in (user / ".codex/config.toml").read_bytes().replace(b"\r\n", b"")

    wired = snapshot(user), {path: path.stat().st_ino for path in user.rglob("*")}
    assert setup().count("already set up") == len(CLIENTS)
    assert wired == (snapshot(user), {path: path.stat().st_ino for path in user.rglob("*")})

    setup("--remove")
    assert snapshot(user) == before and snapshot(repo.root) == repository
    assert "removed" not in setup("--remove")


def test_named_clients_need_not_be_found_and_leave_nothing_behind(user, setup):
    assert "No agent client was found" in setup(code=1)
    assert "is not one of" in setup("emacs", code=2)
    setup("Claude Code", "VS-Code", *CLIENTS)
    assert stat.S_IMODE((user / ".claude.json").stat().st_mode) == 0o600
    setup("--remove")
    assert snapshot(user) == {}


def test_only_found_clients_are_touched(user, setup):
    write(user, {"codex": "#!/bin/sh\n"})
    (user / "codex").chmod(0o755)
    (report,) = json.loads(setup("--json"))["clients"]
    assert report["client"] == "codex" and len(report["changed"]) == 2
    assert {path.name for path in user.iterdir()} == {"codex", ".codex"}


def test_a_dry_run_shows_the_diff_and_writes_nothing(user, setup, tmp_path):
    write(user, THEIRS)
    before = snapshot(tmp_path)
    said = setup("--dry-run")
    assert f"+++ {user}/.claude.json" in said and f'+      "command": "{LEARND}",' in said
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize(
    ("path", "data", "cause"),
    [
        (".cursor/mcp.json", b'{\n  "a": 1\n  "b": 2\n}', "line 3"),
        (".codex/config.toml", b"model = \n", "line 1"),
        (".gemini/settings.json", b'{"hooks": []}', '"hooks" is not an object'),
        (".claude/settings.json", "{}".encode("utf-16"), "not UTF-8"),
        (".config/opencode/plugins/learnd.js", b"// mine\n", "not written by"),
    ],
)
def test_a_file_that_cannot_be_parsed_stops_everything(user, setup, path, data, cause):
    write(user, THEIRS | {path: ""})
    (user / path).write_bytes(data)
    before = snapshot(user)
    said = setup(code=1)
    assert str(user / path) in said and cause in said and "Traceback" not in said
    assert snapshot(user) == before


def test_a_read_only_file_stops_everything_but_a_dry_run(user, setup):
    write(user, THEIRS)
    (user / ".cursor/hooks.json").chmod(0o444)
    before = snapshot(user)
    options = {"prefix": UNPRIVILEGED, "PATH": os.defpath}
    assert "would change" in setup("--dry-run", **options)
    assert "hooks.json is read-only" in setup(code=1, **options)
    assert snapshot(user) == before


def test_links_and_modes_are_kept(user, setup):
    write(user, {"dotfiles/gemini.json": "{}\n"})
    (user / "dotfiles/gemini.json").chmod(0o640)
    (user / ".gemini").mkdir()
    (user / ".gemini/settings.json").symlink_to("../dotfiles/gemini.json")
    before = snapshot(user)
    setup()
    assert "learnd" in json.loads((user / "dotfiles/gemini.json").read_text())["mcpServers"]
    assert [mode for mode, _ in snapshot(user).values()] == [mode for mode, _ in before.values()]
    setup("--remove")
    assert snapshot(user) == before


def test_the_clients_own_folder_variables_are_followed(user, setup, tmp_path):
    folders = {name: str(tmp_path / name) for name in (*FOLDER_VARIABLES, "XDG_CONFIG_HOME")}
    setup("claude", "codex", "gemini", "opencode", **folders)
    assert snapshot(user) == {}
    assert (tmp_path / "CLAUDE_CONFIG_DIR/.claude.json").exists()
    assert (tmp_path / "GEMINI_CLI_HOME/.gemini/settings.json").exists()
    assert (tmp_path / "XDG_CONFIG_HOME/opencode/plugins/learnd.js").exists()
    server = tomllib.loads((tmp_path / "CODEX_HOME/config.toml").read_text())["mcp_servers"][
        "learnd"
    ]
    assert server["env"]["LEARND_HOME"] == os.environ["LEARND_HOME"]


def test_the_hook_runs_from_an_odd_path_and_is_harmless_without_learnd(user, home, repo, client):
    program = user / 'it\'s "my" $(bin) é/learnd'
    program.parent.mkdir()
    program.symlink_to(LEARND)
    launcher = Launcher(str(program), str(home.path))
    SetupPlan([CLIENTS["gemini"](launcher)]).apply()
    settings = Document((user / ".gemini/settings.json").read_text())
    command = settings.get(("hooks", "BeforeAgent", 0, "hooks", 0, "command"))
    assert str(program) in shlex.split(command)

    def run():
        event = json.dumps(
            {"hook_event_name": "BeforeAgent", "cwd": str(repo.root), "prompt": f"@{CART}"}
        )
        options = {"env": PATIENT, "input": event, "capture_output": True, "text": True}
        done = subprocess.run(command, shell=True, check=True, **options)
        return done.stdout + done.stderr

    client.record("Tax rounding", TAX, [CART], as_is=True)
    assert TAX in run()
    program.unlink()
    assert run() == ""
    SetupPlan([CLIENTS["gemini"](Launcher.current())], remove=True).apply()
    assert not (user / ".gemini").exists()


@pytest.mark.parametrize("moment", ["os.fsync", "time.sleep"])
def test_a_clients_own_save_and_setup_both_survive(user, monkeypatch, moment):
    """It saves what it read before setup began: just before setup's write, or just after."""
    state = user / ".claude.json"
    state.write_text('{"seen": 1}')
    plan = SetupPlan([CLIENTS["claude"](Launcher.current())])
    saves = ['{"seen": 2}'] * 2
    monkeypatch.setattr(moment, lambda _: saves and state.write_text(saves.pop()))
    plan.apply()
    saved = json.loads(state.read_text())
    assert saved["seen"] == 2 and "learnd" in saved["mcpServers"]


def test_a_client_that_keeps_undoing_setup_is_named(user, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda _: write(user, {".claude.json": "{}"}))
    with pytest.raises(Refusal, match="Close Claude Code"):
        SetupPlan([CLIENTS["claude"](Launcher.current())]).apply()


def test_wiring_gives_a_fix_for_each_fault(user, setup):
    def fixes():
        found = list(diagnosis.checks())
        return {name: " ".join(c.fix for c in found if c.name == name) for name in CLIENTS}

    write(user, THEIRS)
    unwired = [(check.detail, check.fix) for check in diagnosis.checks()]
    assert unwired == [(f"not wired. Run `learnd setup {name}`.", "") for name in CLIENTS]
    assert not any(map(diagnosis.is_wired, every_client()))
    setup()
    assert all(map(diagnosis.is_wired, every_client()))
    assert [name for name, fix in fixes().items() if fix] == ["codex"]
    assert "/hooks" in fixes()["codex"]

    claude = user / ".claude/settings.json"
    claude.write_text(claude.read_text().replace("{", '{"disableAllHooks": true,', 1))
    setup("gemini", LEARND_HOME=str(user / "other"))
    write(user, {".cursor/hooks.json": "{"})
    assert "disableAllHooks" in fixes()["claude"]
    assert fixes()["gemini"] == "Run `learnd setup gemini`."
    assert "Mend" in fixes()["cursor"]


def test_an_earlier_releases_wiring_is_found_wanting_and_renewed(user, setup):
    def settings():
        return [json.loads((user / name).read_text()) for name in files]

    files = ".claude.json", ".claude/settings.json"
    setup("claude")
    fresh = settings()
    home = os.environ["LEARND_HOME"]
    command = f"LEARND_HOME={home} {LEARND} hook claude 2>/dev/null || true"
    hooks = {"hooks": [{"type": "command", "command": command, "timeout": 5}]}
    events = {"SessionStart": [hooks], "PostToolUse": [{"matcher": "^(Read|Bash)$", **hooks}]}
    server = {"command": LEARND, "args": ["mcp"], "type": "stdio", "env": {"LEARND_HOME": home}}
    earlier = {"mcpServers": {"learnd": server}}, {"hooks": events}
    write(user, dict(zip(files, map(json.dumps, earlier), strict=True)))
    assert {check.fix for check in diagnosis.checks()} == {"Run `learnd setup claude`."}
    setup()
    assert settings() == fresh
