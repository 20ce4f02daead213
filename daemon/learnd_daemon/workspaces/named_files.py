"""Reads the files that a request names, as paths from the checkout's root."""

import contextlib
import os
import re
from collections.abc import Sequence

from learnd_daemon.model import limits
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.workspaces.checkout import Call

_PATH_IN_PROSE = re.compile(r"(?<![\w./-])[\w./-]+/([\w-]+)\.\w+")


def files_named(call: Call, typed: Sequence[str]) -> list[str]:
    """The files that `typed` names, with a folder standing for the cited paths under it."""
    limits.at_most(len(typed), limits.QUERY_PATHS, "paths")
    cited, root = call.checkout.ledger.by_path, call.place.root
    found = list(dict.fromkeys(_from_root(call, text) for text in typed))
    # A folder that was deleted still has its findings.
    folders = [p for p in found if not (_is_cited_file(call, p) or os.path.isfile(f"{root}/{p}"))]
    if prefixes := tuple(f"{folder}/" if folder else "" for folder in folders):
        found += sorted(path for path in cited if path.startswith(prefixes))
    return found


def split_paths(call: Call, intent: str) -> tuple[str, list[str]]:
    """The intent with each path in it cut to the file's name, and those paths.

    A folder's name is left out because it would match every finding under it.
    """
    found: list[str] = []

    def take(path: re.Match[str]) -> str:
        with contextlib.suppress(Refusal):
            found.append(call.place.path(path[0]))
        return path[1]

    return (_PATH_IN_PROSE.sub(take, intent, count=16) if "/" in intent else intent), found


def _from_root(call: Call, text: str) -> str:
    place = call.place
    if not place.folder and _is_cited_file(call, text):
        return text
    try:
        return place.path(place.narrowed(text)[0])
    except Refusal as refusal:
        if refusal.code is not Code.SOURCE_FORBIDDEN:
            raise
        return text  # Outside the checkout, so nothing rests on it.


def _is_cited_file(call: Call, path: str) -> bool:
    """Known without asking the disk. What a search cites may be a folder."""
    citing = call.checkout.ledger.by_path.get(path)
    return bool(citing and any(s.path == path and not s.search for s in citing[0].sources))
