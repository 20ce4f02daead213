"""The calls for rechecking held findings unasked. `upkeep.proto` describes their replies."""

import os
from collections.abc import Iterable

from learnd._method import Base, method
from learnd_proto.v1 import upkeep_pb2 as pb


class UpkeepCalls(Base):
    """The part of both clients that `upkeep.proto` defines."""

    @method("Upkeep/UpkeepStatus", pb.UpkeepReply)
    @staticmethod
    def upkeep_status() -> pb.UpkeepRequest:
        """How much is held, what the user has agreed to, and the latest runs."""
        return pb.UpkeepRequest()

    @method("Upkeep/SetUpkeep", pb.UpkeepReply)
    @staticmethod
    def set_upkeep(consent: pb.UpkeepConsent | None) -> pb.SetUpkeepRequest:
        """Switch upkeep on, or with None off. Ask the user first: runs spend their tokens."""
        return pb.SetUpkeepRequest(consent=consent)

    @method("Upkeep/UpkeepDue", pb.UpkeepDueReply)
    @staticmethod
    def upkeep_due(left_ids: Iterable[str] = ()) -> pb.UpkeepDueRequest:
        """The held findings to recheck now. `left_ids` wait until their code changes."""
        return pb.UpkeepDueRequest(left_ids=left_ids)

    @method("Upkeep/BeginUpkeep", pb.BeginUpkeepReply)
    @staticmethod
    def begin_upkeep() -> pb.BeginUpkeepRequest:
        """Make this process the workspace's one run, if today's limit leaves room for one."""
        return pb.BeginUpkeepRequest(pid=os.getpid())

    @method("Upkeep/EndUpkeep", pb.EndUpkeepReply)
    @staticmethod
    def end_upkeep(run: pb.UpkeepRun) -> pb.EndUpkeepRequest:
        """Say how the run that this process began has gone."""
        request = pb.EndUpkeepRequest(run=run)
        request.run.pid = os.getpid()
        return request
