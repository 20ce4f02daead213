"""Lets a job hear from the MCP server of each conversation, whatever the agent's client prints.

The job names a file in the server's environment. The server creates it when the client asks for
the tools, and adds the id of each finding that is recorded.
"""

import os
from pathlib import Path

from learnd_proto.v1 import learnd_pb2 as pb

VARIABLE = "LEARND_JOB_JOURNAL"


def note_tools_listed() -> None:
    _append("")


def note_reply(reply: object) -> None:
    if isinstance(reply, pb.WriteReply) and reply.kind in ("recorded", "corrected"):
        _append(f"{reply.id}\n")


def recorded_ids(file: Path) -> list[str]:
    return list(dict.fromkeys(file.read_text().split())) if file.exists() else []


def _append(text: str) -> None:
    if path := os.environ.get(VARIABLE):
        with open(path, "a") as file:
            file.write(text)
