"""Answers the calls about past reviews, and checks the citations of a new finding.

Whatever a call reads of cited comments is reported to the workspace, even if the call then fails.
"""

import contextlib
from collections.abc import AsyncIterator, Mapping, Sequence

import msgspec

from learnd_daemon.api import calls
from learnd_daemon.api.daemon import Daemon
from learnd_daemon.evidence import disk
from learnd_daemon.evidence.locate import Place
from learnd_daemon.model.citations import Citation, as_typed
from learnd_daemon.model.errors import Refusal
from learnd_daemon.reviews import citing, history
from learnd_daemon.reviews.citing import Reader
from learnd_daemon.reviews.gh import Gh, Pauses
from learnd_daemon.reviews.page import render
from learnd_daemon.reviews.project import find_project
from learnd_daemon.rpc import Service
from learnd_daemon.workspaces.checkout import Call, Checkout
from learnd_proto.v1 import learnd_pb2 as pb
from learnd_proto.v1 import reviews_pb2

_DIAGNOSIS_SECONDS = 10
_pauses: Pauses = {}


def services(daemon: Daemon) -> list[Service]:
    descriptor = reviews_pb2.DESCRIPTOR.services_by_name["Reviews"]
    return [Service(descriptor, {"ReviewHistory": review_history, "DiagnoseReviews": diagnose})]


async def review_history(
    daemon: Daemon, request: reviews_pb2.ReviewHistoryRequest
) -> reviews_pb2.ReviewHistoryReply:
    call = await calls.locate(daemon, request, request.paths)
    paths = await disk.run(call.place.root, _paths, call.place, request.paths, also=request.paths)
    question = history.Question(
        query=request.query,
        paths=paths,
        pulls=tuple(request.pulls),
        cited=request.cited,
        cursor=request.cursor.strip(),
        max_tokens=request.max_tokens or history.DEFAULT_TOKENS,
    )
    async with _reading(call, request.gh_environment) as reader:
        page = await history.Search(reader, question).run()
    page.held = await _held(call.checkout, {c for c, lapse in reader.seen.items() if lapse})
    text = render(page) if request.with_text else ""
    return reviews_pb2.ReviewHistoryReply(**msgspec.to_builtins(page), text=text)


def _paths(place: Place, typed: Sequence[str]) -> tuple[str, ...]:
    return tuple(place.path(place.narrowed(path)[0]) for path in typed)


async def diagnose(daemon: Daemon, request: reviews_pb2.DiagnoseReviewsRequest) -> pb.Check:
    try:
        gh = Gh(request.gh_environment, _pauses, _DIAGNOSIS_SECONDS)
        project = await find_project(gh, request.cwd)
        detail = f"gh can read {' and '.join(map(str, project.repositories))}."
    except Refusal as refusal:
        detail = f"Optional, and not available here. {refusal.message}"
    return pb.Check(name="reviews", detail=detail)


async def checked_citations(
    call: Call, request: pb.RecordRequest, statement: str
) -> tuple[Citation, ...]:
    citations = [as_typed(c.repository, c.pull, c.comment, c.digest) for c in request.citations]
    if not citations:
        return ()
    async with _reading(call, request.gh_environment) as reader:
        return await citing.check(reader, citations, [request.topic, statement])


@contextlib.asynccontextmanager
async def _reading(call: Call, environment: Mapping[str, str]) -> AsyncIterator[Reader]:
    findings = (finding for finding in call.checkout.ledger.by_id.values() if finding.live)
    cited = {c for finding in findings for event in finding.evidence for c in event.citations}
    names = {citation.repository for citation in cited}
    reader = Reader(await find_project(Gh(environment, _pauses), call.place.root, names), cited)
    try:
        yield reader
    finally:
        await call.checkout.workspace.note_lapses(reader.seen)


async def _held(checkout: Checkout, lapsed: set[Citation]) -> int:
    """How many findings are held for these citations. One confirmed since no longer cites them."""
    count = 0
    for finding in list(checkout.ledger.by_id.values()) if lapsed else ():
        if any(lapsed.intersection(event.citations) for event in finding.evidence):
            held = (await checkout.state(finding)).held
            count += held and not lapsed.isdisjoint(checkout.judge.evidence(finding).citations)
    return count
