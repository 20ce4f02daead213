"""`learnd team`."""

import argparse
import getpass
import os
import queue
import sys
import threading
from collections.abc import Iterator
from pathlib import Path

from learnd import Client, Refusal
from learnd.cli import options, output
from learnd.cli.options import Args, Parser, Run
from learnd.cli.output import count, dim
from learnd.cli.status import sync_lines
from learnd_proto.v1 import learnd_pb2 as pb
from learnd_proto.v1.team_pb2 import Team

_PROGRESS_EVERY = 0.5


def team_command(parser: Parser) -> Run:
    actions = options.actions(
        parser,
        {
            "join": "share this workspace; the token comes from LEARND_TOKEN, a prompt or stdin",
            "leave": "stop sharing; every finding stays on this machine",
            "status": "the connection, and what waits to be sent",
            "sync": "push and pull now, and return when done",
            "resume": "confirm that a checkout's new origin is still the team's code",
        },
        checkout=True,
    )
    join = actions["join"].add_argument
    join("hub", metavar="HOST:PORT")
    join("--share-existing", action="store_true", help="also share what was recorded before")
    join("--ca", metavar="FILE", type=_contents, default=b"", help="trust this private CA")
    join("--tls", action="store_true", help="use TLS on loopback too, as everywhere else")
    actions["leave"].add_argument("--force", action="store_true", help="drop what waits to be sent")

    def run(args: Args) -> None:
        client = options.client(args)
        client.timeout = None  # A first pull takes what it takes, and the daemon notices silence.
        if args.action == "join":
            output.emit(args, _join(client, args), _joined)
        elif args.action == "leave":
            output.emit(args, client.leave_team(force=args.force), _left)
        elif args.action == "sync":
            output.emit(args, _sync(client), _lines)
        else:
            call = client.resume_team if args.action == "resume" else client.team_status
            output.emit(args, call(), _lines)

    return run


def checks(client: Client) -> list[pb.Check]:
    """For `learnd doctor`."""
    local = pb.Check(name="team", detail="none; findings stay on this machine")
    return list(client.diagnose_teams().checks) or [local]


def _contents(path: str) -> bytes:
    try:
        # An empty file must be refused as a CA, not taken for none.
        return Path(path).expanduser().read_bytes() or b"\n"
    except OSError as error:
        raise argparse.ArgumentTypeError(f"cannot read {path}: {error.strerror}") from None


def _token() -> str:
    if token := os.environ.get("LEARND_TOKEN"):
        return token
    try:
        return getpass.getpass("Token: ") if sys.stdin.isatty() else sys.stdin.read(4096)
    except (EOFError, UnicodeError):
        return ""


def _join(client: Client, args: Args) -> Team:
    joined = client.join_team(
        args.hub, _token(), share_existing=args.share_existing, tls=args.tls, ca=args.ca
    )
    try:
        team = _sync(client)
    except Refusal:  # It has joined all the same, and the status says what is wrong.
        team = client.team_status()
    team.shared, team.private = joined.shared, joined.private
    return team


def _sync(client: Client) -> Team:
    """Shows progress on stderr if it takes a while."""
    outcome: queue.Queue[Team | Exception] = queue.Queue()

    def call() -> None:
        try:
            outcome.put(client.sync_team())
        except Exception as error:
            outcome.put(error)

    threading.Thread(target=call, daemon=True).start()
    terminal, shown = sys.stderr.isatty(), ""
    while True:
        try:
            result = outcome.get(timeout=_PROGRESS_EVERY)
            break
        except queue.Empty:
            if (line := _progress(client.team_status())) != shown:
                shown = line
                print(f"\r{line}\x1b[K" if terminal else f"{line}\n", end="", file=sys.stderr)
                sys.stderr.flush()
    if shown and terminal:
        print("\r\x1b[K", end="", file=sys.stderr, flush=True)
    if isinstance(result, Exception):
        raise result
    return result


def _progress(team: Team) -> str:
    waiting = f"; {team.sync.waiting:,} to push" if team.sync.waiting else ""
    return f"Pulled {team.pulled:,} of {count(team.total, 'event')}{waiting}"


def _lines(team: Team) -> Iterator[str]:
    yield from sync_lines(team.sync)
    if team.total:
        yield f"{'':11}{dim(_progress(team))}"


def _joined(team: Team) -> Iterator[str]:
    yield f"Joined {team.sync.workspace} as {team.sync.member}. New findings are now shared."
    if team.shared:
        yield f"Shared {count(team.shared, 'earlier finding')}."
    if team.private:
        yield (
            f"Kept {count(team.private, 'earlier finding')} on this machine only. "
            "To share, join again with --share-existing."
        )
    yield from _lines(team)


def _left(team: Team) -> Iterator[str]:
    yield f"Left {team.sync.workspace}. Its findings stay on this machine, and get no updates."
    if team.sync.waiting:
        yield f"{count(team.sync.waiting, 'event')} never reached the team."
