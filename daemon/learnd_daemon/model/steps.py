"""What can be done next about a finding, as data, and as the tool call that an agent would make."""

import json
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from learnd_daemon.model.lines import Span


class Vouched(NamedTuple):
    """A source to send, with the digest that proves that it was seen."""

    path: str
    digest: str
    search: str = ""
    symbol: str = ""
    lines: Span | None = None

    def fields(self) -> dict[str, Any]:
        """Those that are set, under the protocol's names."""
        return {name: value for name, value in self._asdict().items() if value}


class Step(NamedTuple):
    """One action on a finding. The command line and the page word it in their own ways."""

    action: Literal["inspect", "recheck", "confirm", "resolve", "correct", "retire"]
    id: str
    other_id: str = ""
    sources: tuple[Vouched, ...] = ()

    def tool_call(self) -> str:
        if self.action == "correct":
            return f"pathrule_record_learning, replaces_id {self.id}"
        arguments: dict[str, object] = {"action": self.action}
        arguments |= {"ids": [self.id]} if self.action in ("recheck", "retire") else {"id": self.id}
        if self.action == "retire":
            arguments["reason"] = "…"
        if self.action == "resolve":
            arguments |= {"other_id": self.other_id, "verdict": "agree|distinct|contradict"}
        if self.action == "confirm":
            arguments["sources"] = [source.fields() for source in self.sources]
        shown = json.dumps(arguments, ensure_ascii=False, separators=(",", ":"))
        return f"pathrule_review_learning {shown}"


_CONDITIONS = {
    "confirm": "If it is still true",
    "recheck": "To see all of the change, and confirm it",
    "correct": "To correct it",
    "retire": "If its subject is gone",
}


def for_agent(steps: Sequence[Step]) -> str:
    """One step is its bare call. Among several, each says when to take it."""
    if len(steps) == 1 and steps[0].action not in _CONDITIONS:
        return steps[0].tool_call()
    return " ".join(f"{_CONDITIONS[step.action]}: {step.tool_call()}" for step in steps)
