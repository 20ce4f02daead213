"""The calls about past reviews. `reviews.proto` describes every field of their replies."""

import os
from collections.abc import Iterable

from learnd._method import Base, method
from learnd_proto.gh import session_variables
from learnd_proto.v1 import learnd_pb2, reviews_pb2


def gh_environment() -> dict[str, str]:
    """The variables that gh needs to act as this caller."""
    return session_variables(os.environ)


class ReviewCalls(Base):
    @method("Reviews/ReviewHistory", reviews_pb2.ReviewHistoryReply)
    @staticmethod
    def review_history(
        query: str = "",
        *,
        paths: Iterable[str | os.PathLike[str]] = (),
        pulls: Iterable[int | str] = (),
        cited: bool = False,
        cursor: str = "",
        max_tokens: int = 0,
        with_text: bool = False,
    ) -> reviews_pb2.ReviewHistoryRequest:
        """A page of past review discussions, read from GitHub with this process's gh login.

        Each comment has a `citation` that `record` takes as it is.
        """
        given = [paths] if isinstance(paths, str | os.PathLike) else paths
        return reviews_pb2.ReviewHistoryRequest(
            query=query,
            paths=[os.fspath(path) for path in given],
            pulls=map(str, [pulls] if isinstance(pulls, str | int) else pulls),
            cited=cited,
            cursor=cursor,
            max_tokens=min(max_tokens, 2**31),
            with_text=with_text,
            gh_environment=gh_environment(),
        )

    @method("Reviews/DiagnoseReviews", learnd_pb2.Check)
    @staticmethod
    def diagnose_reviews() -> reviews_pb2.DiagnoseReviewsRequest:
        """Whether past reviews can be read here, or why not."""
        return reviews_pb2.DiagnoseReviewsRequest(gh_environment=gh_environment())
