"""`learnd context`, `list`, `show` and `impact`."""

import shlex
from collections.abc import Iterator

from learnd import Refusal
from learnd.cli import options, output
from learnd.cli.options import Args, Parser, Run
from learnd.cli.output import bold, count, cyan, dim
from learnd_proto.v1 import learnd_pb2 as pb

_PAGE = 1_000
_DIFF_STYLES = {"+": output.green, "-": output.red, "@": cyan}


def context_command(parser: Parser) -> Run:
    options.common(parser)
    parser.add_argument("intent", nargs="*", metavar="INTENT", help="the task, in any words")
    parser.add_argument("--path", action="append", default=[], metavar="P", help="a file in hand")
    parser.add_argument("--scope", default="", help="keep to this folder")
    parser.add_argument("--max-tokens", type=int, default=0, metavar="N", help="1,500 by default")

    def run(args: Args) -> None:
        reply = options.client(args).context(
            " ".join(args.intent), paths=args.path, scope=args.scope, max_tokens=args.max_tokens
        )
        output.emit(args, reply, _context)

    return run


def _context(reply: pb.ContextReply) -> Iterator[str]:
    yield dim(output.paragraph(reply.notice, 0))
    for finding in reply.findings:
        yield ""
        yield from _finding(finding)
    if not reply.findings:
        yield "\nNo current finding is relevant."
    for held in reply.held:
        cited = ", ".join(source.path for source in held.sources)
        step = dim(f"→ learnd show {output.short(held.id)}")
        yield f"\n{output.state(held.reason)} {cyan(output.short(held.id))}  {cited}  {step}"
    if reply.omitted:
        yield f"\n{reply.omitted:,} more did not fit."


def _finding(finding: pb.Finding) -> Iterator[str]:
    about = dim(f"{finding.category}, by {finding.author}")
    yield f"{cyan(output.short(finding.id))}  {bold(finding.topic)}  {about}"
    yield output.paragraph(finding.statement, 2)
    for cited in (*map(output.source, finding.sources), *finding.reviews):
        yield f"  {dim(cited)}"


def list_command(parser: Parser) -> Run:
    options.common(parser)
    parser.add_argument(
        "--state", default="", help="current, held, stale, conflict, replaced or retracted"
    )
    parser.add_argument("--scope", default="", help="keep to this folder")

    def run(args: Args) -> None:
        client, whole = options.client(args), pb.InspectReply()
        while whole.next_cursor or not whole.notice:
            page = client.inspect(
                state=args.state,
                scope=args.scope,
                cursor=whole.next_cursor,
                page_size=_PAGE,
                brief=not args.json,
            )
            whole.MergeFrom(page)
            whole.next_cursor = page.next_cursor
        output.emit(args, whole, _list)

    return run


def _list(reply: pb.InspectReply) -> Iterator[str]:
    yield from map(output.row, reply.findings)
    yield dim(count(len(reply.findings), "finding"))


def show_command(parser: Parser) -> Run:
    options.common(parser)
    parser.add_argument("id", metavar="ID", help="any unique prefix")

    def run(args: Args) -> None:
        if not args.id.strip():
            raise Refusal("invalid_argument", "The id is empty. `learnd list` shows the ids.")
        output.emit(args, options.client(args).inspect(args.id), _show)

    return run


def _show(reply: pb.InspectReply) -> Iterator[str]:
    finding, *partners = reply.findings
    since = dim(f" · {output.ago(finding.since)}") if finding.since else ""
    yield f"{output.state(finding.state)} {finding.reason}{since}".rstrip()
    if finding.statement:
        yield ""
        yield from _finding(finding)
    for source in finding.sources:
        yield from _change(source)
    for partner in partners:
        yield f"\n{bold('In conflict with')}"
        yield from _finding(partner)
    yield f"\n{bold('History')}"
    for event in finding.history:
        yield f"  {dim(event.at)}  {event.kind} by {event.author}  {dim(event.detail)}".rstrip()
    short = output.short(finding.id)
    if any(source.moved_to for source in finding.sources):
        moved = [f"{s.moved_to or s.path}{s.symbol and '::'}{s.symbol}" for s in finding.sources]
        text = ["--topic", finding.topic, "--statement", finding.statement]
        yield f"\nStill true?  learnd record --replaces {short} {shlex.join(text + moved)}"
    elif "confirm" in finding.next_step:
        yield f"\nStill true?  learnd confirm {short}"
    for partner in partners:
        yield f"\nSettle it:   {output.settling(finding.id, partner.id)}"
    if finding.since:
        yield f"Wrong now?   learnd record --replaces {short} --topic … --statement … SOURCE…"
    held = " This one is shown for review only." if finding.review_only else ""
    yield "\n" + dim(output.paragraph(reply.notice + held, 0))


def _change(source: pb.Source) -> Iterator[str]:
    if source.moved_to:
        yield f"\n{bold(source.path)} seems to have moved to {bold(source.moved_to)}"
    if source.diff or source.code or source.note:
        yield f"\n{bold(source.path)}  {dim(source.note)}".rstrip()
    for line in source.diff.split("\n") if source.diff else ():
        yield "  " + _DIFF_STYLES.get(line[:1], str)(line)
    for line in source.code.split("\n") if source.code else ():
        yield "  " + line


def impact_command(parser: Parser) -> Run:
    options.common(parser)
    parser.add_argument("paths", nargs="*", metavar="PATH", help="files or folders")
    parser.add_argument(
        "--diff", default="", metavar="REV", help="REV against the work tree, A..B or A...B"
    )

    def run(args: Args) -> None:
        if args.paths and args.diff:
            parser.error("give either paths or --diff")
        diff = "" if args.paths else args.diff or "HEAD"
        verb = "made stale by the change" if diff else "resting on those paths"

        def lines(reply: pb.ImpactReply) -> Iterator[str]:
            yield bold(f"{count(len(reply.findings), 'finding')} {verb}")
            yield from map(output.row, reply.findings)
            if reply.restored:
                yield "\n" + bold(f"{count(len(reply.restored), 'finding')} true only after it")
                yield from map(output.row, reply.restored)

        output.emit(args, options.client(args).impact(args.paths, diff=diff), lines)

    return run
