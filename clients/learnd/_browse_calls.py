"""The calls for looking through a workspace. `browse.proto` describes their replies."""

from learnd._method import Base, method
from learnd_proto.v1 import browse_pb2


class BrowseCalls(Base):
    """The part of both clients that `browse.proto` defines."""

    @method("Browse/Map", browse_pb2.MapReply)
    @staticmethod
    def map(folder: str = "") -> browse_pb2.MapRequest:
        """A folder's code by size, and how much of it current and held findings cover."""
        return browse_pb2.MapRequest(folder=folder)

    @method("Browse/Search", browse_pb2.SearchReply)
    @staticmethod
    def search(
        text: str = "",
        *,
        state: str = "",
        folder: str = "",
        author: str = "",
        offset: int = 0,
        page_size: int = 0,
        through_id: str = "",
    ) -> browse_pb2.SearchRequest:
        """A page of the findings that contain every word of `text`, held ones included."""
        return browse_pb2.SearchRequest(
            text=text,
            state=state,
            folder=folder,
            author=author,
            offset=offset,
            page_size=page_size,
            through_id=through_id,
        )

    @method("Browse/CitedCode", browse_pb2.CitedCodeReply)
    @staticmethod
    def cited_code(id: str) -> browse_pb2.CitedCodeRequest:
        """Each file that a finding cites, as it is now, with its digest."""
        return browse_pb2.CitedCodeRequest(id=id)
