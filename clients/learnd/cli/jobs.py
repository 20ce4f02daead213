"""`learnd survey` and `recheck`: show a plan, ask, run the user's agent, and report."""

import argparse
import dataclasses
import math
import shlex
import signal
import sys
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from learnd import Client
from learnd.cli import options, output
from learnd.cli.options import Args, Parser, Run
from learnd.cli.output import count, cyan, dim
from learnd.cli.undo import agrees
from learnd.jobs import agents, job, recheck, survey
from learnd.jobs.events import Cost
from learnd.jobs.runner import End, Runner
from learnd_proto.v1 import recheck_pb2, survey_pb2

_MINUTES = 60
_JOBS = 3
_WIDTHS = range(1, 17)
_ROWS = 15
_CHARS_PER_TOKEN = 4
_LEFT_OUT = {
    "covered": "covered by findings",
    "surveyed": "surveyed before",
    "test": "tests",
    "docs": "docs and examples",
    "other": "not code",
    "excluded": "excluded in config.toml",
}


def survey_command(parser: Parser) -> Run:
    _add_options(parser, "keep to these folders or files")
    parser.add_argument(
        "--again", action="store_true", help="also read what is covered, or was surveyed before"
    )

    def run(args: Args) -> int:
        client = options.client(args)
        plan = client.plan_survey(args.paths, again=args.again)
        lines = list(_survey_lines(plan, None if args.dry_run else _ROWS))
        if plan.pieces and (held := client.plan_recheck(paths=args.paths, batches=1).total):
            lines.append(f"Held findings: {held:,}. `learnd recheck` costs less, so run it first.")
        return _carry_out(args, client.at(plan.root), survey.steps(plan), lines, plan)

    return run


def recheck_command(parser: Parser) -> Run:
    _add_options(parser, "keep to the findings on these folders or files")

    def run(args: Args) -> int:
        client = options.client(args)
        plan = client.plan_recheck(paths=args.paths)
        client = client.at(client.status().checkout.root)
        steps = [recheck.step(batch) for batch in plan.batches]
        batches = [
            {"ids": [f.id for f in b.findings], "paths": list(b.paths), "characters": b.characters}
            for b in plan.batches
        ]
        data = {"root": client.cwd, "batches": batches, "total": plan.total}
        held = [job.Result("left", f.id, f.topic) for b in plan.batches for f in b.findings]
        return _carry_out(args, client, steps, list(_recheck_lines(plan, steps)), data, held)

    return run


def _add_options(parser: Parser, paths: str) -> None:
    options.common(parser)
    add = parser.add_argument
    add("paths", nargs="*", metavar="PATH", help=paths)
    add_agent_options(parser, _MINUTES, "stop after so long")
    add("--dry-run", action="store_true", help="show the plan, and spend nothing")
    at_once = f"hold so many conversations at once (default: {_JOBS})"
    add("--jobs", type=int, choices=_WIDTHS, default=_JOBS, metavar="N", help=at_once)


def add_agent_options(parser: Parser, minutes: int, limit: str) -> None:
    add = parser.add_argument
    add("--agent", type=str.lower, choices=agents.AGENTS, help="default: the first that is on PATH")
    add("--model", metavar="NAME", help="default: the one that the agent is set to")
    limit = f"{limit} (default: {minutes})"
    add("--minutes", type=_above_zero, default=minutes, metavar="N", help=limit)
    add("-y", "--yes", action="store_true", help="do not ask first")


def _above_zero(typed: str) -> float:
    try:
        if 0 < float(typed) < math.inf:
            return float(typed)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{typed!r} is not a number above 0")


def _survey_lines(plan: survey_pb2.SurveyPlan, rows: int | None) -> Iterator[str]:
    if plan.pieces:
        yield (
            f"To read: {count(plan.total_files, 'file')}, {_size(plan.total_bytes)}, "
            f"in {count(plan.total_pieces, 'conversation')}, most changed first."
        )
        yield dim(f"{'commits':>9} {'files':>5} {'kB':>4}")
    else:
        yield "Nothing to survey."
    shown = plan.pieces[:rows]
    for piece in shown:
        kilobytes = math.ceil(piece.bytes / 1_000)
        files = len({part.path for part in piece.parts})
        yield f"{piece.commits:>9} {files:>5} {kilobytes:>4}  {piece.name}"
    if plan.total_pieces > len(shown):
        yield f"  and {plan.total_pieces - len(shown):,} more"
    if reasons := sorted(plan.left_out, key=lambda why: (-plan.left_out[why], why)):
        told = (f"{plan.left_out[why]:,} {_LEFT_OUT.get(why, why)}" for why in reasons)
        yield dim(f"Files left out: {', '.join(told)}.")
    if plan.code_left_out:
        yield dim(f"Among them, code in {', '.join(plan.code_left_out)}")
    if plan.pieces:
        questions = math.ceil(plan.cost_characters / plan.saving_characters)
        yield (
            f"It costs at least {_tokens(plan.cost_characters)} tokens, and findings save about "
            f"{_tokens(plan.saving_characters)} a question: it pays off after "
            f"{count(questions, 'question')} on this code."
        )
    if plan.start_with:
        yield f"To start with one busy folder: learnd survey {shlex.quote(plan.start_with)}"
    if not plan.pieces and {"covered", "surveyed"}.intersection(reasons):
        yield "Add --again to read what is covered or was surveyed."
    elif not plan.pieces and reasons:
        yield "Name a file to have it read, whatever its kind."


