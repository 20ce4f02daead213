"""`learnd reviews`, and what `record` and `doctor` need for reviews."""

import argparse

from google.protobuf import json_format

from learnd import Client
from learnd.cli import options, output
from learnd.cli.options import Args, Parser, Run
from learnd_proto.v1 import learnd_pb2 as pb


def reviews_command(parser: Parser) -> Run:
    options.common(parser)
    add = parser.add_argument
    add("query", nargs="*", metavar="QUERY", help="a few words to look for")
    add("--path", action="append", default=[], metavar="P", help="behind this file or folder")
    add("--pull", action="append", default=[], metavar="N", help="a number or a link")
    add("--cited", action="store_true", help="the pull requests that findings cite")
    add("--cursor", default="", help="go on from the page before")
    add("--all", action="store_true", help="print every page")
    add("--max-tokens", type=int, default=0, metavar="N", help="a page's size; 4000 by default")

    def run(args: Args) -> None:
        client, cursor = options.client(args), args.cursor
        while True:
            reply = client.review_history(
                " ".join(args.query),
                paths=args.path,
                pulls=args.pull,
                cited=args.cited,
                cursor=cursor,
                max_tokens=args.max_tokens,
                with_text=not args.json,
            )
            output.report(args, reply, [reply.text])
            if not (args.all and (cursor := reply.next_cursor)):
                return

    return run


def citation(typed: str) -> pb.Citation:
    """The argparse type of a citation as `learnd reviews` prints it."""
    try:
        return json_format.Parse(typed, pb.Citation())
    except json_format.ParseError:
        message = "give the JSON that `learnd reviews` prints under the comment, in quotes"
        raise argparse.ArgumentTypeError(message) from None


def checks(client: Client) -> list[pb.Check]:
    return [client.diagnose_reviews()]
