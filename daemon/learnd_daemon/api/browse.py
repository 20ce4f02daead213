"""Answers the calls for looking through a workspace."""

from collections.abc import Sequence

import msgspec

from learnd_daemon.api import calls, review
from learnd_daemon.api.daemon import Daemon
from learnd_daemon.browse import coverage, picture, search
from learnd_daemon.browse.picture import ELSEWHERE, HELD_HERE, STANDINGS, Picture
from learnd_daemon.evidence import disk
from learnd_daemon.model import events
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.states import State
from learnd_daemon.model.text import clean, quoted
from learnd_daemon.rpc import Service
from learnd_daemon.workspaces.checkout import Call
from learnd_proto.v1 import browse_pb2 as pb
from learnd_proto.v1 import recheck_pb2

_PAGE, _LARGEST_PAGE = 50, 1_000
_TEXT_CHARS = 500
_STATES = {
    "active": (State.CURRENT.word, *HELD_HERE, ELSEWHERE),
    "held": HELD_HERE,
    "all": STANDINGS,
    **{standing: (standing,) for standing in STANDINGS},
}


async def map_(daemon: Daemon, request: pb.MapRequest) -> pb.MapReply:
    call = await calls.locate(daemon, request)
    folder = await _folder(call, request.folder)
    area = await coverage.chart(await picture.take(call.checkout), folder)
    return pb.MapReply(area=msgspec.to_builtins(area))


async def search_(daemon: Daemon, request: pb.SearchRequest) -> pb.SearchReply:
    states = _STATES.get(request.state.strip().lower() or "active")
    if states is None:
        raise Refusal(
            Code.INVALID_ARGUMENT,
            f"{quoted(request.state)} is not a state. Use {', '.join(_STATES)}.",
        )
    stems = search.stems_of(clean(request.text[:_TEXT_CHARS]))
    call = await calls.locate(daemon, request)
    filters = search.Filters(states, await _folder(call, request.folder), request.author.strip())
    taken = await picture.take(call.checkout)
    results = await search.search(taken, stems, filters)
    longest = results.matches[request.offset : request.offset + _LARGEST_PAGE]
    size = request.page_size or _PAGE
    for number, finding in enumerate(longest if request.through_id else (), start=1):
        if finding.id.startswith(request.through_id):
            size = max(size, number)
    return pb.SearchReply(
        matches=[_match(taken, each, stems) for each in longest[:size]],
        total=len(results.matches),
        states={word: sum(results.by_state[s] for s in meant) for word, meant in _STATES.items()},
        authors=results.by_author,
        folders=search.folders(taken),
        stems=stems,
    )


async def cited_code(daemon: Daemon, request: pb.CitedCodeRequest) -> pb.CitedCodeReply:
    asked = recheck_pb2.ReviewRequest(cwd=request.cwd, id=request.id, with_text=True)
    reviewed, reply = await review.review(daemon, asked), pb.CitedCodeReply()
    changed = {source.exhibit for source in reviewed.sources if source.fate != "unchanged"}
    for number, each in enumerate(reviewed.exhibits):
        if each.search:
            rows = (row for hunk in each.hunks for row in hunk.rows if row.kind != "removed")
            lines = [pb.FoundLine(path=row.path, number=row.new, text=row.text) for row in rows]
            reply.searches.add(
                path=each.path,
                search=each.search,
                lines=lines,
                digest=each.digest,
                problem=each.problem,
            )
        else:
            file = reply.files.add(path=each.path, text=each.text, changed=number in changed)
            file.problem = "" if each.text else " ".join([each.problem, *each.notes]).strip()
            # A digest would vouch for a change that nobody saw.
            file.digest = "" if file.problem and file.changed else each.digest
    return reply


async def _folder(call: Call, typed: str) -> str:
    """The path from the root, which is "" for the root itself."""
    if not typed.strip():
        return ""
    return await disk.run(call.place.root, call.place.path, typed, also=[typed])


def _match(taken: Picture, finding: Finding, stems: Sequence[str]) -> pb.Match:
    use = taken.checkout.workspace.usage.of(finding)
    return pb.Match(
        id=finding.id,
        topic=finding.claim.topic,
        state=taken.standing(finding),
        reason=taken.reason(finding),
        excerpt=search.excerpt(finding, stems),
        paths=finding.paths,
        author=events.shown(finding.author),
        given=use.given,
        missed=use.missed,
    )


SERVICE = Service(
    pb.DESCRIPTOR.services_by_name["Browse"],
    {"Map": map_, "Search": search_, "CitedCode": cited_code},
)
