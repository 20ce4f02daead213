"""Has an agent judge held findings: those of a plan, or for upkeep those that are due."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import partial

from learnd import Client, Refusal
from learnd.jobs import agents
from learnd.jobs.job import Job, Report, Result, Step, Taken, outcomes
from learnd.jobs.runner import End, Ending, Runner
from learnd.mcp import prompts
from learnd_proto.v1 import upkeep_pb2
from learnd_proto.v1.recheck_pb2 import RecheckBatch

OUTCOMES = ("confirmed", "corrected", "retired", "left")


def step(batch: RecheckBatch, is_upkeep: bool = False) -> Step:
    more = f" and {len(batch.paths) - 2} more" if len(batch.paths) > 2 else ""
    return Step(", ".join(batch.paths[:2]) + more or "conflicts", partial(_take, batch, is_upkeep))


def _take(batch: RecheckBatch, is_upkeep: bool, runner: Runner) -> Taken:
    ending, activity = runner.converse(prompts.recheck_task(ids=[f.id for f in batch.findings]))
    results = [Result(_outcome(runner.client, f.id), f.id, f.topic) for f in batch.findings]
    left = [result.id for result in results if result.outcome == "left"]
    # An agent that looked, and was unsure of them all, has done its job.
    looked = any(tool.endswith(agents.REVIEW) for tool in activity.calls)
    fruitful = looked or len(left) < len(results)
    if is_upkeep and fruitful and ending.end is End.DONE:
        runner.client.upkeep_due(left)  # So that these are not paid for again.
    return Taken(ending, activity, results, fruitful)


def _outcome(client: Client, id_: str) -> str:
    judged = now = client.inspect(id_).findings[0]
    if judged.state == "replaced" and judged.successor_id:
        now = client.inspect(judged.successor_id).findings[0]
    if now.state not in ("current", "replaced"):
        return "retired" if now.state in ("retired", "retracted") else "left"
    # A finding that followed its code to another place has a new id, and the same words.
    return "confirmed" if now.statement == judged.statement else "corrected"


def upkeep(client: Client, begun: upkeep_pb2.BeginUpkeepReply) -> Report:
    """Carry out the run that `begin_upkeep` has allowed, and tell the daemon how it went."""
    try:
        report = _recheck_due(client.at(begun.root), begun.consent, begun.seconds)
    except Refusal as refusal:
        report = Report(Ending(End.FAILED, refusal.message))
    ended = upkeep_pb2.UpkeepRun(
        end=report.ending.end,
        message=report.ending.message,
        conversations=report.steps_done,
        outcomes=outcomes(report.results.values()),
        **asdict(report.cost),
    )
    client.end_upkeep(ended)
    return report


def _recheck_due(client: Client, consent: upkeep_pb2.UpkeepConsent, seconds: float) -> Report:
    # A teammate may have paid for these already.
    if client.upkeep_due().total and client.team_status().HasField("sync"):
        client.sync_team()
    if not client.upkeep_due().total:
        return Report(Ending(End.DONE))
    agent = agents.installed(consent.agent)
    if (credential := agent.credential()) != consent.credential:
        raise Refusal(
            "invalid_argument",
            f"{agent.title} would bill {credential}, and you agreed to {consent.credential}. "
            "Run `learnd upkeep on` to agree to that.",
        )
    return Job(Runner(client, agent, consent.model, seconds / 60), _due_steps(client)).run()


def _due_steps(client: Client) -> Iterator[Step]:
    """Each is planned only as it starts: meanwhile the user edits, and teammates recheck."""
    tried: set[str] = set()
    while ids := [id_ for id_ in client.upkeep_due().ids if id_ not in tried]:
        batches = client.plan_recheck(ids=ids, batches=1).batches
        if not batches:
            return
        tried.update(finding.id for finding in batches[0].findings)
        yield step(batches[0], is_upkeep=True)
