"""Answers the calls for filling a workspace."""

import contextlib
import os
from collections.abc import Iterable

from learnd_daemon import config
from learnd_daemon.api import calls
from learnd_daemon.api.daemon import Daemon
from learnd_daemon.evidence import disk
from learnd_daemon.model import limits
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.text import quoted, visible
from learnd_daemon.rpc import Service
from learnd_daemon.survey import coverage, pieces
from learnd_daemon.survey.plan import SAVING_CHARACTERS, PlannedPiece, plan
from learnd_daemon.survey.surveyed import Surveyed
from learnd_daemon.workspaces.checkout import Call
from learnd_proto.v1 import survey_pb2 as pb

_MOST_PIECES = 200
_PLACES_NAMED = 8


async def plan_survey(daemon: Daemon, request: pb.PlanSurveyRequest) -> pb.SurveyPlan:
    limits.at_most(len(request.paths), limits.QUERY_PATHS, "paths")
    call = await calls.locate(daemon, request, request.paths)
    under = await disk.run(call.place.root, _existing, call, request.paths, also=request.paths)
    surveyed = Surveyed(daemon.home, call.checkout)
    # Read anew, or code that the user has just excluded would be paid for until a restart.
    lists = config.read(daemon.home).survey
    planned = await plan(call.checkout, under, lists, surveyed, request.again)
    places = planned.code.code_left_out.most_common(_PLACES_NAMED)
    listed = planned.pieces[: min(request.max_pieces or _MOST_PIECES, _MOST_PIECES)]
    return pb.SurveyPlan(
        root=call.place.root,
        pieces=map(_piece, listed),
        total_pieces=len(planned.pieces),
        total_files=len({part.path for piece in planned.pieces for part in piece.parts}),
        total_bytes=sum(piece.size for piece in planned.pieces),
        left_out=planned.code.left_out,
        code_left_out=[visible(place) for place, _ in places],
        cost_characters=planned.cost_characters,
        saving_characters=SAVING_CHARACTERS,
        start_with=planned.start_with,
    )


async def mark_surveyed(daemon: Daemon, request: pb.MarkSurveyedRequest) -> pb.MarkSurveyedReply:
    limits.at_most(len(request.parts), limits.QUERY_PATHS, "parts")
    call = await calls.locate(daemon, request)
    parts = await disk.run(call.place.root, _parts, call, request.parts)
    surveyed = Surveyed(daemon.home, call.checkout)
    if request.once_recorded and not request.survey:
        surveyed.hand_out(parts)
    else:
        read = surveyed.cited(parts, request.finding_ids) if request.once_recorded else parts
        surveyed.add(read, request.survey, request.finding_ids)
    return pb.MarkSurveyedReply()


async def known_topics(daemon: Daemon, request: pb.KnownTopicsRequest) -> pb.KnownTopicsReply:
    limits.at_most(len(request.parts), limits.QUERY_PATHS, "parts")
    checkout = (await calls.locate(daemon, request)).checkout
    await checkout.sweep()
    files = dict.fromkeys(part.path for part in request.parts)
    return pb.KnownTopicsReply(topics=coverage.known_topics(checkout, files))


def _existing(call: Call, typed_paths: Iterable[str]) -> set[str]:
    found = {call.place.path(typed): typed for typed in typed_paths}
    for path, typed in found.items():
        if not os.path.exists(f"{call.place.root}/{path}"):
            raise Refusal(
                Code.SOURCE_MISSING,
                f"{quoted(typed)} is not in the checkout. Name a folder or file.",
            )
    return set(found)


def _piece(piece: PlannedPiece) -> pb.Piece:
    return pb.Piece(
        name=pieces.name(piece.parts),
        parts=(pb.Part(path=p.path, lines=p.lines, bytes=p.size) for p in piece.parts),
        bytes=piece.size,
        commits=piece.commits,
    )


def _parts(call: Call, given: Iterable[pb.Part]) -> list[pieces.Part]:
    """Less the files that have gone since they were planned."""
    parts = []
    for part in given:
        path = call.place.path(f"/{part.path}")
        lines = (part.lines[0], part.lines[-1]) if part.lines else None
        with contextlib.suppress(OSError):
            file_size = os.stat(f"{call.place.root}/{path}").st_size
            parts.append(pieces.Part(path, part.bytes, file_size, lines))
    return parts


SERVICE = Service(
    pb.DESCRIPTOR.services_by_name["Surveys"],
    {"PlanSurvey": plan_survey, "MarkSurveyed": mark_surveyed, "KnownTopics": known_topics},
)
