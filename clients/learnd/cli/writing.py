"""`learnd record`, `confirm`, `resolve` and `retract`. A source means the file as it is now."""

from collections.abc import Iterator

from learnd.cli import options, output, reviews
from learnd.cli.options import Args, Parser, Run
from learnd.cli.output import cyan, dim
from learnd_proto.v1 import learnd_pb2 as pb


def record_command(parser: Parser) -> Run:
    options.common(parser)
    parser.add_argument("--topic", required=True, help="a few words that name the subject")
    parser.add_argument("--statement", required=True, help="the conclusion")
    parser.add_argument(
        "sources", nargs="+", metavar="SOURCE", help="path, path::Class.method or path:10-40"
    )
    parser.add_argument(
        "--category", default="", help="architecture (default), convention or decision"
    )
    parser.add_argument("--scope", default="", help="the sources' common folder by default")
    parser.add_argument("--replaces", default="", metavar="ID", help="the finding that it corrects")
    parser.add_argument("--contradicts", default="", metavar="ID", help="one it disagrees with")
    parser.add_argument("--agrees", default="", metavar="ID", help="one that says the same")
    parser.add_argument(
        "--review",
        action="append",
        default=[],
        type=reviews.citation,
        metavar="CITATION",
        help="a review comment, as `learnd reviews` prints it",
    )

    def run(args: Args) -> None:
        reply = options.client(args).record(
            args.topic,
            args.statement,
            args.sources,
            as_is=True,
            category=args.category,
            scope=args.scope,
            replaces_id=args.replaces,
            contradicts_id=args.contradicts,
            agrees_id=args.agrees,
            citations=args.review,
        )
        output.emit(args, reply, _lines)

    return run


def confirm_command(parser: Parser) -> Run:
    options.common(parser)
    parser.add_argument("id", metavar="ID")
    return lambda args: output.emit(args, options.client(args).confirm(args.id, as_is=True), _lines)


def resolve_command(parser: Parser) -> Run:
    options.common(parser)
    parser.add_argument("id", metavar="ID")
    parser.add_argument("other", metavar="ID")
    verdicts = parser.add_mutually_exclusive_group(required=True)
    for verdict, meaning in (
        ("agree", "they say the same; one is delivered"),
        ("distinct", "they are about different things; both are delivered"),
        ("contradict", "they cannot both be true; both are held"),
    ):
        verdicts.add_argument(
            f"--{verdict}", dest="verdict", action="store_const", const=verdict, help=meaning
        )
    return lambda args: output.emit(
        args, options.client(args).resolve(args.id, args.other, args.verdict), _lines
    )


def retract_command(parser: Parser) -> Run:
    options.common(parser)
    parser.add_argument("id", metavar="ID")
    return lambda args: output.emit(args, options.client(args).retract(args.id), _lines)


def _lines(reply: pb.WriteReply) -> Iterator[str]:
    done = "Gave a verdict on" if reply.kind == "related" else reply.kind.capitalize()
    state = output.STATE_STYLES[reply.state](reply.state)
    now = "" if reply.state == reply.kind else f"; it is {state}"
    yield f"{done} {cyan(reply.id)}{now}."
    yield from reply.notes
    if reply.related:
        yield "\nCompare it with:"
    for other in reply.related:
        yield f"  {output.row(other)}"
        yield output.paragraph(other.statement, 12)
        yield f"{'':12}{dim('→ ' + output.settling(reply.id, other.id))}"
    if reply.related:
        yield "\n" + dim(output.paragraph(reply.notice, 0))
