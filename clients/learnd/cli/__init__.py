"""The command line. It parses, calls the SDK and prints; every rule is the daemon's.

Each command is a function that takes its parser, adds arguments and returns what runs it. Only the
chosen command's module is imported, to keep start-up short.
"""

import argparse
import importlib
import io
import os
import signal
import sys
from collections.abc import Collection

from learnd_proto import __version__

# Command: (module, summary).
_COMMANDS = {
    "status": ("status", "counts, held findings and health"),
    "context": ("context", "what an agent would be given"),
    "log": ("log", "what agents were given, by conversation"),
    "record": ("writing", "record a finding, or correct one"),
    "survey": ("jobs", "have your agent read the code and record findings"),
    "recheck": ("jobs", "have your agent confirm or correct the findings held here"),
    "upkeep": ("upkeep", "have your agent recheck held findings each day, by itself"),
    "ui": ("ui", "look through the findings in your browser"),
    "list": ("reading", "every finding, held ones included"),
    "show": ("reading", "one finding, with its history and the diff that holds it"),
    "confirm": ("writing", "say that a finding is true of the code as it is now"),
    "resolve": ("writing", "give a verdict on two findings"),
    "retire": ("undo", "take findings out of use, with a reason"),
    "undo": ("undo", "take back confirmations, verdicts, retirements or records"),
    "retract": ("writing", "erase one of your findings, for good"),
    "impact": ("impact", "findings that rest on files, or that a change makes stale"),
    "reviews": ("reviews", "past review discussions on GitHub"),
    "export": ("transfer", "write the workspace's events as JSON Lines"),
    "import": ("transfer", "add events from an export"),
    "checkout": ("checkouts", "register, list, switch off or remove checkouts"),
    "setup": ("setup", "wire agent clients to learnd"),
    "uninstall": ("uninstall", "unwire clients, remove the service and stop the daemon"),
    "mcp": ("processes", "serve MCP on stdio, for an agent client"),
    "hook": ("processes", "answer an agent client's hook, with its event on stdin"),
    "team": ("team", "share findings through a hub"),
    "hub": ("hub", "run and manage a team's hub"),
    "daemon": ("processes", "run, start, stop or check the daemon"),
    "service": ("service", "install the daemon as a systemd or launchd service"),
    "doctor": ("doctor", "check everything, with a fix for each fault"),
    "demo": ("demo", "see learnd work on a scratch copy of real code"),
    "completion": ("completion", "print a shell's completion script"),
}


def build_parser(commands: Collection[str] = _COMMANDS) -> argparse.ArgumentParser:
    """The parser, with the arguments of `commands` filled in."""
    parser = argparse.ArgumentParser(
        prog="learnd",
        description="Keeps what coding agents work out, and gives it while the code agrees.",
    )
    parser.add_argument("--version", action="version", version=f"learnd {__version__}")
    parser.add_argument("-C", dest="cwd", metavar="DIR", default=".", help="act on DIR's checkout")
    parser.set_defaults(json=False)
    choices = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, (module, summary) in _COMMANDS.items():
        command = choices.add_parser(
            name, help=summary, description=f"{summary[0].upper()}{summary[1:]}."
        )
        if name in commands:
            configure = getattr(importlib.import_module(f"learnd.cli.{module}"), f"{name}_command")
            command.set_defaults(run=configure(command))
    return parser


def main(argv: list[str]) -> int:
    # This process only ever forks to exec, and gRPC's fork handlers would write to its stderr.
    os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # A terminal need not be UTF-8.
    args = build_parser([word for word in argv if word in _COMMANDS][:2]).parse_args(argv)

    from learnd import Refusal
    from learnd.cli import output

    try:
        code: int | None = args.run(args)
        sys.stdout.flush()
    except Refusal as refusal:
        output.refuse(args, refusal)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        return 128 + signal.SIGPIPE
    return code or 0
