"""`learnd doctor` names each fault with a fix, and its exit code tells."""

import shlex
import subprocess

from tests.robustness.harness import TAX, UNPRIVILEGED, daemon, version
from tests.support import LEARND


def faults(user, **options):
    report = user.json("doctor", code=1, **options)
    assert not report["healthy"]
    found = {check["name"]: check for check in report["checks"] if check.get("fix")}
    assert all("\n" not in check["fix"] for check in found.values())
    return found


def test_a_sound_machine_has_no_faults(user, repo):
    (user.folder / ".claude").mkdir()
    (user.folder / ".gemini").mkdir()
    user.run("setup", "claude")
    report = user.json("doctor", cwd=repo)
    checks = {check["name"]: check["detail"] for check in report["checks"]}
    assert report["healthy"]
    assert {"daemon", "versions", "permissions", "database", "watcher", "git", "reviews"} <= set(
        checks
    )
    assert "is wired" in checks["claude"]
    assert "learnd setup gemini" in checks["gemini"]  # Left out by choice, so no fault.
    assert user.run("doctor").stdout.endswith("No faults.\n")


def test_a_broken_client_and_an_open_folder_have_fixes_that_work(user):
    (user.folder / ".claude").mkdir()
    user.run("setup", "claude")
    user.run("daemon", "start")
    (user.folder / ".claude/settings.json").write_text("{}")
    user.home.path.chmod(0o755)
    found = faults(user)
    assert set(found) == {"claude", "permissions"}
    assert found["claude"]["fix"] == "Run `learnd setup claude`."
    user.run("setup", "claude")
    subprocess.run(shlex.split(found["permissions"]["fix"].removeprefix("Run: ")), check=True)
    user.run("doctor")
    (user.folder / ".claude/settings.json").write_text("{")
    assert set(faults(user)) == {"claude"}


def test_it_goes_on_when_the_daemon_cannot_start(user):
    user.home.path.mkdir(0o700)
    (user.home.path / "config.toml").write_text("idle_hours = 'soon'")
    found = faults(user)
    assert "idle_hours" in found["daemon"]["fix"]
    assert found["daemon"]["fix"].endswith("Correct or delete it.")
    (user.home.path / "config.toml").unlink()
    user.home.path.chmod(0o500)
    assert set(faults(user, command=[*UNPRIVILEGED, LEARND])) == {"daemon", "permissions"}
    user.home.path.chmod(0o700)


def test_a_newer_daemon_without_git_and_with_a_damaged_database(user, repo):
    user.home.client(repo).record(*TAX, as_is=True)
    user.home.stop()
    with (user.home.path / "learnd.db").open("r+b") as file:
        file.seek(4096)
        file.write(b"\xff" * 4096)
    with daemon(user.home, version("99.0.0"), env={"PATH": "/nowhere"}):
        found = faults(user)
    assert {"versions", "database", "git"} <= set(found) and "team" not in found
    assert "damaged" in found["database"]["fix"] and "backup" in found["database"]["fix"]


def test_a_spent_watch_limit(user, repo, namespace):
    user.home.client(repo).record(*TAX, as_is=True)
    user.home.stop()
    namespace.limit("max_inotify_instances", 0)
    with daemon(user.home, prefix=namespace.prefix):
        found = faults(user)
    assert "instance limit" in found["watcher"]["fix"] and "sysctl" in found["watcher"]["fix"]
