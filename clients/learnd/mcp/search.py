"""The tool that a job's agent searches with, where its own cannot be kept from credential files."""

import asyncio
import os
import subprocess
from itertools import islice

from learnd import AsyncClient, Refusal
from learnd.jobs.agents import SEARCH
from learnd.jobs.credentials import SECRET_FILES
from learnd.mcp.arguments import Arguments
from learnd.mcp.tool import STRING, Tool, described

_LINES = 100
_LINE_CHARACTERS = 300
# With --no-index it also works where there is no repository. It follows no link.
_GREP = ("git", "grep", "--no-index", "--exclude-standard", "--no-color", "-I", "-n", "-E")


def tool(root: str) -> Tool:
    """It searches only `root`, whatever `cwd` the agent gives."""

    async def call(_: AsyncClient, arguments: Arguments) -> str:
        pattern, path = arguments.required("pattern"), arguments.text("path")
        return await asyncio.to_thread(_matches, root, pattern, path)

    return Tool(
        SEARCH,
        "Find lines in the code.",
        {
            "pattern": described(STRING, "As for grep -E"),
            "path": described(STRING, "A folder, file or glob; by default all"),
        },
        ("pattern",),
        {"readOnlyHint": True, "openWorldHint": False},
        call,
    )


def _matches(root: str, pattern: str, path: str) -> str:
    path = os.path.relpath(os.path.join(root, path), root)
    if path.split("/")[0] == "..":
        raise Refusal("source_forbidden", "That is outside the checkout. Give a path in it.")
    secrets = (f":(exclude,glob,icase)**/{name}" for name in SECRET_FILES)
    command = [*_GREP, "-e", pattern, "--", f"./{path}", *secrets]
    with subprocess.Popen(
        command,
        cwd=root,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    ) as grep:
        lines = [line.rstrip()[:_LINE_CHARACTERS] for line in islice(grep.stdout or (), _LINES + 1)]
    if len(lines) > _LINES:
        lines[-1] = "There are more. Narrow the pattern or the path."
    elif grep.returncode not in (0, 1):
        raise Refusal("invalid_argument", f"{' '.join(lines)}. Mend the pattern or the path.")
    return "\n".join(lines) or "No line matches."
