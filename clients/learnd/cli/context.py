"""`learnd context`."""

from collections.abc import Iterator

from learnd.cli import options, output
from learnd.cli.options import Args, Parser, Run
from learnd.cli.output import ARROW, bold, cyan, dim, short
from learnd_proto.v1 import learnd_pb2 as pb


def context_command(parser: Parser) -> Run:
    options.common(parser)
    parser.add_argument("intent", nargs="*", metavar="INTENT", help="the task, in any words")
    parser.add_argument("--path", action="append", default=[], metavar="P", help="a file in hand")
    parser.add_argument("--scope", default="", help="keep to this folder")
    parser.add_argument("--max-tokens", type=int, default=0, metavar="N", help="1,500 by default")
    parser.add_argument(
        "--id", action="append", default=[], help="give this finding; with --explain, explain it"
    )
    parser.add_argument(
        "--explain", action="store_true", help="say why each finding is given or left out"
    )

    def run(args: Args) -> None:
        reply = options.client(args).context(
            " ".join(args.intent),
            paths=args.path,
            scope=args.scope,
            max_tokens=args.max_tokens,
            ids=[] if args.explain else args.id,
            explain=args.explain,
            explain_ids=args.id if args.explain else [],
        )
        output.emit(args, reply, _context)

    return run


def _context(reply: pb.ContextReply) -> Iterator[str]:
    yield dim(output.paragraph(reply.notice, 0))
    for finding in reply.findings:
        yield ""
        yield from output.finding_lines(finding)
    if not (reply.findings or reply.more):
        yield "\nNo current finding is relevant."
    for held in reply.held:
        cited = ", ".join(map(output.source, held.sources))
        cue = f'  for "{held.cue}"' if held.cue else ""
        step = dim(f"{ARROW} learnd show {short(held.id)}")
        yield f"\n{output.state(held.reason)} {cyan(short(held.id))}  {cited}{cue}  {step}"
    if reply.more:
        heading = "More" if reply.findings else "No clear match. These may help"
        yield f"\n{bold(heading)}  {dim(f'{ARROW} learnd context --id ID')}"
        yield from (f"{cyan(short(named.id))}  {named.topic}" for named in reply.more)
    if reply.omitted:
        yield f"\n{reply.omitted:,} more did not fit."
    if reply.HasField("explanation"):
        yield from _explanation(reply.explanation)


def _explanation(why: pb.Explanation) -> Iterator[str]:
    yield f"\n{bold('Why')}  An agent gets {why.characters:,} characters."
    if why.full_floor:
        yield f"In full needs a score of {why.full_floor:.2f}, and by topic {why.topic_floor:.2f}."
    for each in why.candidates:
        score = f"{each.score:5.2f}  " if why.full_floor else ""
        matched = f" Matched: {', '.join(each.words)}." if each.words else ""
        yield f"{cyan(short(each.id))}  {score}{each.outcome.replace('_', ' '):<12}  {each.topic}"
        yield dim(output.paragraph(each.reason + matched, 10))
