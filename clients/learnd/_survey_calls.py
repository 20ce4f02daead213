"""The calls for filling a workspace. `survey.proto` describes their replies."""

import os
from collections.abc import Iterable

from learnd._method import Base, method
from learnd_proto.v1 import survey_pb2


class SurveyCalls(Base):
    """The part of both clients that `survey.proto` defines."""

    @method("Surveys/PlanSurvey", survey_pb2.SurveyPlan)
    @staticmethod
    def plan_survey(
        paths: Iterable[str | os.PathLike[str]] = (), *, again: bool = False, max_pieces: int = 0
    ) -> survey_pb2.PlanSurveyRequest:
        """The code that findings do not cover yet, in pieces that each fit one conversation."""
        given = [paths] if isinstance(paths, str | os.PathLike) else paths
        return survey_pb2.PlanSurveyRequest(
            paths=[os.fspath(path) for path in given], again=again, max_pieces=max_pieces
        )

    @method("Surveys/MarkSurveyed", survey_pb2.MarkSurveyedReply)
    @staticmethod
    def mark_surveyed(
        parts: Iterable[survey_pb2.Part],
        *,
        once_recorded: bool = False,
        survey: str = "",
        finding_ids: Iterable[str] = (),
    ) -> survey_pb2.MarkSurveyedRequest:
        """Note that an agent has read these parts of a piece, so that plans leave them out."""
        return survey_pb2.MarkSurveyedRequest(
            parts=parts, once_recorded=once_recorded, survey=survey, finding_ids=finding_ids
        )

    @method("Surveys/KnownTopics", survey_pb2.KnownTopicsReply)
    @staticmethod
    def known_topics(parts: Iterable[survey_pb2.Part]) -> survey_pb2.KnownTopicsRequest:
        """The topics that a reader of these parts should not record again."""
        return survey_pb2.KnownTopicsRequest(parts=parts)
