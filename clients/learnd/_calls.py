"""Every call of both clients. The `.proto` files describe each field of a request and its reply.

An argument is sent as the field of its name: see `method`.
"""

import copy
import os
import time
from collections.abc import Iterable, Mapping
from typing import Any

from learnd._method import Fields, listed, method
from learnd_proto.gh import session_variables
from learnd_proto.v1 import (
    browse_pb2,
    recheck_pb2,
    reviews_pb2,
    survey_pb2,
    team_pb2,
    undo_pb2,
    upkeep_pb2,
)
from learnd_proto.v1 import learnd_pb2 as pb

Path = str | os.PathLike[str]
Source = Path | Mapping[str, Any] | pb.Source
"""`path`, `path::symbol`, `path:10-40`, `{path, symbol?, lines?, digest?, quote?}`, or
`{path, search}`."""


def _source(given: str | Mapping[str, Any] | pb.Source) -> pb.Source:
    if isinstance(given, str):
        return pb.Source(path=given)
    try:
        return given if isinstance(given, pb.Source) else pb.Source(**given)
    except TypeError:
        problem = "a source's `lines` are two numbers, and its other fields strings"
        raise ValueError(problem) from None


class Calls:
    """What a client can ask of the daemon."""

    @method("Learnd.Context", pb.ContextReply)
    def context(
        self,
        intent: str = "",
        *,
        paths: Iterable[Path] = (),
        scope: str = "",
        max_tokens: int = 0,
        with_text: bool = False,
        ids: Iterable[str] = (),
        explain: bool = False,
        explain_ids: Iterable[str] = (),
    ) -> Fields:
        """The current findings that help with `intent`: a few in full, and more by topic.

        `ids` gives those findings in full. `explain` says why the answer is as it is.
        """
        return {"intent": intent[:8_000], "max_tokens": min(max_tokens, 2**31)}

    @method("Learnd.Record", pb.WriteReply)
    def record(
        self,
        topic: str,
        statement: str,
        sources: Iterable[Source],
        *,
        cues: Iterable[str] = (),
        read_since: float = 0,
        as_is: bool = False,
        category: str = "",
        scope: str = "",
        replaces_id: str = "",
        contradicts_id: str = "",
        agrees_id: str = "",
        citations: Iterable[Mapping[str, Any] | pb.Citation] = (),
        if_version: str = "",
    ) -> Fields:
        """Record a finding, or correct `replaces_id`.

        A source without a digest or quote needs `read_since`, the `time.time()` before you read
        it, or `as_is`, which vouches for the files as they are now.
        """
        return {
            "sources": map(_source, listed(sources)),
            "proof": pb.Proof(read_since_ns=int(read_since * 1e9), as_is=as_is),
            "gh_environment": session_variables(os.environ) if citations else None,
        }

    @method("Learnd.Confirm", pb.WriteReply)
    def confirm(
        self,
        id: str = "",
        sources: Iterable[Source] = (),
        *,
        as_is: bool = False,
        ids: Iterable[str] = (),
        cues: Iterable[str] = (),
    ) -> Fields:
        """Say that a finding is true of today's code. Changed sources need a digest or a quote.

        With `ids` in place of `id`, each is reported on in the reply's `outcomes`.
        """
        return {"sources": map(_source, listed(sources))}

    @method("Repairs.Edit", pb.WriteReply)
    def edit(
        self,
        id: str,
        *,
        topic: str | None = None,
        statement: str | None = None,
        category: str | None = None,
        cues: Iterable[str] | None = None,
        if_version: str = "",
    ) -> Fields:
        """Change what is given, and keep the rest and the sources. Empty `cues` clear them."""
        return {"cues": None if cues is None else undo_pb2.Cues(cues=listed(cues))}

    @method("Learnd.Resolve", pb.WriteReply)
    def resolve(self, id: str, other_id: str, verdict: str) -> None:
        """Give a verdict on two findings: `agree`, `distinct` or `contradict`."""

    @method("Repairs.Retire", pb.WriteReply)
    def retire(self, ids: Iterable[str], reason: str) -> None:
        """Take findings out of use. It erases nothing, and `undo` brings them back."""

    @method("Repairs.Undo", undo_pb2.UndoReply)
    def undo(
        self,
        ids: Iterable[str] = (),
        *,
        by: str = "",
        since: float = 0,
        until: float = 0,
        event_ids: Iterable[str] = (),
        dry_run: bool = False,
    ) -> Fields:
        """Take back confirmations, edits, verdicts and retirements, and retire records.

        `since` and `until` are as `time.time()` gives, and mean your own actions unless `by` names
        an author. With `ids` alone it takes each finding's latest action. `event_ids` come from a
        dry run or a write's reply.
        """
        return {
            "since_ms": int(since * 1000),
            "until_ms": int(until * 1000),
            "asked_ms": time.time_ns() // 1_000_000,
        }

    @method("Learnd.Retract", pb.WriteReply)
    def retract(self, id: str) -> None:
        """Erase one of your findings, for good."""

    @method("Repairs.PlanRetraction", undo_pb2.RetractionPlan)
    def plan_retraction(self, id: str) -> None:
        """All that `retract` would erase or bring back. It changes nothing."""

    @method("Learnd.Inspect", pb.InspectReply)
    def inspect(
        self,
        id: str = "",
        *,
        state: str = "",
        scope: str = "",
        cursor: str = "",
        page_size: int = 0,
        brief: bool = False,
        sort: str = "",
    ) -> None:
        """One finding with its history and diffs, or a page of findings in any state."""

    @method("Browse.Search", browse_pb2.SearchReply)
    def search(
        self,
        text: str = "",
        *,
        state: str = "",
        folder: str = "",
        author: str = "",
        offset: int = 0,
        page_size: int = 0,
        through_id: str = "",
    ) -> None:
        """A page of the findings that contain every word of `text`, held ones included."""

    @method("Browse.Map", browse_pb2.MapReply)
    def map(self, folder: str = "") -> None:
        """A folder's code by size, and how much of it current and held findings cover."""

    @method("Browse.CitedCode", browse_pb2.CitedCodeReply)
    def cited_code(self, id: str) -> None:
        """Each file that a finding cites, as it is now, with its digest."""

    @method("Learnd.Status", pb.StatusReply)
    def status(self, *, all: bool = False) -> None:
        """Counts, held findings, and the health of the watcher and of sync."""

    @method("Learnd.Impact", pb.ImpactReply)
    def impact(self, paths: Iterable[Path] = (), *, diff: str = "", markdown: bool = False) -> None:
        """The findings that rest on `paths`, or that a diff makes stale."""

    @method("Learnd.Log", pb.LogReply)
    def log(self, id: str = "", *, limit: int = 0) -> None:
        """What recent conversations were given and missed. `id` keeps to one finding's."""

    @method("Rechecks.Review", recheck_pb2.ReviewReply)
    def review(self, id: str, *, with_text: bool = False) -> None:
        """What became of one finding's sources, row by row, and what can be done about it."""

    @method("Rechecks.Recheck", recheck_pb2.RecheckReply)
    def recheck(
        self,
        *,
        ids: Iterable[str] = (),
        paths: Iterable[Path] = (),
        cursor: str = "",
        with_text: bool = False,
    ) -> None:
        """A page of the findings held here, with each change that holds them."""

    @method("Rechecks.PlanRecheck", recheck_pb2.PlanRecheckReply)
    def plan_recheck(
        self, *, ids: Iterable[str] = (), paths: Iterable[Path] = (), batches: int = 0
    ) -> None:
        """The findings held here, in batches that each suit one conversation."""

    @method("Surveys.PlanSurvey", survey_pb2.SurveyPlan)
    def plan_survey(
        self, paths: Iterable[Path] = (), *, again: bool = False, max_pieces: int = 0
    ) -> None:
        """The code that findings do not cover yet, in pieces that each fit one conversation."""

    @method("Surveys.MarkSurveyed", survey_pb2.MarkSurveyedReply)
    def mark_surveyed(
        self,
        parts: Iterable[survey_pb2.Part],
        *,
        once_recorded: bool = False,
        survey: str = "",
        finding_ids: Iterable[str] = (),
    ) -> None:
        """Note that an agent has read these parts of a piece, so that plans leave them out."""

    @method("Surveys.KnownTopics", survey_pb2.KnownTopicsReply)
    def known_topics(self, parts: Iterable[survey_pb2.Part]) -> None:
        """The topics that a reader of these parts should not record again."""

    @method("Upkeep.UpkeepStatus", upkeep_pb2.UpkeepReply)
    def upkeep_status(self) -> None:
        """How much is held, what the user has agreed to, and the latest runs."""

    @method("Upkeep.SetUpkeep", upkeep_pb2.UpkeepReply)
    def set_upkeep(self, consent: upkeep_pb2.UpkeepConsent | None) -> None:
        """Switch upkeep on, or with None off. Ask the user first: runs spend their tokens."""

    @method("Upkeep.UpkeepDue", upkeep_pb2.UpkeepDueReply)
    def upkeep_due(self, left_ids: Iterable[str] = ()) -> None:
        """The held findings to recheck now. `left_ids` wait until their code changes."""

    @method("Upkeep.BeginUpkeep", upkeep_pb2.BeginUpkeepReply)
    def begin_upkeep(self) -> Fields:
        """Make this process the workspace's one run, if today's limit leaves room for one."""
        return {"pid": os.getpid()}

    @method("Upkeep.EndUpkeep", upkeep_pb2.EndUpkeepReply)
    def end_upkeep(self, run: upkeep_pb2.UpkeepRun) -> Fields:
        """Say how the run that this process began has gone."""
        ended = copy.copy(run)
        ended.pid = os.getpid()
        return {"run": ended}

    @method("Reviews.ReviewHistory", reviews_pb2.ReviewHistoryReply)
    def review_history(
        self,
        query: str = "",
        *,
        paths: Iterable[Path] = (),
        pulls: Iterable[int | str] = (),
        cited: bool = False,
        cursor: str = "",
        max_tokens: int = 0,
        with_text: bool = False,
    ) -> Fields:
        """A page of past review discussions, read from GitHub with this process's gh login.

        Each comment has a `citation` that `record` takes as it is.
        """
        return {
            "pulls": map(str, listed(pulls)),
            "max_tokens": min(max_tokens, 2**31),
            "gh_environment": session_variables(os.environ),
        }

    @method("Learnd.Export", pb.ExportReply)
    def export_events(self, cursor: str = "") -> None:
        """A page of the workspace's events, one JSON line each."""

    @method("Learnd.Import", pb.ImportReply)
    def import_events(
        self, lines: Iterable[str], first_line: int = 1, *, mine: bool = False
    ) -> Fields:
        """Add exported lines, up to 4 MiB of them a call. Bad ones are reported by number.

        `mine` says that the export is your own, so that you can retract its findings.
        """
        return {"first_line": first_line}  # Its default is not the field's.

    @method("Learnd.AddCheckout", pb.Checkout)
    def add_checkout(self, mode: str = "", *, join: str = "") -> None:
        """Register this folder, and perhaps set its mode: `on`, `no-hooks` or `off`.

        `join` moves it to another workspace, named by its id or by a folder in it.
        """

    @method("Learnd.ListCheckouts", pb.ListCheckoutsReply)
    def list_checkouts(self) -> None:
        """Every registered checkout."""

    @method("Learnd.RemoveCheckout", pb.Checkout)
    def remove_checkout(self) -> None:
        """Stop watching this checkout. Its findings stay."""

    @method("Teams.JoinTeam", team_pb2.Team)
    def join_team(
        self,
        hub: str,
        token: str,
        *,
        share_existing: bool = False,
        tls: bool = False,
        ca: bytes = b"",
    ) -> None:
        """Share this workspace through the hub at `HOST:PORT`. `ca` is a private CA, as PEM.

        The first pull goes on in the background: `sync_team` waits for it.
        """

    @method("Teams.LeaveTeam", team_pb2.Team)
    def leave_team(self, *, force: bool = False) -> None:
        """Send what waits, then stop sharing. With `force`, what waits is not sent."""

    @method("Teams.TeamStatus", team_pb2.Team)
    def team_status(self) -> None:
        """The state of sync. `sync` is unset outside a team."""

    @method("Teams.SyncTeam", team_pb2.Team)
    def sync_team(self) -> None:
        """Return once all is pushed and pulled. The daemon also does this by itself."""

    @method("Teams.ResumeTeam", team_pb2.Team)
    def resume_team(self) -> None:
        """Confirm that a checkout's new origin is still the team's code."""

    @method("Learnd.Hello", pb.HelloReply)
    def hello(self) -> None:
        """The daemon's version and pid."""

    @method("Learnd.Diagnose", pb.DiagnoseReply)
    def diagnose(self) -> None:
        """The daemon's checks of its database and watchers."""

    @method("Teams.DiagnoseTeams", pb.DiagnoseReply)
    def diagnose_teams(self) -> None:
        """A check of each team that this machine is in."""

    @method("Reviews.DiagnoseReviews", pb.Check)
    def diagnose_reviews(self) -> Fields:
        """Whether past reviews can be read here, or why not."""
        return {"gh_environment": session_variables(os.environ)}
