"""`learnd uninstall`: takes out all that would outlive the package."""

import contextlib
import shutil
from pathlib import Path

import psutil

from learnd import Client, Refusal
from learnd.cli import options, output, upkeep
from learnd.cli.options import Args, Parser, Run
from learnd.cli.undo import agrees
from learnd.launch import service
from learnd.setup.clients import every_client
from learnd.setup.plan import SetupPlan

# LEARND_HOME may be a folder that holds other things too, such as a hub's database.
_OWN_FILES = (
    *("learnd.db*", "config.toml", "setup.json", "daemon.log*", "launchd.log", "start.lock"),
    *("daemon.sock", "hook.sock", "missed-hooks.jsonl", "conversations", "surveyed", "upkeep"),
    *("job-*", "offers", "symbols.cache"),  # Earlier releases made the last two.
)
_UPKEEP_PATIENCE_SECONDS = 30


def uninstall_command(parser: Parser) -> Run:
    parser.add_argument("--purge", action="store_true", help="delete all findings and settings too")
    parser.add_argument("-y", "--yes", action="store_true", help="do not ask")
    options.common(parser, checkout=False)
    return _run


def _run(args: Args) -> int:
    client, manager = Client("/"), service.manager()
    question = "Take learnd out of your agent clients, remove its service and stop its daemon"
    if args.purge:
        question += f", and delete every finding in {client.home} for good"
    if not (args.yes or agrees(f"{question}?")):
        return 1
    # First, since a hook would start the daemon again.
    plan = SetupPlan(every_client(), remove=True)
    plan.apply()
    unwired = list(dict.fromkeys(change.client.title for change in plan.changes))
    _end_upkeep(client)
    had_service = manager.path.exists()
    try:
        if had_service:
            manager.remove()
        stopped = client.stop_daemon()
        if args.purge:
            _purge(Path(client.home))
    except OSError as error:
        problem = f"{error.filename} cannot be removed: {error.strerror}"
        raise Refusal("unavailable", f"{problem}. Mend that, and run this again.") from None

    if args.json:
        done = {"clients": unwired, "service": had_service, "daemon": stopped, "purged": args.purge}
        output.print_json(done | {"home": client.home})
        return 0
    if unwired:
        print(f"Taken out of {', '.join(unwired)}. Restart any that is open: it still runs learnd.")
    if had_service:
        print(f"Removed {manager.path}.")
    if stopped:
        print("Stopped the daemon.")
    if args.purge:
        print(f"Deleted the findings and settings in {client.home}.")
    else:
        print(f"Your findings stay in {client.home}. `learnd uninstall --purge` deletes them.")
    print("Now remove the package as you installed it, such as with `uv tool uninstall learnd`.")
    return 0


def _end_upkeep(client: Client) -> None:
    """A run under way would go on spending, and would start the daemon again."""
    for checkout in client.list_checkouts().checkouts if client.running() else ():
        with contextlib.suppress(Refusal, PermissionError, psutil.Error):
            there = client.at(checkout.root)
            if checkout.open and (pid := upkeep.interrupt(there.upkeep_status())):
                psutil.Process(pid).wait(_UPKEEP_PATIENCE_SECONDS)


def _purge(home: Path) -> None:
    for path in [path for pattern in _OWN_FILES for path in home.glob(pattern)]:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()
    with contextlib.suppress(OSError):
        home.rmdir()
