"""What the user has agreed to spend on one workspace, and what its runs have spent.

It is a file, and no part of the database, because it is about this machine alone, and because
losing it only switches upkeep off. A day is a date in the local time zone.
"""

from datetime import datetime

import msgspec
import psutil

FAILURES_IN_A_ROW = 3
_RUNS_KEPT = 10


def now() -> datetime:
    return datetime.now().astimezone()


def is_today(time: datetime | None) -> bool:
    return time is not None and time.astimezone().date() == now().date()


class Consent(msgspec.Struct):
    """As `UpkeepConsent` in upkeep.proto."""

    agent: str
    credential: str
    minutes: float
    model: str = ""
    at: datetime = msgspec.field(default_factory=now)


class Run(msgspec.Struct):
    """As `UpkeepRun` in upkeep.proto."""

    at: datetime = msgspec.field(default_factory=now)
    pid: int = 0
    seconds: float = 0
    end: str = "running"
    message: str = ""
    conversations: int = 0
    outcomes: dict[str, int] = {}
    input_tokens: int = 0
    output_tokens: int = 0
    usd: float = 0

    @property
    def has_failed(self) -> bool:
        if self.end == "out_of_time":
            return not (self.conversations or self.outcomes.keys() - {"left"})
        return self.end not in ("running", "done", "interrupted")

    def is_alive(self) -> bool:
        """A process that began later has only been given the same id."""
        try:
            process = psutil.Process(self.pid)
            is_ours = process.create_time() < self.at.timestamp() + 5
            return is_ours and process.status() != psutil.STATUS_ZOMBIE
        except psutil.Error:
            return False


class Logbook(msgspec.Struct):
    """One workspace's upkeep."""

    consent: Consent | None = None
    runs: list[Run] = []
    """Oldest first."""
    told_at: datetime | None = None
    """When a hook last told the person that many findings are held."""

    def running(self) -> Run | None:
        """The run under way. One whose process has died is ended here."""
        if not self.runs or self.runs[-1].end != "running":
            return None
        run = self.runs[-1]
        if run.is_alive():
            return run
        run.end, run.message = "failed", "Its process was killed."
        run.seconds = min(run.seconds, (now() - run.at).total_seconds())
        return None

    def problem(self) -> str:
        """Why upkeep has stopped itself, or "". A new consent starts it again."""
        latest = self.runs[-FAILURES_IN_A_ROW:]
        failures = [r for r in latest if r.has_failed and self.consent and r.at > self.consent.at]
        return failures[-1].message if len(failures) == FAILURES_IN_A_ROW else ""

    def state(self) -> str:
        if self.consent is None:
            return "off"
        if self.running():
            return "running"
        return "stopped" if self.problem() else "on"

    def seconds_left_today(self) -> float:
        limit = self.consent.minutes * 60 if self.consent else 0
        return limit - sum(run.seconds for run in self.runs if is_today(run.at))

    def add(self, run: Run) -> None:
        older = [earlier for earlier in self.runs[: -_RUNS_KEPT + 1] if is_today(earlier.at)]
        self.runs = [*older, *self.runs[-_RUNS_KEPT + 1 :], run]
