"""`learnd record`, `confirm`, `resolve` and `retract`. A source means the file as it is now."""

import sys
from collections.abc import Iterator

from learnd import Client
from learnd.cli import options, output, reviews
from learnd.cli.options import Args, Parser, Run
from learnd.cli.output import cyan, dim
from learnd.cli.reading import every_page
from learnd.cli.undo import agrees
from learnd_proto.v1 import learnd_pb2 as pb


def record_command(parser: Parser) -> Run:
    options.common(parser)
    parser.add_argument("--topic", default="", help="a few words that name the subject")
    parser.add_argument("--statement", default="", help="the conclusion")
    parser.add_argument(
        "sources", nargs="*", metavar="SOURCE", help="path, path::Class.method or path:10-40"
    )
    parser.add_argument(
        "--search",
        action="append",
        nargs=2,
        default=[],
        metavar=("PATH", "TEXT"),
        help="rest it on the lines under PATH that contain TEXT",
    )
    _cues(parser)
    parser.add_argument(
        "--category", default="", help="architecture (default), convention or decision"
    )
    parser.add_argument("--scope", default="", help="the sources' common folder by default")
    parser.add_argument(
        "--replaces", default="", metavar="ID", help="the finding that it corrects or moves"
    )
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
        if not (args.replaces or (args.topic and args.statement)):
            parser.error("give --topic and --statement")
        rewords = args.replaces and (args.topic or args.statement)
        if not (args.sources or args.search or rewords):
            parser.error("give a SOURCE or a --search")
        reply = options.client(args).record(
            args.topic,
            args.statement,
            [*args.sources, *({"path": path, "search": text} for path, text in args.search)],
            cues=args.cue,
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
    parser.add_argument("ids", nargs="+", metavar="ID")
    _cues(parser)
    parser.add_argument(
        "-y", "--yes", action="store_true", help="do not ask before confirming several"
    )

    def run(args: Args) -> int:
        client, (first, *others) = options.client(args), args.ids
        if others and not args.yes and not _means_all(client, args.ids):
            return 1
        reply = client.confirm(first, ids=others, cues=args.cue, as_is=True)
        output.emit(args, reply, _outcomes if others else _lines)
        return int(any(outcome.code for outcome in reply.outcomes))

    return run


def _means_all(client: Client, ids: list[str]) -> bool:
    """Agents are told what is confirmed as if someone had read the code, so several take a yes."""
    prefixes = tuple(id_.strip().lower() for id_ in ids)
    held = every_page(client, state="stale", brief=True).findings
    stale = [finding for finding in held if finding.id.startswith(prefixes)]
    if len(stale) < 2:
        return True
    print("\n".join(map(output.row, stale)), file=sys.stderr)
    return agrees(f"Agents will be given these {len(stale):,} as true. Have you checked each one?")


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


def _cues(parser: Parser) -> None:
    parser.add_argument(
        "--cue",
        action="append",
        default=[],
        metavar="TEXT",
        help="a task or symptom for which it is needed, in everyday words; up to 5",
    )


def _outcomes(reply: pb.WriteReply) -> Iterator[str]:
    for outcome in reply.outcomes:
        if outcome.code:
            yield f"{output.red('Left')} {cyan(outcome.id)}: {outcome.message}"
        else:
            yield f"Confirmed {cyan(outcome.id)}; it is {outcome.state}. {outcome.message}".rstrip()
    yield from reply.notes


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
        if other.statement:
            yield output.paragraph(other.statement, 12)
        for step in other.steps:
            yield f"{'':12}{dim(f'{output.ARROW} {output.command(step)}')}"
    if reply.related:
        yield "\n" + dim(output.paragraph(reply.notice, 0))
