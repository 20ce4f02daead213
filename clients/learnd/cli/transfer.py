"""`learnd export` and `import`."""

import sys
from collections.abc import Iterator
from typing import TextIO

from learnd import Refusal
from learnd.cli import options, output
from learnd.cli.options import Args, Parser, Run
from learnd.cli.output import count
from learnd_proto.v1 import learnd_pb2 as pb

# A line this long is past the daemon's limit for an event, which refuses it by number.
_LINE_CHARS = 200_000
_BATCH_CHARS = 700_000
_LISTED = 20


def export_command(parser: Parser) -> Run:
    options.common(parser)

    def run(args: Args) -> None:
        client, page = options.client(args), None
        while page is None or page.next_cursor:
            page = client.export_events(page.next_cursor if page else "")
            sys.stdout.buffer.write("".join(f"{line}\n" for line in page.lines).encode())

    return run


def import_command(parser: Parser) -> Run:
    options.common(parser)
    parser.add_argument("file", metavar="FILE", help="an export, or - for standard input")
    parser.add_argument(
        "--mine",
        action="store_true",
        help="it is your own export from another machine, so you may retract its findings",
    )

    def run(args: Args) -> int:
        client, total, first = options.client(args), pb.ImportReply(), 1
        try:
            with open(
                0 if args.file == "-" else args.file, encoding="utf-8-sig", errors="replace"
            ) as file:
                for batch in _batches(file):
                    reply = client.import_events(batch, first, mine=args.mine)
                    first += len(batch)
                    total.imported += reply.imported
                    total.known += reply.known
                    total.bad_lines.extend(reply.bad_lines)
        except OSError as error:
            raise Refusal("not_found", f"{args.file!r} cannot be read: {error.strerror}.") from None
        output.emit(args, total, _lines)
        return 1 if total.bad_lines else 0

    return run


def _batches(file: TextIO) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    while line := file.readline(_LINE_CHARS):
        rest = line
        while len(rest) == _LINE_CHARS and not rest.endswith("\n"):
            rest = file.readline(_LINE_CHARS)
        batch.append(line)
        size += len(line) + 100
        if size > _BATCH_CHARS:
            yield batch
            batch, size = [], 0
    yield batch


def _lines(reply: pb.ImportReply) -> Iterator[str]:
    for bad in reply.bad_lines[:_LISTED]:
        yield f"line {bad.line}: {bad.code}: {bad.message}"
    if len(reply.bad_lines) > _LISTED:
        yield "--json lists every bad line."
    yield (
        f"Imported {count(reply.imported, 'event')}; {reply.known:,} known already; "
        f"{count(len(reply.bad_lines), 'bad line')}."
    )
    if reply.imported:
        yield output.dim("To take it back, run `learnd undo --since 5m`.")
