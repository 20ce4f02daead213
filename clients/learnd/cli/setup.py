"""`learnd setup`."""

import argparse
import sys
from collections.abc import Iterator
from dataclasses import asdict, dataclass

from learnd import Refusal
from learnd.cli import output
from learnd.cli.options import Args, Parser, Run, common
from learnd.setup import CLIENTS, Change, Client, Launcher, SetupError, SetupPlan, obstacles

_NEXT = (
    "Now work as usual: your agent records findings as it goes. In a project, `learnd upkeep on` "
    "keeps them current, and `learnd survey` writes the first ones at once."
)


@dataclass
class _ChangedFile:
    path: str
    diff: str


@dataclass
class _Report:
    """What was done for one client, and what is left for the user. Also the form of `--json`."""

    client: str
    title: str
    changed: list[_ChangedFile]
    steps: list[str]


def setup_command(parser: Parser) -> Run:
    parser.add_argument(
        "clients",
        nargs="*",
        metavar="CLIENT",
        type=_client_name,
        help=f"{', '.join(CLIENTS)}; by default, every one that is found",
    )
    parser.add_argument("--dry-run", action="store_true", help="show the diff, and write nothing")
    parser.add_argument("--remove", action="store_true", help="take out what setup added")
    common(parser, checkout=False)
    return _run


def _client_name(typed: str) -> str:
    name = "".join(filter(str.isalpha, typed.lower()))
    name = {"claudecode": "claude"}.get(name, name.removesuffix("cli"))
    if name not in CLIENTS:
        raise argparse.ArgumentTypeError(f"{typed!r} is not one of {', '.join(CLIENTS)}")
    return name


def _run(args: Args) -> None:
    launcher = Launcher.current()
    clients = [CLIENTS[name](launcher) for name in dict.fromkeys(args.clients or CLIENTS)]
    clients = [client for client in clients if args.clients or client.found]
    if not (clients or args.remove):
        raise Refusal(
            "not_found", f"No agent client was found. Install or name one: {', '.join(CLIENTS)}."
        )
    changes = carry_out(clients, remove=args.remove, writing=not args.dry_run)
    reports = [
        _report(args, client, [change for change in changes if change.client is client])
        for client in clients
    ]
    if args.json:
        output.print_json({"clients": list(map(asdict, reports))})
    else:
        lines = [line for report in reports for line in _lines(args, report)]
        if not (args.remove or args.dry_run):
            lines.append(f"\n{_NEXT}")
        sys.stdout.writelines(f"{line}\n" for line in lines or ["Nothing to remove."])


def carry_out(clients: list[Client], *, remove: bool, writing: bool = True) -> list[Change]:
    try:
        plan = SetupPlan(clients, remove=remove, writing=writing)
    except SetupError as error:
        raise Refusal("invalid_argument", f"{error} Nothing was changed.") from None
    try:
        if writing:
            plan.apply()
    except SetupError as error:
        raise Refusal("unavailable", str(error)) from None
    return plan.changes


def _report(args: Args, client: Client, changes: list[Change]) -> _Report:
    steps: list[str] = []
    if not (args.remove or args.dry_run):
        steps = client.steps if changes else []
        steps = steps + [fault.fix for fault in obstacles(client) if fault.fix not in steps]
    files = [_ChangedFile(str(change.path), change.diff()) for change in changes]
    return _Report(client.name, client.title, files, steps)


def _lines(args: Args, report: _Report) -> Iterator[str]:
    if not report.changed:
        outcome = "nothing to remove" if args.remove else "already set up"
    else:
        outcome = "would change" if args.dry_run else "removed" if args.remove else "set up"
    yield f"{output.bold(report.title)}: {outcome}"
    for file in report.changed:
        if not args.dry_run:
            yield output.dim(f"  {file.path}")
            continue
        for line in file.diff.split("\n"):
            shown = "".join(c if c.isprintable() or c == "\t" else ascii(c)[1:-1] for c in line)
            yield {"+": output.green, "-": output.red}.get(line[:1], output.dim)(shown)
    for step in report.steps:
        yield f"  {output.yellow('To do:')} {step}"
