"""Leads a hook's event to the checkouts that it concerns, and to the files that it touched in each.

It registers nothing in a workspace without findings, and leaves out checkouts with hooks off.
"""

import contextlib
import glob
import os
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from learnd_daemon.conversations import touched
from learnd_daemon.conversations.request import Request
from learnd_daemon.conversations.touched import Touch
from learnd_daemon.evidence import disk, roots
from learnd_daemon.model import limits, paths
from learnd_daemon.model.errors import Refusal
from learnd_daemon.workspaces.checkout import Checkout
from learnd_daemon.workspaces.registry import Registry

_MOST_TOUCHES = 200
_MOST_CHECKOUTS = 8
# Clients attach the file without a tool call.
_MENTION = re.compile(r"(?<!\S)@([\w./~-]*\w)")
_BRACES = re.compile(r"([^{}]*)\{([^{}]*,[^{}]*)\}([^{}]*)")


class Visit(NamedTuple):
    """One event, as it concerns one checkout."""

    root: str
    checkout: Checkout | None
    """None while its workspace has no findings."""
    is_here: bool
    """Whether the conversation's own folder is in it."""
    touches: list[Touch]
    """With paths from the root."""


async def visits(registry: Registry, request: Request, known: Iterable[str]) -> list[Visit]:
    """`known` are the roots of the checkouts that the conversation has dealt with."""
    typed = list(dict.fromkeys(_touches(request)))[:_MOST_TOUCHES]
    by_top: dict[str, list[Touch]] = {}
    with contextlib.suppress(Refusal):
        named = [os.path.join(touch.folder, touch.path) for touch in typed]
        by_top = await disk.run(
            request.cwd, _by_top, request.cwd, typed, also=[request.cwd, *named]
        )
    everything = [touch for touches in by_top.values() for touch in touches]
    found: dict[str, Visit] = {}
    # An agent may work in a nested worktree, or from a folder above several repositories.
    for folder in list(dict.fromkeys([request.cwd, *filter(None, by_top), *known])):
        if len(found) < _MOST_CHECKOUTS and folder not in found:
            with contextlib.suppress(Refusal):
                site = await registry.site(folder)
                if site and site.mode == "on" and (root := site.place.root) not in found:
                    checkout = (await registry.call(folder)).checkout if site.has_findings else None
                    here = folder == request.cwd
                    found[root] = Visit(root, checkout, here, _under(root, everything))
    return list(found.values())


def _touches(request: Request) -> list[Touch]:
    match request.event:
        case "read":
            lines = (request.lines,) if request.lines else None
            return [Touch(path, False, lines=lines) for path in request.paths]
        case "edit":
            return [Touch(path, True) for path in request.paths] + touched.by_patch(request.text)
        case "shell":
            touches = touched.by_command(request.text)
            was_cut = request.lines is not None
            return [t._replace(lines=()) if was_cut and not t.edited else t for t in touches]
        case "prompt":
            mentions = _MENTION.findall(request.text[: limits.INTENT_CHARS])
            # Not every client attaches the file, or all of it.
            return [Touch(path, False, unseen=True) for path in mentions]
    return []


def _by_top(cwd: str, typed: list[Touch]) -> dict[str, list[Touch]]:
    """The touches with real, absolute paths, by the top folder of the repository around each."""
    found: dict[str, list[Touch]] = {}
    every = (
        touch._replace(path=path) for touch in _unbraced(typed) for path in _spellings(cwd, touch)
    )
    for touch in islice(every, _MOST_TOUCHES):
        found.setdefault(roots.root_of(os.path.dirname(touch.path)), []).append(touch)
    return found


def _unbraced(typed: list[Touch]) -> Iterator[Touch]:
    """`src/{a,b}.py` stands for both, beside a file of that very name."""
    for touch in typed:
        yield touch
        if braces := _BRACES.fullmatch(touch.path):
            head, choices, tail = braces.groups()
            yield from (touch._replace(path=head + each + tail) for each in choices.split(","))


def _spellings(cwd: str, touch: Touch) -> Iterator[str]:
    """Its absolute paths, with links followed and, since a link can be cited too, without."""
    if len(touch.path) > limits.PATH_CHARS or "\0" in touch.path + touch.folder + cwd:
        return
    name = touched.expand_home(touch.path.removeprefix("file://"))
    path = os.path.join(cwd, touch.folder, name)
    # Claude Code reports the folder in which the command ended, so its `cd` is already counted.
    if touch.folder and not os.path.lexists(path):
        plain = os.path.join(cwd, name)
        if os.path.lexists(plain) or not os.path.isdir(os.path.dirname(path)):
            path = plain
    stars = "*".join(map(glob.escape, path.split("*")))
    for each in glob.iglob(stars) if "*" in path and not os.path.lexists(path) else [path]:
        folder, name = os.path.split(each)
        spelled = each, os.path.join(os.path.realpath(folder), name), os.path.realpath(each)
        yield from dict.fromkeys(map(os.path.normpath, spelled))


def _under(root: str, touches: list[Touch]) -> list[Touch]:
    inside = (t for t in touches if t.path.startswith(root + "/"))
    relative = (t._replace(path=t.path[len(root) + 1 :], folder="") for t in inside)
    return [touch for touch in relative if not paths.forbidden(touch.path)]
