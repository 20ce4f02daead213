"""Leads a hook's event to the checkouts that it concerns, and to the files that it names in each.

It registers nothing in a workspace without findings, and leaves out checkouts with hooks off.
"""

import contextlib
import glob
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from learnd_daemon.conversations import commands
from learnd_daemon.conversations.request import Request
from learnd_daemon.evidence import disk, roots
from learnd_daemon.model import limits, paths
from learnd_daemon.model.errors import Refusal
from learnd_daemon.model.lines import Span
from learnd_daemon.workspaces.checkout import Checkout
from learnd_daemon.workspaces.registry import Registry

_MOST_NAMES = 400
_MOST_FILES = 200
_MOST_CHECKOUTS = 8
# A pattern such as /*/*/*/*.conf would have the serving loop walk the whole disk.
_MOST_PATTERN_LEVELS = 2
# Clients attach the file without a tool call.
_MENTION = re.compile(r"(?<!\S)@([\w./~-]*\w)")


class Touch(NamedTuple):
    """What one event did with one file."""

    path: str
    edited: bool
    lines: Sequence[Span] = ()
    """Those that were shown or written: `ALL` for the whole file, and none after a glance."""


class CheckoutEvent(NamedTuple):
    """One event, as it concerns one checkout."""

    root: str
    checkout: Checkout | None
    """None while its workspace has no findings."""
    is_here: bool
    """Whether the conversation's own folder is in it."""
    touches: list[Touch]
    """One for each file that the event names. `reads` adds what it showed of each."""


async def locate(registry: Registry, request: Request, known: Iterable[str]) -> list[CheckoutEvent]:
    """`known` are the roots of the checkouts that the conversation has dealt with."""
    names = list(dict.fromkeys(_names(request)))[:_MOST_NAMES]
    by_root: dict[str, list[str]] = {}
    with contextlib.suppress(Refusal):
        by_root = await disk.run(request.cwd, _by_root, request, names, also=[request.cwd, *names])
    files = [path for each in by_root.values() for path in each]
    found: dict[str, CheckoutEvent] = {}
    # An agent may work in a nested worktree, or from a folder above several repositories.
    for folder in list(dict.fromkeys([request.cwd, *filter(None, by_root), *known])):
        if len(found) < _MOST_CHECKOUTS and folder not in found:
            with contextlib.suppress(Refusal):
                site = await registry.site(folder)
                if site and site.mode == "on" and (root := site.place.root) not in found:
                    checkout = (await registry.call(folder)).checkout if site.has_findings else None
                    touches = [Touch(path, request.event == "edit") for path in _under(root, files)]
                    found[root] = CheckoutEvent(root, checkout, folder == request.cwd, touches)
    return list(found.values())


def _names(request: Request) -> list[str]:
    match request.event:
        case "read" | "edit":
            return [*request.paths, *commands.patched(request.text)]
        case "shell":
            command, folders = request.text, commands.folders(request.text)
            found = [*commands.patched(command), *commands.found_in(request.output)]
            names = [*request.paths, *found, *commands.named_in(command)]
            return [os.path.join(folder, name) for name in names for folder in folders]
        case "prompt":
            return _MENTION.findall(request.text[: limits.INTENT_CHARS])
    return []


def _by_root(request: Request, names: list[str]) -> dict[str, list[str]]:
    """The files' absolute paths, by the root of the repository around each."""
    found: dict[str, list[str]] = {}
    every = (path for name in names for path in _spellings(request, name))
    for path in dict.fromkeys(islice(every, _MOST_FILES)):
        found.setdefault(roots.root_of(os.path.dirname(path)), []).append(path)
    return found


def _spellings(request: Request, name: str) -> Iterator[str]:
    """Its absolute paths, with links followed and, since a link can be cited too, without."""
    if len(name) > limits.PATH_CHARS or "\0" in name + request.cwd:
        return
    path = os.path.join(request.cwd, commands.expand_home(name.removeprefix("file://")))
    levels = sum("*" in part for part in path.split("/"))
    is_pattern = 0 < levels <= _MOST_PATTERN_LEVELS and not os.path.lexists(path)
    for each in glob.iglob("*".join(map(glob.escape, path.split("*")))) if is_pattern else [path]:
        # An edit may have deleted its file.
        if request.event == "edit" or os.path.isfile(each):
            folder, base = os.path.split(each)
            spelled = each, os.path.join(os.path.realpath(folder), base), os.path.realpath(each)
            yield from dict.fromkeys(map(os.path.normpath, spelled))


def _under(root: str, files: list[str]) -> list[str]:
    inside = (path[len(root) + 1 :] for path in files if path.startswith(root + "/"))
    return [path for path in inside if not paths.forbidden(path)]
