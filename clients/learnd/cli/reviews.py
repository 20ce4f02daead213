"""`learnd reviews`, and what `record` and `doctor` need for reviews."""

import argparse
import json
from collections.abc import Iterator

from google.protobuf import json_format

from learnd import Client, to_dict
from learnd.cli import options, output
from learnd.cli.options import Args, Parser, Run
from learnd.cli.output import bold, cyan, dim, green, yellow
from learnd_proto.spelling import discussion_caveats
from learnd_proto.v1 import learnd_pb2 as pb
from learnd_proto.v1.reviews_pb2 import Discussion, ReviewHistoryReply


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
            )
            output.emit(args, reply, lambda page: _lines(page, args.all))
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


def _lines(page: ReviewHistoryReply, following: bool) -> Iterator[str]:
    if page.discussions:
        yield dim(page.notice)
    else:
        so_far = " so far" if page.next_cursor else ""
        yield f"No discussions found{so_far} in {', '.join(page.repositories)}."
    for discussion in page.discussions:
        yield from _discussion(discussion)
    counts = [f"{n:,} {kind.replace('_', ' ')}" for kind, n in sorted(page.left_out.items()) if n]
    notes = [f"Comments left out: {', '.join(counts)}."] if counts else []
    if page.unrelated:
        notes.append(f"{output.count(page.unrelated, 'unrelated discussion')}; --pull shows all.")
    if page.held:
        held = output.count(page.held, "finding")
        notes.append(yellow(f"{held} held, as a cited comment has changed: see learnd status"))
    notes += page.notes
    if page.next_cursor and not following:
        notes.append(f"More: add --all, or --cursor {page.next_cursor}")
    if notes:
        yield from ("", *notes)


def _discussion(discussion: Discussion) -> Iterator[str]:
    facts = [green("merged") if discussion.merged else yellow(f"{discussion.state}, not merged")]
    if discussion.path:
        facts.append(discussion.path + (f":{discussion.line}" if discussion.line else ""))
        facts.append(green("resolved") if discussion.resolved else yellow("unresolved"))
    else:
        facts.append("conversation")
    facts += discussion_caveats(discussion.outdated, discussion.left_out, discussion.continued)
    yield ""
    yield bold(f"#{discussion.pull} {discussion.title}".strip()) + f"  ({', '.join(facts)})"
    yield cyan(discussion.link)
    for comment in discussion.comments:
        yield f"  {bold(comment.author)} {comment.date} {comment.review.replace('_', ' ')}".rstrip()
        yield from (f"  {dim('>')} {line}" for line in comment.body.split("\n"))
        yield dim(f"  {json.dumps(to_dict(comment.citation), separators=(',', ':'))}")
    if discussion.continues:
        yield dim("  (continues)")
