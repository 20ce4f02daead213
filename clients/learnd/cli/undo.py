"""`learnd retire` and `undo`."""

import argparse
import functools
import re
import sys
import time
from collections.abc import Iterator
from datetime import datetime

from learnd import Refusal
from learnd.cli import options, output
from learnd.cli.options import Args, Parser, Run
from learnd.cli.output import count, cyan, dim
from learnd_proto.v1 import learnd_pb2 as pb
from learnd_proto.v1 import undo_pb2

_SPAN = re.compile(r"(\d+(?:\.\d+)?) *(?!mo|ms)([smhdw])[a-z]*(?: ago)?")
_SECONDS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400, "w": 604_800}
_LISTED = 30
_ACTIONS = {
    "recorded": "record",
    "corrected": "correction",
    "confirmed": "confirmation",
    "edited": "edit",
    "related": "verdict",
    "retired": "retirement",
}


def retire_command(parser: Parser) -> Run:
    options.common(parser)
    parser.add_argument("ids", nargs="+", metavar="ID")
    parser.add_argument("--reason", required=True, metavar="TEXT", help="why, for your teammates")
    return lambda args: output.emit(
        args, options.client(args).retire(args.ids, args.reason), _retired_lines
    )


def undo_command(parser: Parser) -> Run:
    options.common(parser)
    parser.add_argument("ids", nargs="*", metavar="ID", help="by itself, its latest action")
    parser.add_argument("--by", default="", metavar="NAME", help="with a time, you by default")
    parser.add_argument(
        "--since", type=_moment, default=0, metavar="TIME", help="30m, 1h, 2d or 2027-01-31T09:30"
    )
    parser.add_argument("--until", type=_moment, default=0, metavar="TIME", help="as --since")
    parser.add_argument("-y", "--yes", action="store_true", help="do not ask")

    def run(args: Args) -> int:
        client = options.client(args)
        undo = functools.partial(
            client.undo, args.ids, by=args.by, since=args.since, until=args.until
        )
        agreed: list[str] = []
        if not args.yes and (plan := undo(dry_run=True)).undone:
            print("\n".join(_listing(plan)), file=sys.stderr)
            if not agrees(f"Take back {count(plan.total, 'action')}?"):
                return 1
            if len(plan.undone) == plan.total:
                agreed = [action.event_id for action in plan.undone]
        reply = client.undo(event_ids=agreed) if agreed else undo()
        output.emit(args, reply, _undone_lines)
        return 0

    return run


def agrees(question: str) -> bool:
    """Ask on the terminal. Without one, the command needs `--yes`."""
    if not sys.stdin.isatty():
        raise Refusal("invalid_argument", f"{question} There is no terminal to ask on. Add --yes.")
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _moment(text: str) -> float:
    """Seconds since the epoch. A date or time without a zone is local."""
    span = _SPAN.fullmatch(text.strip().lower())
    try:
        if span:
            return max(time.time() - float(span[1]) * _SECONDS[span[2]], 1)
        return max(datetime.fromisoformat(text.strip()).timestamp(), 1)
    except ValueError:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a time. Give 30m, 1h, 2d, or a date such as 2027-01-31T09:30"
        ) from None


def _retired_lines(reply: pb.WriteReply) -> Iterator[str]:
    for outcome in reply.outcomes:
        yield f"Retired {cyan(outcome.id)}."
    yield from reply.notes
    yield dim("`learnd undo ID` brings one back.")


def _listing(reply: undo_pb2.UndoReply) -> Iterator[str]:
    for action in reply.undone[:_LISTED]:
        about = dim(f"by {action.author}, {output.ago(action.at)}")
        now = f"; now {action.state}" if action.state else ""
        what = f"{_ACTIONS[action.kind]:<12} {cyan(output.short(action.id))}"
        yield f"{what}  {action.topic}  {about}{now}"
    if reply.total > _LISTED:
        yield f"and {reply.total - _LISTED:,} earlier"


def _undone_lines(reply: undo_pb2.UndoReply) -> Iterator[str]:
    yield from _listing(reply)
    yield f"Took back {count(reply.total, 'action')}." if reply.total else "Nothing to take back."
    yield from reply.notes
