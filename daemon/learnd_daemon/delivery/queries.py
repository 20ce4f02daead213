"""Answers a request for context: reads the query, ranks and chooses."""

import asyncio
import contextlib
from collections.abc import Container, Sequence
from typing import NamedTuple

from learnd_daemon.changes.branches import elsewhere
from learnd_daemon.delivery import choosing
from learnd_daemon.delivery.choosing import Tiers
from learnd_daemon.delivery.frame import Selection
from learnd_daemon.evidence import disk
from learnd_daemon.index.ranked import Ranked
from learnd_daemon.model import limits
from learnd_daemon.model.errors import Refusal
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.states import State
from learnd_daemon.semantic.meanings import Meanings
from learnd_daemon.workspaces.checkout import Call, Checkout
from learnd_daemon.workspaces.named_files import files_named, split_paths

# A budget above the usual one buys more places in each tier.
_CHARS_PER_FULL_PLACE = 2_000
_SECONDS_FOR_GIT = 2.0
_MOST_IDS = 100


class Query(NamedTuple):
    """What is asked for. With no intent and no files, it is an overview of the scope."""

    intent: str
    files: list[str]
    scope: str
    budget: int


async def read(call: Call, intent: str, paths: Sequence[str], scope: str, max_tokens: int) -> Query:
    """The query that these arguments mean, as they were typed in the caller's folder."""
    budget = limits.budget(max_tokens)

    def look_up() -> Query:
        words, mentioned = split_paths(call, intent[: limits.INTENT_CHARS].strip())
        folder = call.place.scope(scope) if scope else "/"
        return Query(words, files_named(call, paths) + mentioned, folder, budget)

    return await disk.run(call.place.root, look_up, also=[*paths, scope])


async def rank(meanings: Meanings | None, checkout: Checkout, query: Query) -> Ranked:
    ranking = checkout.workspace.ranking
    ranked = ranking.rank(query.intent, query.files, query.scope)
    if meanings and query.intent:
        by_meaning = await meanings.rank(ranking, query.intent, ranked)
        return ranking.within(by_meaning, query.scope)
    return ranked


async def best_of(
    checkout: Checkout, ranked: Ranked, budget: int, given: Container[str]
) -> Selection:
    """Those whose ids are in `given` keep their place, but are only named."""
    full = max(choosing.USUAL.full, budget // _CHARS_PER_FULL_PLACE)
    chosen = await choosing.choose(checkout, ranked, budget, given, Tiers(full, topics=2 * full))
    by_id = checkout.ledger.by_id
    if stale := [by_id[entry.id] for entry in chosen.held if entry.reason == State.STALE.word]:
        # Nobody here should confirm another branch's, so none is named unless git can tell.
        foreign: Container[Finding] = stale
        with contextlib.suppress(TimeoutError, Refusal):
            async with asyncio.timeout(_SECONDS_FOR_GIT):
                foreign = await elsewhere.among(checkout, stale, in_a_hurry=True)
        chosen.held = [entry for entry in chosen.held if by_id[entry.id] not in foreign]
    return chosen


async def by_ids(checkout: Checkout, ids: Sequence[str], max_tokens: int) -> Selection:
    """These findings in full, or why not. An id may be a prefix. Refuses if none is known."""
    budget = limits.budget(max_tokens or limits.MAX_TOKENS)
    wanted, refusals = find(checkout, ids)
    if not wanted:
        raise refusals[0]
    chosen = await checkout.gated(lambda gate: choosing.exactly(checkout, gate, wanted, budget))
    for refusal in refusals:
        chosen.add(refusal.message)
    return chosen


def find(checkout: Checkout, ids: Sequence[str]) -> tuple[list[Finding], list[Refusal]]:
    """The findings with these ids, and why each other id names none."""
    limits.at_most(len(ids), _MOST_IDS, "ids")
    found, refusals = [], []
    for id_ in ids:
        try:
            found.append(checkout.ledger.find(id_.strip().strip("[]")))  # As the frame shows it.
        except Refusal as refusal:
            refusals.append(refusal)
    return found, refusals
