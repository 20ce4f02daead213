"""Has an agent judge one batch of a recheck's plan."""

from typing import NamedTuple

from learnd import Client
from learnd.jobs.job import Result, Taken
from learnd.jobs.runner import Runner
from learnd.mcp import prompts
from learnd_proto.v1 import recheck_pb2

_REVIEW = "pathrule_review_learning"
TOOLS = (_REVIEW, "pathrule_record_learning")
OUTCOMES = ("confirmed", "corrected", "retired", "left")


class RecheckStep(NamedTuple):
    """Some held findings, with their files' changes small enough for one conversation."""

    client: Client
    batch: recheck_pb2.RecheckBatch

    @property
    def name(self) -> str:
        paths = self.batch.paths
        more = f" and {len(paths) - 2} more" if len(paths) > 2 else ""
        return ", ".join(paths[:2]) + more or "conflicts"

    def take(self, runner: Runner) -> Taken:
        findings = self.batch.findings
        conversation = runner.converse(prompts.recheck_task(ids=[f.id for f in findings]))
        results = [Result(self._outcome(f.id), f.id, f.topic) for f in findings]
        # An agent that looked, and was unsure of them all, has done its job.
        looked = any(tool.endswith(_REVIEW) for tool in conversation.activity.calls)
        return Taken(conversation, results, looked or any(r.outcome != "left" for r in results))

    def _outcome(self, id_: str) -> str:
        judged = now = self.client.inspect(id_).findings[0]
        if judged.state == "replaced" and judged.successor_id:
            now = self.client.inspect(judged.successor_id).findings[0]
        if now.state not in ("current", "replaced"):
            return "retired" if now.state == "retired" else "left"
        # A finding that followed its code to another place has a new id, and the same words.
        return "confirmed" if now.statement == judged.statement else "corrected"
