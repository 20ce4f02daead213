"""`learnd log`."""

from collections.abc import Iterator

from learnd.cli import options, output
from learnd.cli.options import Args, Parser, Run
from learnd.cli.output import bold, count, cyan, dim, short, yellow
from learnd_proto.v1 import learnd_pb2 as pb


def log_command(parser: Parser) -> Run:
    options.common(parser)
    parser.add_argument("id", nargs="?", default="", metavar="ID", help="keep to this finding")
    parser.add_argument(
        "-n", "--limit", type=int, default=0, metavar="N", help="conversations; 20 by default"
    )

    def run(args: Args) -> None:
        output.emit(args, options.client(args).log(args.id, limit=args.limit), _log)

    return run


def _log(reply: pb.LogReply) -> Iterator[str]:
    if not reply.conversations:
        yield "No agent has been given a finding here lately."
    for place, each in enumerate(reply.conversations):
        if place:
            yield ""
        about = f"{each.root}, {count(each.characters, 'character')} in full"
        yield f"{bold(output.ago(each.last))}  {dim(about)}"
        lists = ("given ", each.given), (yellow("missed"), each.missed), (dim("named "), each.named)
        for outcome, findings in lists:
            for finding in findings:
                now = "" if finding.state == "current" else dim(f"  now {finding.state}")
                yield f"  {outcome}  {cyan(short(finding.id))}  {finding.topic}{now}"
