"""The calls for putting findings right. `undo.proto` describes their replies."""

import time
from collections.abc import Iterable

from learnd._method import Base, method
from learnd_proto.v1 import learnd_pb2 as pb
from learnd_proto.v1 import undo_pb2


def _listed(texts: Iterable[str]) -> Iterable[str]:
    return [texts] if isinstance(texts, str) else texts


class UndoCalls(Base):
    """The part of both clients that `undo.proto` defines."""

    @method("Repairs/Retire", pb.WriteReply)
    @staticmethod
    def retire(ids: Iterable[str], reason: str) -> undo_pb2.RetireRequest:
        """Take findings out of use. It erases nothing, and `undo` brings them back."""
        return undo_pb2.RetireRequest(ids=_listed(ids), reason=reason)

    @method("Repairs/Undo", undo_pb2.UndoReply)
    @staticmethod
    def undo(
        ids: Iterable[str] = (),
        *,
        by: str = "",
        since: float = 0,
        until: float = 0,
        event_ids: Iterable[str] = (),
        dry_run: bool = False,
    ) -> undo_pb2.UndoRequest:
        """Take back confirmations, edits, verdicts and retirements, and retire records.

        `since` and `until` are as `time.time()` gives, and mean your own actions unless `by` names
        an author. With `ids` alone it takes each finding's latest action. `event_ids` come from a
        dry run or a write's reply.
        """
        return undo_pb2.UndoRequest(
            ids=_listed(ids),
            by=by,
            since_ms=int(since * 1000),
            until_ms=int(until * 1000),
            event_ids=_listed(event_ids),
            dry_run=dry_run,
            asked_ms=time.time_ns() // 1_000_000,
        )

    @method("Repairs/Edit", pb.WriteReply)
    @staticmethod
    def edit(
        id: str,
        *,
        topic: str | None = None,
        statement: str | None = None,
        category: str | None = None,
        cues: Iterable[str] | None = None,
        if_version: str = "",
    ) -> undo_pb2.EditRequest:
        """Change what is given, and keep the rest and the sources. Empty `cues` clear them."""
        return undo_pb2.EditRequest(
            id=id,
            if_version=if_version,
            topic=topic,
            statement=statement,
            category=category,
            cues=None if cues is None else undo_pb2.Cues(cues=_listed(cues)),
        )

    @method("Repairs/PlanRetraction", undo_pb2.RetractionPlan)
    @staticmethod
    def plan_retraction(id: str) -> pb.RetractRequest:
        """All that `retract` would erase or bring back. It changes nothing."""
        return pb.RetractRequest(id=id)
