"""Has an agent read one piece of a survey's plan, and record findings."""

import contextlib
import math
import time
from pathlib import Path
from typing import NamedTuple

from learnd import Client
from learnd.jobs.events import Activity
from learnd.jobs.job import Result, Taken
from learnd.jobs.runner import Conversation, End, Runner
from learnd.mcp import prompts
from learnd_proto.v1 import survey_pb2

_RECORD = "pathrule_record_learning"
# The second is for settling a conflict with a finding that is there already.
TOOLS = (_RECORD, "pathrule_review_learning")
# Clients cut very long lines short.
_SHARE_SHOWN = 0.9
# What clients and tools put before a line of a file.
_NUMBERING = "0123456789:→| \t"
# Gemini CLI cuts any tool's output here.
_READ_CHARACTERS = 40_000


class SurveyStep(NamedTuple):
    """One piece to be read, in the checkout whose root is `client.cwd`."""

    client: Client
    piece: survey_pb2.Piece
    survey: str
    """The same for every step of one survey."""

    @property
    def name(self) -> str:
        return self.piece.name

    def take(self, runner: Runner) -> Taken:
        client, piece = self.client, self.piece
        known = client.known_topics(piece.parts).topics
        began = time.time()
        conversation = runner.converse(prompts.survey_task(client.cwd, piece, known))
        ids = list(dict.fromkeys(conversation.recorded_ids))
        new = [f for id_ in ids if (f := client.inspect(id_).findings[0]).state != "replaced"]
        if conversation.ending.end is End.DONE and (new or _tried_no_record(conversation)):
            # No finding could be recorded on a file that was saved meanwhile.
            read = [part for part in piece.parts if _saved_at(client.cwd, part.path) < began]
            if shown := _lines_shown(client.cwd, conversation.activity):
                read = [part for part in read if self._is_among(part, shown)]
            # From a client that reports no reads, a finding on a part is the only sign of one.
            client.mark_surveyed(read, once_recorded=not shown, survey=self.survey, finding_ids=ids)
        results = [Result("recorded", finding.id, finding.topic) for finding in new]
        return Taken(conversation, results, fruitful=bool(new))

    def _is_among(self, part: survey_pb2.Part, shown: set[str]) -> bool:
        lines = set(_bare_lines(_text(self.client.cwd, part.path, *part.lines)))
        return len(lines & shown) >= _SHARE_SHOWN * len(lines)


def _tried_no_record(conversation: Conversation) -> bool:
    """A piece whose every record was refused deserves a second try."""
    return not any(tool.endswith(_RECORD) for tool in conversation.activity.calls)


def _saved_at(root: str, path: str) -> float:
    try:
        return Path(root, path).stat().st_ctime
    except OSError:
        return math.inf


def _lines_shown(root: str, activity: Activity) -> set[str]:
    read = [_text(root, *each)[:_READ_CHARACTERS] for each in activity.reads]
    return {line for text in (*activity.outputs, *read) for line in _bare_lines(text)}


def _text(root: str, path: str, first: int = 1, last: int | None = None) -> str:
    with contextlib.suppress(OSError, ValueError):
        if (file := Path(root, path)).is_file():
            lines = file.read_bytes().decode("utf-8-sig", "replace").split("\n")
            return "\n".join(lines[first - 1 : last])
    return ""


def _bare_lines(text: str) -> list[str]:
    return [bare for line in text.splitlines() if (bare := line.lstrip(_NUMBERING).rstrip())]
