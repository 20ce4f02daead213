"""`learnd upkeep`: agree to daily rechecks, take that back, see how they went, or run one."""

import contextlib
import os
import signal
import sys
from collections.abc import Iterator
from datetime import UTC, datetime

from learnd import Client, to_dict
from learnd.cli import jobs, options, output
from learnd.cli.options import Args, Parser, Run
from learnd.cli.output import count, dim
from learnd.cli.undo import agrees
from learnd.jobs import agents, recheck
from learnd.jobs.events import Cost
from learnd.jobs.progress import counted
from learnd.jobs.runner import End
from learnd.setup.clients import every_client
from learnd.setup.diagnosis import is_wired
from learnd_proto.v1 import upkeep_pb2 as pb

_MINUTES = 15
_WAITING = {
    "uncommitted": "on uncommitted edits",
    "rebase": "until the rebase, merge or bisect is over",
    "left": "left by an earlier run, until their code changes",
}


def upkeep_command(parser: Parser) -> Run:
    summaries = {
        "on": "have your agent recheck this workspace's held findings, at most once a day",
        "off": "stop that, and any run under way",
        "status": "what you agreed to, what is due, and the last runs",
        "run": "recheck what is due now, within what is left of today's limit",
    }
    actions = options.actions(parser, summaries, checkout=True)
    jobs.add_agent_options(actions["on"], _MINUTES, "the limit for a day")
    commands = {"on": _on, "off": _off, "status": _status, "run": _run}
    return lambda args: commands[args.action](options.client(args), args)


def _on(client: Client, args: Args) -> int:
    client.upkeep_status()  # Outside a checkout, refuse before asking.
    agent = agents.installed(args.agent)
    consent = pb.UpkeepConsent(
        agent=agent.name, model=args.model, credential=agent.credential(), minutes=args.minutes
    )
    terms = (
        "When a conversation starts here and findings are due, learnd will recheck them, at most "
        f"once a day and without asking again.\nIt will run {_terms(consent)}. "
        "That can change no file."
    )
    print(terms, file=sys.stderr)
    if not (args.yes or agrees("Switch upkeep on?")):
        print("Nothing was changed.", file=sys.stderr)
        return 1
    done = "Upkeep is on. `learnd upkeep run` starts it now, and `learnd upkeep off` ends it."
    if not any(map(is_wired, every_client())):
        done += "\nIt starts by itself only once `learnd setup` has given an agent its hooks."
    output.report(args, client.set_upkeep(consent), [done])
    return 0


def _off(client: Client, args: Args) -> int:
    reply = client.set_upkeep(None)
    interrupt(reply)
    output.report(args, reply, ["Upkeep is off."])
    return 0


def interrupt(reply: pb.UpkeepReply) -> int | None:
    """Tell the run under way to end. Gives its pid, if there is one."""
    if reply.runs and reply.runs[0].end == "running":
        with contextlib.suppress(ProcessLookupError):
            os.kill(reply.runs[0].pid, signal.SIGTERM)
            return reply.runs[0].pid
    return None


def _status(client: Client, args: Args) -> int:
    reply, due = client.upkeep_status(), client.upkeep_due()
    data = to_dict(reply) | {"due": due.total, "waiting": dict(due.waiting)}
    output.report(args, data, _status_lines(reply, due))
    return 0


def _run(client: Client, args: Args) -> int:
    began, begun = datetime.now(UTC), client.begin_upkeep()
    if not begun.seconds:
        output.report(args, begun, [begun.why_not])
        return 0
    report = recheck.upkeep(client, begun)
    if args.json or report.results:
        jobs.show(args, report, recheck.OUTCOMES, began, begun.consent.agent)
    elif report.ending.end is End.DONE:
        print("Nothing is due.", *_waiting_lines(client.upkeep_due()), sep="\n")
    return jobs.conclude(report)


def _terms(consent: pb.UpkeepConsent) -> str:
    model = f"the model {consent.model}" if consent.model else "the model that it is set to"
    return (
        f"{agents.title(consent.agent)} with {model}, for at most {consent.minutes:g} min a day, "
        f"billed to {consent.credential}"
    )


def _status_lines(reply: pb.UpkeepReply, due: pb.UpkeepDueReply) -> Iterator[str]:
    summary = reply.summary
    if summary.state == "off":
        yield "Upkeep is off. `learnd upkeep on` has your agent recheck held findings each day."
    elif summary.state == "stopped":
        yield f"{summary.message}\n`{summary.command}` starts it again."
    else:
        yield f"Upkeep is {summary.state}: {_terms(reply.consent)}."
    yield f"Held: {summary.held:,} of {count(summary.total, 'finding')}. Due: {due.total:,}."
    yield from _waiting_lines(due)
    for run in reply.runs:
        at = f"{datetime.fromisoformat(run.at).astimezone():%Y-%m-%d %H:%M}"
        if run.end == "running":
            yield f"  {at}  running"
            continue
        cost = Cost(run.input_tokens, run.output_tokens, run.usd)
        price = jobs.spent(cost) if cost != Cost() else "no cost reported"
        outcomes = counted(run.outcomes) or "nothing rechecked"
        yield f"  {at}  {run.end}: {outcomes}  {dim(f'{run.seconds / 60:.1f} min, {price}')}"
        if run.message:
            yield f"{'':20}{run.message}"


def _waiting_lines(due: pb.UpkeepDueReply) -> Iterator[str]:
    for reason, number in sorted(due.waiting.items()):
        yield f"Waiting: {number:,} {_WAITING.get(reason, reason)}."
