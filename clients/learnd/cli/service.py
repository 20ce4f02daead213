"""`learnd service`: has systemd or launchd run the daemon, from login on."""

import shutil
import sys

from learnd import Client, Refusal
from learnd.cli import options, output
from learnd.cli.options import Args, Parser, Run
from learnd.launch import daemon as launcher
from learnd.launch import service
from learnd.launch.start import DAEMON
from learnd_proto import locks


def service_command(parser: Parser) -> Run:
    summaries = {
        "install": "start the daemon at login, and again if it fails",
        "uninstall": "remove the service; clients then start the daemon as they need it",
    }
    options.actions(parser, summaries, checkout=False)["install"].add_argument(
        "--dry-run", action="store_true", help="print the service's file, and change nothing"
    )

    def run(args: Args) -> None:
        manager, client = service.manager(), Client("/")
        data: dict[str, object] = {"file": str(manager.path)}
        try:
            if args.action == "uninstall":
                text = _uninstall(manager)
            elif args.dry_run:
                data["content"] = text = manager.render(DAEMON, client.home).decode()
            else:
                data["pid"] = pid = _install(manager, client)
                text = f"Installed {manager.path}. The daemon runs, with pid {pid}."
                if sys.platform == "linux":
                    text += "\nTo keep it running while you are logged out: loginctl enable-linger"
        except OSError as error:
            raise Refusal(
                "unavailable",
                f"{manager.path} cannot be changed: {error.strerror}. Check its folder.",
            ) from None
        except service.ManagerError as error:
            raise Refusal(
                "unavailable",
                f"{manager.path} is written, but {error}. Run this again in a login session, or "
                "run `learnd service uninstall`: clients start the daemon without a service.",
            ) from None
        output.report(args, {"installed": manager.path.exists()} | data, [text.rstrip()])

    return run


def _install(manager: service.Manager, client: Client) -> int:
    """Gives the pid of the service's daemon."""
    if not shutil.which("git"):
        raise Refusal("unavailable", "git is not on PATH. Install it, then run this again.")
    content = manager.render(DAEMON, client.home)
    manager.path.parent.mkdir(parents=True, exist_ok=True)
    manager.path.write_bytes(content)
    manager.path.chmod(0o644)  # launchd refuses a file that others can write.
    manager.enable()
    try:
        # No client gets its turn between the old daemon and the service's.
        with launcher.usable(client.home), locks.starting(client.home):
            client.stop_daemon()
            manager.restart()
    except service.ManagerError:
        client.hello()  # If it is the daemon that cannot start, only this says why.
        raise
    return client.hello().pid


def _uninstall(manager: service.Manager) -> str:
    if not manager.path.exists():
        return "No service is installed."
    manager.remove()
    return f"Removed {manager.path}. Your findings stay."
