"""The calls about past reviews."""

from learnd._method import Base


def gh_environment() -> dict[str, str]:
    """The variables that gh needs to act as this caller."""
    return {}


class ReviewCalls(Base):
    pass
