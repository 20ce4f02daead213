"""Answers `Context`. Once its checkout is open, it touches no database and starts no process."""

from bisect import bisect_left
from collections.abc import Sequence

from learnd_daemon.model import limits
from learnd_daemon.service import views
from learnd_daemon.service.checkout import Call
from learnd_daemon.service.daemon import Daemon
from learnd_daemon.service.selection import select
from learnd_proto.v1 import learnd_pb2 as pb

# An intent is answered by a few findings, however short they are: five in the default budget.
_CHARS_PER_FINDING = 1_200
_FEWEST = 5


async def context(daemon: Daemon, request: pb.ContextRequest) -> pb.ContextReply:
    budget = limits.budget(request.max_tokens)
    call = await daemon.registry.call(request.cwd)
    intent = request.intent[: limits.INTENT_CHARS].strip()
    scope = call.place.scope(request.scope) if request.scope else "/"
    ranking = call.checkout.workspace.ranking
    ranked = ranking.rank(intent, in_hand(call, request.paths), scope)
    if daemon.meanings and intent:
        ranked = ranking.within(await daemon.meanings.rank(ranking, intent, ranked), scope)
    most = max(_FEWEST, budget // _CHARS_PER_FINDING) if intent else budget
    chosen = await select(call.checkout, ranked, budget, most)
    return pb.ContextReply(
        notice=views.NOTICE,
        findings=[item.fields for item in chosen.findings],  # type: ignore[misc]
        held=[item.fields for item in chosen.held],  # type: ignore[misc]
        omitted=chosen.omitted,
        text=chosen.text() if request.with_text else "",
    )


def in_hand(call: Call, typed: Sequence[str]) -> list[str]:
    """The files that `typed` names, with a folder standing for the cited files under it."""
    limits.at_most(len(typed), limits.QUERY_PATHS, "paths")
    cited = call.checkout.ledger.by_path
    found: list[str] = []
    ordered: list[str] = []
    for text in typed:
        plain = text in cited and not call.place.folder
        path = text if plain else call.place.path(call.place.narrowed(text)[0])
        found.append(path)
        if path not in cited and call.place.is_folder(path):
            ordered = ordered or sorted(cited)
            # "0" is the character after "/".
            span = bisect_left(ordered, path + "/"), bisect_left(ordered, path + "0")
            found += ordered[slice(*span)] if path else ordered
    return found
