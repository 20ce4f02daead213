"""One run of upkeep: rechecks what the daemon says is due, within what the user agreed to."""

from collections.abc import Iterator

from learnd import Client, Refusal
from learnd.jobs import agents, recheck
from learnd.jobs.events import Cost
from learnd.jobs.job import Job, Observer, Report, Taken
from learnd.jobs.runner import End, Ending, Options, Runner
from learnd_proto.v1 import upkeep_pb2 as pb


class _UpkeepStep(recheck.RecheckStep):
    """Also tells the daemon what the agent left held, so that it is not paid for again."""

    def take(self, runner: Runner) -> Taken:
        taken = super().take(runner)
        if taken.fruitful and taken.conversation.ending.end is End.DONE:
            self.client.upkeep_due(r.id for r in taken.results if r.outcome == "left")
        return taken


def run(client: Client, begun: pb.BeginUpkeepReply, observer: Observer) -> Report:
    """Carry out the run that `begin_upkeep` has allowed, and tell the daemon how it went."""
    try:
        report = _recheck(client.at(begun.root), begun, observer)
    except Refusal as refusal:
        report = Report(Ending(End.FAILED, refusal.message), 0, [], Cost())
    ended = pb.UpkeepRun(
        end=report.ending.end,
        message=report.ending.message,
        conversations=report.steps_done,
        outcomes=report.outcomes,
        input_tokens=report.cost.input_tokens,
        output_tokens=report.cost.output_tokens,
        usd=report.cost.usd,
    )
    client.end_upkeep(ended)
    return report


def _recheck(client: Client, begun: pb.BeginUpkeepReply, observer: Observer) -> Report:
    consent = begun.consent
    # A teammate may have paid for these already.
    if client.upkeep_due().total and client.team_status().HasField("sync"):
        client.sync_team()
    if not client.upkeep_due().total:
        return Report(Ending(End.DONE), 0, [], Cost())
    agent = agents.installed(consent.agent)
    if (credential := agent.credential()) != consent.credential:
        raise Refusal(
            "invalid_argument",
            f"{agent.title} would bill {credential}, and you agreed to {consent.credential}. "
            "Run `learnd upkeep on` to agree to that.",
        )
    runner = Runner(client, Options(agent, begun.seconds / 60, consent.model), recheck.TOOLS)
    return Job(runner, _steps(client), observer).run()


def _steps(client: Client) -> Iterator[_UpkeepStep]:
    """Each is planned only as it starts: meanwhile the user edits, and teammates recheck."""
    tried: set[str] = set()
    while ids := [id_ for id_ in client.upkeep_due().ids if id_ not in tried]:
        batches = client.plan_recheck(ids=ids, batches=1).batches
        if not batches:
            return
        tried.update(finding.id for finding in batches[0].findings)
        yield _UpkeepStep(client, batches[0])
