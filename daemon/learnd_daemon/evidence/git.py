"""Runs git, without blocking the serving loop, under a deadline.

Callers use only plumbing that cannot write: plain `git diff` or `git status` rewrites the index.
"""

import os
from collections.abc import Sequence

from learnd_daemon.evidence import programs
from learnd_daemon.model import limits
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.text import quoted

DEADLINE = 10.0
_SETTINGS = (
    # A repository must not make git start a monitor or fetch a missing object.
    "core.fsmonitor=false",
    "protocol.allow=never",
    # These are all that the commands in use take from the user's settings to shape their output.
    "color.ui=never",
    "color.grep=never",
    "submodule.recurse=false",
    "grep.fullName=false",
    "diff.renameLimit=1000",
    "log.follow=false",
    "log.showSignature=false",
)
_OPTIONS = (*(word for each in _SETTINGS for word in ("-c", each)), "--no-optional-locks")


async def git(folder: str, *args: str, stdin: bytes = b"") -> bytes | None:
    """The command's output, or None if git says no. Refuses if git cannot run or hangs."""
    code, output, _ = await run(folder, *args, stdin=stdin)
    return output if code == 0 else None


async def line(folder: str, *args: str) -> str:
    """The first line of the command's output, or ""."""
    return os.fsdecode(await git(folder, *args) or b"").partition("\n")[0]


async def records(folder: str, *args: str) -> list[str]:
    """The output of a command that was given `-z`."""
    return os.fsdecode(await git(folder, *args) or b"").split("\0")[:-1]


async def run(folder: str, *args: str, stdin: bytes = b"") -> tuple[int, bytes, bytes]:
    """The exit code, output and error output."""
    # The daemon may have been started from a git hook, whose GIT_DIR means another repository.
    env = {k: v for k, v in os.environ.items() if k[:4] != "GIT_" or k.startswith("GIT_CONFIG_")}
    env |= {"GIT_NO_LAZY_FETCH": "1", "LC_ALL": "C"}
    try:
        return await programs.run(["git", "-C", folder, *_OPTIONS, *args], env, DEADLINE, stdin)
    except TimeoutError:
        why = f"git {args[0]} gave no answer in {DEADLINE:.0f} s in {quoted(folder)}. Try again."
    except OSError as error:
        why = f"git cannot be run ({error.strerror}). Put it on PATH and run `learnd daemon stop`."
    raise Refusal(Code.UNAVAILABLE, why)


async def blobs(folder: str, ids: Sequence[str]) -> dict[str, bytes]:
    """The contents of those blobs that the repository has, unless past the limit for a file."""
    asked = "".join(f"{id_}\n" for id_ in ids).encode()
    listing = await git(folder, "cat-file", "--batch-check", stdin=asked) or b""
    sizes = {
        fields[0]: int(fields[2])
        for fields in map(bytes.split, listing.splitlines())
        if fields[1] == b"blob" and int(fields[2]) <= limits.FILE_BYTES
    }
    asked = b"".join(id_ + b"\n" for id_ in sizes)
    if not (output := asked and await git(folder, "cat-file", "--batch", stdin=asked)):
        return {}
    found, start = {}, 0
    for id_, size in sizes.items():
        start = output.index(b"\n", start) + 1
        found[id_.decode()] = output[start : start + size]
        start += size + 1
    return found


async def object_ids(folder: str, names: Sequence[str], kind: str) -> list[str]:
    """The id of what each name, such as COMMIT:PATH, stands for, or "" unless it is of `kind`."""
    if not names:
        return []
    asked = os.fsencode("".join(f"{name}\n" for name in names))
    listing = await git(
        folder, "cat-file", "--batch-check=%(objecttype) %(objectname)", stdin=asked
    )
    rows = [row.partition(" ") for row in os.fsdecode(listing or b"").split("\n")[:-1]]
    if len(rows) != len(names):
        return [""] * len(names)
    return [id_ if found == kind else "" for found, _, id_ in rows]
