"""What can be done next about a finding, as data, and as the tool call that an agent would make."""

from collections.abc import Sequence
from typing import Literal

import msgspec

from learnd_daemon.model.lines import Span


class ShownSource(msgspec.Struct, frozen=True, gc=False, omit_defaults=True):
    """A source as a caller is told it or sends it back: see `Source` in learnd.proto."""

    path: str
    symbol: str = ""
    lines: Span | None = None
    search: str = ""
    digest: str = ""
    moved_to: str = ""
    renamed_to: str = ""
    note: str = ""


class Step(msgspec.Struct):
    """One action on a finding. The command line and the page word it in their own ways."""

    action: Literal["inspect", "recheck", "confirm", "resolve", "correct", "retire"]
    id: str
    other_id: str = ""
    sources: Sequence[ShownSource] = ()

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
            arguments["sources"] = self.sources
        return f"pathrule_review_learning {msgspec.json.encode(arguments).decode()}"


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
