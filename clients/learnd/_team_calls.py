"""The calls about teams."""

from learnd._method import Base


class TeamCalls(Base):
    pass
