"""`learnd setup`."""

import argparse
from collections.abc import Iterator
from typing import Any

from learnd import Refusal
from learnd.cli import output
from learnd.cli.options import Args, Parser, Run, common
from learnd.setup.clients import CLIENTS, Client, every_client
from learnd.setup.diagnosis import obstacles
from learnd.setup.plan import SetupPlan

_NEXT = (
    "Now work as usual: your agent records findings as it goes. In a project, `learnd upkeep on` "
    "keeps them current, and `learnd survey` writes the first ones at once."
)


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
    every = {client.name: client for client in every_client()}
    named = [every[name] for name in dict.fromkeys(args.clients)]
    clients = named or [client for client in every.values() if client.found]
    if not (clients or args.remove):
        raise Refusal(
            "not_found", f"No agent client was found. Install or name one: {', '.join(CLIENTS)}."
        )
    plan = SetupPlan(clients, remove=args.remove)
    if not args.dry_run:
        plan.apply()
    reports = [_report(args, client, plan) for client in clients]
    lines = [line for report in reports for line in _lines(args, report)]
    if not (args.remove or args.dry_run):
        lines.append(f"\n{_NEXT}")
    output.report(args, {"clients": reports}, lines or ["Nothing to remove."])


def _report(args: Args, client: Client, plan: SetupPlan) -> dict[str, Any]:
    """What was done for one client, and what is left for the user, as `--json` gives it."""
    changed = [{"path": str(c.path), "diff": c.diff()} for c in plan.changes if c.client is client]
    steps: list[str] = []
    if not (args.remove or args.dry_run):
        steps = client.steps if changed else []
        steps = steps + [fix for _, fix in obstacles(client) if fix not in steps]
    return {"client": client.name, "title": client.title, "changed": changed, "steps": steps}


def _lines(args: Args, report: dict[str, Any]) -> Iterator[str]:
    if not report["changed"]:
        outcome = "nothing to remove" if args.remove else "already set up"
    else:
        outcome = "would change" if args.dry_run else "removed" if args.remove else "set up"
    yield f"{output.bold(report['title'])}: {outcome}"
    for file in report["changed"]:
        if not args.dry_run:
            yield output.dim(f"  {file['path']}")
            continue
        for line in file["diff"].split("\n"):
            shown = "".join(c if c.isprintable() or c == "\t" else ascii(c)[1:-1] for c in line)
            yield {"+": output.green, "-": output.red}.get(line[:1], output.dim)(shown)
    for step in report["steps"]:
        yield f"  {output.yellow('To do:')} {step}"
