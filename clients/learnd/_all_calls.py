"""Gathers the calls of every service, for both clients."""

from learnd._browse_calls import BrowseCalls
from learnd._calls import Calls
from learnd._log_calls import LogCalls
from learnd._review_calls import ReviewCalls
from learnd._survey_calls import SurveyCalls
from learnd._team_calls import TeamCalls
from learnd._undo_calls import UndoCalls
from learnd._upkeep_calls import UpkeepCalls


class AllCalls(
    Calls,
    BrowseCalls,
    LogCalls,
    ReviewCalls,
    SurveyCalls,
    TeamCalls,
    UndoCalls,
    UpkeepCalls,
):
    """Every call that both clients have."""