def _recheck_lines(plan: recheck_pb2.PlanRecheckReply, steps: Sequence[job.Step]) -> Iterator[str]:
    if not steps:
        yield "Nothing to recheck."
        return
    planned = sum(len(batch.findings) for batch in plan.batches)
    yield (
        f"To recheck: {count(planned, 'held finding')}, "
        f"{_size(sum(batch.characters for batch in plan.batches))}, "
        f"in {count(len(steps), 'conversation')}, most in doubt first."
    )
    yield dim(f"{'findings':>10} {'kB':>4}")
    for batch, step in zip(plan.batches, steps, strict=True):
        yield f"{len(batch.findings):>10} {math.ceil(batch.characters / 1_000):>4}  {step.name}"
    if plan.total > planned:
        yield f"  and {plan.total - planned:,} more for a later run"


def _size(characters: int) -> str:
    return f"{math.ceil(characters / 1_000):,} kB (about {_tokens(characters)} tokens)"


def _tokens(characters: int) -> str:
    return f"{int(float(f'{characters / _CHARS_PER_TOKEN:.2g}')):,}"


def _carry_out(
    args: Args,
    client: Client,
    steps: Sequence[job.Step],
    lines: list[str],
    plan: object,
    held: Sequence[job.Result] = (),
) -> int:
    """`lines` and `plan` are the plan as text and as JSON. `held` are a recheck's findings."""
    if args.dry_run or not steps:
        output.report(args, {"plan": plan}, lines)
        return 0
    agent = agents.installed(args.agent)
    print(*lines, sep="\n", file=sys.stderr if args.json else sys.stdout, flush=True)
    terms = (
        f"{agent.title} will read this for at most {args.minutes:g} min, "
        f"{count(min(args.jobs, len(steps)), 'conversation')} at a time, "
        f"and bill {agent.credential()}. It can change no file."
    )
    print(terms, file=sys.stderr)
    if not (args.yes or agrees("Start?")):
        print("Nothing was started.", file=sys.stderr)
        return 1
    began = datetime.now(UTC)
    report = job.Job(Runner(client, agent, args.model, args.minutes), steps, args.jobs).run()
    report = report._replace(results={result.id: result for result in held} | {**report.results})
    show(args, report, recheck.OUTCOMES if held else ["recorded"], began, agent.name, plan=plan)
    if not args.json:
        print(f"Finished {report.steps_done:,} of {count(len(steps), 'conversation')}.")
    return conclude(report)


def show(
    args: Args,
    report: job.Report,
    outcomes: Sequence[str],
    began: datetime,
    agent: str,
    **more: object,
) -> None:
    """`more` is added to the JSON."""
    ending, undo = report.ending, _undo_command(began)
    data = {**more, "agent": agent, "end": ending.end, "message": ending.message, "undo": undo}
    data |= {"conversations": report.steps_done, "cost": dataclasses.asdict(report.cost)}
    lines = [""]
    for outcome in outcomes:
        results = report.having(outcome)
        data[outcome] = [{"id": result.id, "topic": result.topic} for result in results]
        label = "Left held" if outcome == "left" else outcome.capitalize()
        lines.append(f"{label} {count(len(results), 'finding')}{':' if results else '.'}")
        lines += (f"  {cyan(output.short(r.id))}  {r.topic}" for r in results[:_ROWS])
        if len(results) > _ROWS:
            lines.append(f"  and {len(results) - _ROWS:,} more")
    if _wrote(report):
        lines.append(f"To take all of this back: {undo}")
    output.report(args, data, [*lines, _cost_line(agents.title(agent), report)])


def _undo_command(began: datetime) -> str:
    times = (began, datetime.now(UTC))
    since, until = (t.isoformat(timespec="milliseconds").replace("+00:00", "Z") for t in times)
    return f"learnd undo --since {since} --until {until}"


def _wrote(report: job.Report) -> bool:
    return len(report.having("left")) < len(report.results)


def _cost_line(title: str, report: job.Report) -> str:
    cost, cut_short = report.cost, report.ending.end not in (End.DONE, End.NOTHING_DONE)
    if cost == Cost():
        return f"{title} reported no cost."
    caveat = " A conversation that was cut short may be missing from that." if cut_short else ""
    return f"{title} reported a cost of {spent(cost)}.{caveat}"


def spent(cost: Cost) -> str:
    price = f"${cost.usd:,.{2 if cost.usd >= 0.01 else 4}f}, for " if cost.usd else ""
    return f"{price}{cost.input_tokens:,} tokens in and {cost.output_tokens:,} out"


def conclude(report: job.Report) -> int:
    """Say why it stopped early, if it did, and give the exit code."""
    if report.ending.message:
        sys.stdout.flush()
        print(f"learnd: {report.ending.message}", file=sys.stderr)
    match report.ending.end:
        case End.DONE:
            return 0
        case End.OUT_OF_TIME:
            return 0 if _wrote(report) else 1
        case End.INTERRUPTED:
            return 128 + signal.SIGINT
    return 1
