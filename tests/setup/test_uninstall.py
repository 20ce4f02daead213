"""`learnd uninstall`, run as a process in a scratch home."""

from tests.conversations.conversation import CART, TAX
from tests.setup.test_command import THEIRS, snapshot, write


def test_it_undoes_setup_stops_the_daemon_and_keeps_the_findings(user, own_home, repo):
    write(user, THEIRS)
    before, env = snapshot(user), {"HOME": str(user), "PATH": str(user)}
    client = own_home.client(repo)
    client.record("Tax rounding", TAX, [CART], as_is=True)
    own_home.run(repo, "setup", env=env)
    wired = snapshot(user)
    assert "Add --yes" in own_home.run(repo, "uninstall", env=env, input="", code=1).stderr
    assert snapshot(user) == wired and client.running()

    said = own_home.run(repo, "uninstall", "--yes", env=env).stdout
    assert "Claude Code" in said and "findings stay" in said
    assert snapshot(user) == before and not client.running()
    assert client.context("tax rounding").findings


def test_a_purge_deletes_only_what_is_learnds(user, own_home, repo):
    env = {"HOME": str(user), "PATH": str(user)}
    own_home.client(repo).record("Tax rounding", TAX, [CART], as_is=True)
    unit = ".config/systemd/user/learnd.service", "Library/LaunchAgents/dev.learnd.daemon.plist"
    write(user, dict.fromkeys(unit, ""))
    write(own_home.path, {"notes.txt": "mine", "conversations/0123": "{}"})
    assert own_home.json(repo, "uninstall", "--yes", "--purge", env=env)["service"]
    assert [path.name for path in own_home.path.iterdir()] == ["notes.txt"]
    assert sum((user / path).exists() for path in unit) == 1
