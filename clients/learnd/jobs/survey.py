"""Has an agent read one piece of a survey's plan, and record findings."""

import contextlib
import math
import secrets
import time
from functools import partial
from pathlib import Path

from learnd.jobs.agents import RECORD
from learnd.jobs.events import Activity
from learnd.jobs.job import Result, Step, Taken
from learnd.jobs.runner import End, Runner
from learnd.mcp import prompts
from learnd_proto.v1 import survey_pb2

# Clients cut very long lines short.
_SHARE_SHOWN = 0.9
# What clients and tools put before a line of a file.
_NUMBERING = "0123456789:→| \t"
# Gemini CLI cuts any tool's output here.
_READ_CHARACTERS = 40_000


def steps(plan: survey_pb2.SurveyPlan) -> list[Step]:
    survey = secrets.token_hex(8)
    return [Step(piece.name, partial(_take, piece, survey)) for piece in plan.pieces]


def _take(piece: survey_pb2.Piece, survey: str, runner: Runner) -> Taken:
    client, root = runner.client, runner.client.cwd
    known = client.known_topics(piece.parts).topics
    began = time.time()
    ending, activity = runner.converse(prompts.survey_task(root, piece, known))
    ids = activity.recorded_ids
    findings = (client.inspect(id_).findings[0] for id_ in ids)
    new = [finding for finding in findings if finding.state not in ("replaced", "retracted")]
    # A piece whose every record was refused deserves a second try.
    was_refused = not new and any(tool.endswith(RECORD) for tool in activity.calls)
    if ending.end is End.DONE and not was_refused:
        # No finding could be recorded on a file that was saved meanwhile.
        read = [part for part in piece.parts if _saved_at(root, part.path) < began]
        if shown := _lines_shown(root, activity):
            read = [part for part in read if _is_among(root, part, shown)]
        # From a client that reports no reads, a finding on a part is the only sign of one.
        client.mark_surveyed(read, once_recorded=not shown, survey=survey, finding_ids=ids)
    results = [Result("recorded", finding.id, finding.topic) for finding in new]
    return Taken(ending, activity, results, fruitful=bool(new))


def _is_among(root: str, part: survey_pb2.Part, shown: set[str]) -> bool:
    lines = set(_bare_lines(_text(root, part.path, *part.lines)))
    return len(lines & shown) >= _SHARE_SHOWN * len(lines)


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
