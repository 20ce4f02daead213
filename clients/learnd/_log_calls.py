"""The call about what agents were given. `log.proto` describes its reply."""

from learnd._method import Base, method
from learnd_proto.v1 import log_pb2


class LogCalls(Base):
    """The part of both clients that `log.proto` defines."""

    @method("Logs/Log", log_pb2.LogReply)
    @staticmethod
    def log(id: str = "", *, limit: int = 0) -> log_pb2.LogRequest:
        """What recent conversations were given and missed. `id` keeps to one finding's."""
        return log_pb2.LogRequest(id=id, limit=limit)
