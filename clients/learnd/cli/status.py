"""`learnd status`: how the checkout's findings stand, once or live."""

import os
import shlex
import sys
import time
from collections import Counter
from collections.abc import Iterator

from learnd import Client, Refusal
from learnd.cli import options, output
from learnd.cli.options import Args, Parser, Run
from learnd.cli.output import ARROW, bold, count, cyan, dim, red
from learnd_proto.v1 import learnd_pb2 as pb

_CLEAR = "\x1b[H\x1b[2J"
_REDRAW_AT_MOST_EVERY = 0.1
_MANY = 2


def status_command(parser: Parser) -> Run:
    options.common(parser)
    parser.add_argument("--watch", action="store_true", help="follow changes as they happen")
    parser.add_argument("--all", action="store_true", help="list every held finding")

    def run(args: Args) -> int:
        client = options.client(args)
        if args.watch:
            _watch(client, args)
        try:
            reply = client.status(all=args.all)
        except Refusal as refusal:
            if refusal.code != "unavailable":
                raise
            reply = pb.StatusReply(problems=[refusal.message])
        output.emit(args, reply, _lines)
        return 0 if reply.HasField("checkout") else 1

    return run


def _watch(client: Client, args: Args) -> None:
    """A terminal is redrawn. A pipe gets the status, and then each change."""
    live, drawn = sys.stdout.isatty() and not args.json, 0.0
    for batch in client.watch():
        if live:
            time.sleep(max(0, drawn + _REDRAW_AT_MOST_EVERY - time.monotonic()))
            print(_CLEAR + "\n".join(_lines(client.status(all=args.all))))
            drawn = time.monotonic()
        elif not batch.changes:
            output.emit(args, client.status(all=args.all), _lines)
        else:
            for change in batch.changes:
                line = f"{output.state(change.state)} {cyan(output.short(change.id))}"
                output.report(args, change, [f"{line}  {change.reason}".rstrip()])
        sys.stdout.flush()


def _lines(status: pb.StatusReply) -> Iterator[str]:
    if status.HasField("checkout"):
        root, user = status.checkout.root, os.path.expanduser("~/")
        root = f"~/{root.removeprefix(user)}" if root.startswith(user) and user != "/" else root
        yield f"{bold(root)}  {dim(status.checkout.origin)}".rstrip()
        yield ""
        yield "  " + _counts(status)
        yield from _held(status)
        yield ""
        if advice := [f"  {line}" for line in _advice(status)]:
            yield from (*advice, "")
        yield from _health(status)
    for problem in status.problems:
        yield f"  {red('Problem')}  {problem}"


def _counts(status: pb.StatusReply) -> str:
    if not any(status.counts.values()):
        return "No findings yet. Agents record them as they work, or with `learnd survey`."
    counts = Counter(dict(status.counts))
    counts.update(stale=-status.elsewhere, elsewhere=status.elsewhere)
    return "   ".join(
        (style if counts[state] else dim)(f"{output.DOT} {counts[state]:,} {state}")
        for state, style in output.STATE_STYLES.items()
        if counts[state] or state in ("current", "stale", "conflict")
    )


def _held(status: pb.StatusReply) -> Iterator[str]:
    for finding in status.held:
        yield ""
        name = f"{cyan(output.short(finding.id))}  {bold(finding.topic)}"
        yield f"  {output.state(finding.state)} {name}"
        yield f"{'':12}{finding.reason} {dim(f'{output.PARTING} {output.ago(finding.since)}')}"
        for step in finding.steps:
            yield f"{'':12}{dim(f'{ARROW} {output.command(step)}')}"
    if status.more_held:
        yield ""
        more = sum(status.more_held.values())
        yield f"  {more:,} more held {dim(f'{ARROW} learnd status --all')}"
        for folder, number in sorted(status.more_held.items(), key=lambda item: -item[1]):
            yield f"  {number:>9,} {folder}"


def _advice(status: pb.StatusReply) -> Iterator[str]:
    if status.upkeep.message:
        yield f"{output.yellow(status.upkeep.message)} Run `{status.upkeep.command}`."
    if len(status.held) >= _MANY:
        yield "`learnd recheck` has your agent go through the held ones now. Most are still true."
    if status.elsewhere:
        yield "Those elsewhere describe other branches' code, and need nothing from you."
    if status.uncovered:
        folders = list(status.uncovered)
        yield f"Busy folders with no findings: `learnd survey {shlex.join(folders)}` fills them."
    yield from status.notes


def _health(status: pb.StatusReply) -> Iterator[str]:
    watcher, used = status.watcher, status.deliveries
    rescans = "".join(
        f"; rescanned after {reason} ({watcher.reconciles[reason]})"
        for reason in ("overflow", "watcher died")
        if reason in watcher.reconciles
    )
    yield f"  {dim('Watcher')}  {watcher.mode} {count(watcher.files, 'cited file')}{rescans}"
    yield from sync_lines(status.sync)
    yield f"  {dim('Upkeep')}   {status.upkeep.state}"
    if status.semantic:
        yield f"  {dim('Model')}    {status.semantic}"
    if used.count:
        yield (
            f"  {dim('Reuse')}    agents were given {count(used.findings, 'finding')} "
            f"{count(used.count, 'time')}, in {count(used.characters, 'character')}"
        )


def sync_lines(sync: pb.Sync) -> Iterator[str]:
    if not sync.hub:
        yield f"  {dim('Sync')}     local; findings stay on this machine"
        return
    state = (output.green if sync.state == "connected" else output.yellow)(sync.state)
    yield f"  {dim('Sync')}     {state}: {sync.workspace} on {sync.hub}, as {sync.member}"
    if sync.waiting:
        age = output.ago(sync.waiting_since)
        yield f"{'':11}{count(sync.waiting, 'event')} waiting; the oldest from {age}"
    for line in filter(None, (sync.problem, *(f"set aside: {why}" for why in sync.set_aside))):
        yield f"{'':11}{line}"
