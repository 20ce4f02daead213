"""`learnd checkout`."""

import os

from learnd.cli import options, output
from learnd.cli.options import Args, Parser, Run
from learnd_proto.v1 import learnd_pb2 as pb


def checkout_command(parser: Parser) -> Run:
    actions = options.actions(
        parser,
        {
            "add": "register a folder; a git checkout does so by itself",
            "list": "every registered checkout",
            "join": "share findings with another checkout, such as a fork's upstream",
            "set": "switch hooks, or all of learnd, off or on here",
            "remove": "stop watching a checkout; its findings stay",
        },
        checkout=True,
    )
    for name in ("add", "remove"):
        actions[name].add_argument("folder", nargs="?", default=".", metavar="DIR")
    actions["set"].add_argument("mode", type=str.lower, choices=("on", "no-hooks", "off"))
    actions["join"].add_argument(
        "other", metavar="DIR_OR_ID", help="a folder in the other checkout, or its workspace's id"
    )
    parser.set_defaults(folder=".", mode="")

    def run(args: Args) -> None:
        client = options.client(args).at(args.folder)
        if args.action == "list":
            every = client.list_checkouts()
            total = output.dim(output.count(len(every.checkouts), "checkout"))
            output.report(args, every, [*map(_row, every.checkouts), total])
        elif args.action == "remove":
            removed = client.remove_checkout()
            output.report(args, removed, [f"Removed {removed.root}. Its findings stay."])
        elif args.action == "join":
            other = os.path.abspath(args.other) if os.path.exists(args.other) else args.other
            done = "Joined. The findings of both are now in this workspace."
            output.emit(args, client.add_checkout(join=other), lambda c: [_row(c), done])
        else:
            output.emit(args, client.add_checkout(args.mode), lambda c: [_row(c)])

    return run


def _row(checkout: pb.Checkout) -> str:
    workspace = output.cyan(output.short(checkout.workspace))
    return (
        f"{workspace}  {checkout.mode:<8}  {checkout.root}  {output.dim(checkout.origin)}".rstrip()
    )
