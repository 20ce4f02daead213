"""`learnd list` and `show`."""

from collections.abc import Iterator
from typing import Any

from learnd import Client, Refusal
from learnd.cli import options, output
from learnd.cli.options import Args, Parser, Run
from learnd.cli.output import bold, count, cyan, dim, short
from learnd_proto.v1 import learnd_pb2 as pb
from learnd_proto.v1 import recheck_pb2

_PAGE = 1_000
_SHORT_LINES = 120
_ROW_STYLES = {"added": ("+", output.green), "removed": ("-", output.red), "same": (" ", str)}
_QUESTIONS = {"confirm": "Still true?", "correct": "Wrong now?", "retire": "Obsolete?"}


def list_command(parser: Parser) -> Run:
    options.common(parser)
    parser.add_argument(
        "--state", default="", help="current, held, stale, conflict, replaced, retired or retracted"
    )
    parser.add_argument("--scope", default="", help="keep to this folder")
    parser.add_argument(
        "--sort", default="", help="new, the default, or used: those given to agents most first"
    )

    def run(args: Args) -> None:
        filters = {"state": args.state, "scope": args.scope, "sort": args.sort}
        whole = every_page(options.client(args), **filters, brief=not args.json)
        output.emit(args, whole, _by_use if args.sort.strip().lower() == "used" else _list)

    return run


def every_page(client: Client, **filters: Any) -> pb.InspectReply:
    whole = client.inspect(**filters, page_size=_PAGE)
    while cursor := whole.next_cursor:
        whole.ClearField("next_cursor")
        whole.MergeFrom(client.inspect(**filters, page_size=_PAGE, cursor=cursor))
    return whole


def _list(reply: pb.InspectReply) -> Iterator[str]:
    yield from map(output.row, reply.findings)
    yield dim(count(len(reply.findings), "finding"))


def _by_use(reply: pb.InspectReply) -> Iterator[str]:
    yield dim(" given  missed")
    for finding in reply.findings:
        yield f"{finding.given:>6,}  {finding.missed:>6,}  {output.row(finding)}"
    yield dim(f"{count(len(reply.findings), 'finding')}. Missed: wanted while it was held.")


def show_command(parser: Parser) -> Run:
    options.common(parser)
    parser.add_argument("id", metavar="ID", help="any unique prefix")
    parser.add_argument("--full", action="store_true", help="show a long change to its end")

    def run(args: Args) -> None:
        if not args.id.strip():
            raise Refusal("invalid_argument", "The id is empty. `learnd list` shows the ids.")
        client = options.client(args)
        if args.json:
            output.print_json(client.inspect(args.id))
        else:
            print("\n".join(_show(client.review(args.id, with_text=True), args.full)))

    return run


def _show(review: recheck_pb2.ReviewReply, full: bool) -> Iterator[str]:
    finding = review.finding
    since = dim(f" {output.PARTING} {output.ago(finding.since)}") if finding.since else ""
    yield f"{output.label(finding)} {finding.reason}{since}".rstrip()
    if finding.statement:
        yield ""
        yield from output.finding_lines(finding)
    if finding.cues:
        yield dim(output.paragraph(f"Cues: {'; '.join(finding.cues)}", 2))
    changes = list(_changes(review)) if finding.state == "stale" and not finding.elsewhere else []
    is_cut = len(changes) > _SHORT_LINES and not full
    yield from [*changes[:_SHORT_LINES], f"  {output.GAP}"] if is_cut else changes
    for rival in review.rivals:
        yield f"\n{bold('In conflict with')}"
        yield from output.finding_lines(rival.finding)
    yield f"\n{bold('History')}"
    for event in finding.history:
        yield f"  {dim(event.at)}  {event.kind} by {event.author}  {dim(event.detail)}".rstrip()
    if finding.state in ("stale", "conflict") and not finding.elsewhere:
        yield ""
        yield from (f"{question:<12} {command}" for question, command in _next(review, is_cut))
    held = " This one is shown for review only." if finding.review_only else ""
    yield "\n" + dim(output.paragraph(review.notice + held, 0))


def _changes(review: recheck_pb2.ReviewReply) -> Iterator[str]:
    for number in sorted({each.exhibit for each in review.sources if each.fate != "unchanged"}):
        exhibit = review.exhibits[number]
        note = " ".join([*exhibit.notes, exhibit.problem])
        yield f"\n{bold(exhibit.label)}  {dim(note.strip())}".rstrip()
        for place, hunk in enumerate(exhibit.hunks):
            if heading := hunk.rows[0].path or hunk.title or (output.GAP if place else ""):
                yield f"  {cyan(heading)}"
            for row in hunk.rows:
                mark, style = _ROW_STYLES[row.kind]
                line = row.old if row.kind == "removed" else row.new
                yield f"  {dim(f'{line:>5}')} {style(mark + row.text)}"


def _next(review: recheck_pb2.ReviewReply, is_cut: bool) -> Iterator[tuple[str, str]]:
    id_ = review.finding.id
    for rival in review.rivals:
        yield "Settle it:", output.settling(id_, rival.finding.id)
    for action in review.actions:
        if action.name == "confirm" and action.possible and is_cut:
            yield "See it all:", f"learnd show {short(id_)} --full"
        elif action.name in _QUESTIONS and action.possible:
            yield _QUESTIONS[action.name], output.command(pb.Step(action=action.name, id=id_))
