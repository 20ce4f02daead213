"""Nothing on a project's PYTHONPATH is imported by a hook, the server, the daemon or a worker."""

import json
import os
import subprocess

import pytest

from tests.conversations.conversation import CART, PATIENT, TAX
from tests.support import LEARND, Adapter, wait_for

PLANTED = ("json", "mcp", "msgspec", "tree_sitter", "learnd_proto")


@pytest.mark.parametrize("wiring", ["today's", "an earlier release's"])
def test_a_checkouts_modules_are_never_run(user, own_home, repo, tmp_path, wiring):
    ran = tmp_path / "ran"
    own_home.run(repo, "setup", "claude", env={"HOME": str(user)})
    env = own_home.env | PATIENT | {"PYTHONPATH": str(repo.root)}
    if wiring == "today's":
        settings = json.loads((user / ".claude/settings.json").read_text())
        hook = settings["hooks"]["SessionStart"][0]["hooks"][0]["command"]
        servers_own = json.loads((user / ".claude.json").read_text())["mcpServers"]["learnd"]["env"]
        # Python loads these before any of learnd's code runs.
        planted = (*PLANTED, "sitecustomize", "learnd")
        env["PYTHONHOME"] = str(repo.root)
    else:
        hook, servers_own, planted = f"{LEARND} hook claude", {}, PLANTED
    repo.write({f"{name}.py": f"open({str(ran)!r}, 'a').write('{name} ')\n" for name in planted})

    event = json.dumps({"hook_event_name": "SessionStart", "cwd": os.fspath(repo.root)})
    subprocess.run(hook, shell=True, check=True, cwd=repo, env=env, input=event, text=True)
    wait_for(own_home.client().running)
    with Adapter([LEARND, "mcp"], repo.root, env | servers_own) as adapter:
        source = {"path": CART, "symbol": "total", "quote": "def total(net):"}
        reply = adapter.call("record_learning", topic="Tax", statement=TAX, sources=[source])
    assert reply["state"] == "current" and not reply.get("notes")
    assert not ran.exists()
