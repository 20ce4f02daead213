"""Answers `Status` and `WatchStates`: how the whole layer stands, now and as it changes."""

import asyncio
import heapq
from collections import Counter
from collections.abc import AsyncIterator
from itertools import islice

from learnd_daemon.api import sync_view, views
from learnd_daemon.api.daemon import Daemon
from learnd_daemon.model import paths, reasons
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.states import HELD, SHOWN, State
from learnd_daemon.model.text import NOTICE
from learnd_daemon.survey import busy
from learnd_daemon.upkeep import due
from learnd_daemon.workspaces.checkout import Checkout
from learnd_proto.v1 import learnd_pb2 as pb

_LISTED = 10
_FOLDERS = 8
_CHANGES_PER_MESSAGE = 500


async def status(daemon: Daemon, request: pb.StatusRequest) -> pb.StatusReply:
    try:
        checkout = (await daemon.registry.call(request.cwd)).checkout
        return await _status(daemon, checkout, request.all)
    except Refusal as refusal:
        if refusal.code != Code.UNAVAILABLE:
            raise
        return pb.StatusReply(notice=NOTICE, problems=[refusal.message])


async def _status(daemon: Daemon, checkout: Checkout, everything: bool) -> pb.StatusReply:
    sync = await sync_view.of_checkout(checkout)
    join_hint = await daemon.registry.join_hint(checkout)
    await checkout.sweep()
    uncovered = await busy.uncovered(checkout)
    ours = await due.held_here(checkout)
    upkeep = await daemon.upkeep.summary(checkout, ours)
    given, reused, characters = checkout.workspace.usage.totals()
    problems = [daemon.database.problem, watcher_problem(checkout), *checkout.stalls()]
    reply = pb.StatusReply(
        notice=NOTICE,
        checkout=views.checkout(checkout.entry, is_open=True),
        counts={state.word: len(checkout.index.slots_in([state])) for state in SHOWN},
        elsewhere=len(checkout.index.slots_in(HELD)) - len(ours),
        upkeep=pb.UpkeepSummary(**upkeep._asdict()),
        watcher=pb.Watcher(
            mode="polling" if checkout.worker.polling else "watching",
            files=len(checkout.ledger.by_path),
            watches=len(checkout.worker.watches),
            rehashes=checkout.tracker.rehashes,
            reconciles=checkout.worker.reconciles,
            busy=checkout.worker.busy,
        ),
        sync=sync,
        deliveries=pb.Deliveries(count=given, findings=reused, characters=characters),
        problems=filter(None, problems),
        uncovered=uncovered,
        notes=filter(None, [join_hint]),
    )
    if meanings := daemon.meanings:
        reply.semantic = meanings.state(checkout.workspace.ranking)
        reply.problems.extend(filter(None, [meanings.problem]))
    reply.healthy = not reply.problems
    _add_held(checkout, reply, ours, everything)
    return reply


def watcher_problem(checkout: Checkout) -> str:
    problem = checkout.worker.problem
    return problem and (
        f"Files are polled, not watched: {problem}. Answers are still right. "
        "Raise the fs.inotify limits with sysctl."
    )


def _add_held(
    checkout: Checkout, reply: pb.StatusReply, ours: list[Finding], everything: bool
) -> None:
    held = {finding: checkout.index.state(finding) for finding in ours}
    count = len(held) if everything else _LISTED
    corrected = checkout.ledger.relations.successors

    def urgency(finding: Finding) -> tuple[bool, int]:
        return finding not in corrected, views.held_since(checkout, finding, held[finding])

    for finding in heapq.nlargest(count, held, urgency):
        reply.held.append(views.for_review(checkout, finding, held.pop(finding)))
        reply.held[-1].ClearField("statement")
    by_folder = Counter(paths.folder(reasons.held_paths(checkout.judge, f)[0]) for f in held)
    largest = {f"/{folder}": count for folder, count in by_folder.most_common(_FOLDERS)}
    if rest := len(held) - sum(largest.values()):
        largest["other folders"] = rest
    reply.more_held.update(largest)


async def watch_states(
    daemon: Daemon, request: pb.WatchStatesRequest
) -> AsyncIterator[pb.StateChanges]:
    checkout = (await daemon.registry.call(request.cwd)).checkout
    # One entry a finding, so a reader that stalls costs no more than the index does.
    pending: dict[Finding, pb.StateChange] = {}
    ready = asyncio.Event()

    def listen(finding: Finding, previous: State | None, state: State) -> None:
        unsent = pending.get(finding)
        pending[finding] = pb.StateChange(
            id=finding.id,
            state=state.word,
            previous=unsent.previous if unsent else previous.word if previous else "",
            reason=reasons.short(checkout.judge, finding, state),
        )
        ready.set()

    await checkout.sweep()
    checkout.index.listeners.append(listen)
    closed = asyncio.create_task(checkout.closed.wait())
    closed.add_done_callback(lambda _: ready.set())
    try:
        yield pb.StateChanges()
        while pending or not closed.done():
            if batch := list(islice(pending, _CHANGES_PER_MESSAGE)):
                yield pb.StateChanges(changes=map(pending.pop, batch))
            else:
                await ready.wait()
                ready.clear()
    finally:
        closed.cancel()
        checkout.index.listeners.remove(listen)
