"""What a survey and a recheck have in common: steps that each take one conversation."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain
from typing import NamedTuple

from learnd.jobs.events import Activity, Cost
from learnd.jobs.progress import Progress
from learnd.jobs.runner import End, Ending, Runner, interruptible, quoted

# Plain code yields no findings, but so many conversations in a row mean that something is wrong.
_FRUITLESS_IN_A_ROW = 3
# In seconds, after each rate limit in a row. One that outlasts these is a quota.
_PAUSES = (10, 30, 90)
_TICK_SECONDS = 0.05


class Result(NamedTuple):
    """What became of one finding. It comes from asking the daemon, whatever the agent claims."""

    outcome: str
    """recorded; or for one that was rechecked, confirmed, corrected, retired or left."""
    id: str
    topic: str


class Taken(NamedTuple):
    """What came of one step."""

    ending: Ending
    activity: Activity
    results: list[Result]
    fruitful: bool
    """Whether the agent did what it was there for."""


class Step(NamedTuple):
    """The work for one conversation. After a rate limit it is taken again."""

    name: str
    take: Callable[[Runner], Taken]


class Report(NamedTuple):
    """How a job went."""

    ending: Ending
    steps_done: int = 0
    results: Mapping[str, Result] = {}
    """By id."""
    cost: Cost = Cost()

    def having(self, outcome: str) -> list[Result]:
        return [result for result in self.results.values() if result.outcome == outcome]


def outcomes(results: Iterable[Result]) -> Counter[str]:
    return Counter(result.outcome for result in results)


class Job:
    """Takes steps, several at once, until one ends badly or the agent plainly gets nothing done.

    The first starts alone, so that a client which cannot do the work is paid for only once.
    """

    def __init__(self, runner: Runner, steps: Iterable[Step], width: int = 1) -> None:
        """Each of `steps` is asked for only when there is room to start it, `width` at once."""
        self._runner = runner
        self._steps = iter(steps)
        self._progress = Progress(len(steps) if isinstance(steps, Sized) else 0)
        self._under_way: dict[Future[Taken], Step] = {}
        self._width = width
        self._pauses = iter(_PAUSES)
        self._paused_until = 0.0
        self._ending: Ending | None = None
        self._results: dict[str, Result] = {}
        self._done = 0
        self._fruitless: list[Activity] = []

    def run(self) -> Report:
        with ThreadPoolExecutor(self._width) as pool, interruptible(self._runner):
            while self._go_on(pool):
                calls = sum(len(activity.calls) for activity in self._runner.activities)
                self._progress.working((step.name for step in self._under_way.values()), calls)
                time.sleep(_TICK_SECONDS)
                for future in list(filter(Future.done, self._under_way)):
                    self._note(self._under_way.pop(future), future.result())
        if self._fruitless and len(self._fruitless) == self._done:
            self._ending = self._ending or self._nothing_done()
        cost = sum((activity.cost for activity in self._runner.activities), Cost())
        return Report(self._ending or Ending(End.DONE), self._done, self._results, cost)

    def _go_on(self, pool: ThreadPoolExecutor) -> bool:
        """Start what there is room for. False once nothing is under way or left to start."""
        width = self._width if self._runner.is_proven else 1
        while not self._ending and len(self._under_way) < width:
            if time.monotonic() < self._paused_until and not self._runner.must_stop():
                return True
            step = next(self._steps, None)
            if step is None:
                break
            self._ending = self._runner.must_stop()
            if not self._ending:
                self._under_way[pool.submit(step.take, self._runner)] = step
        return bool(self._under_way)

    def _note(self, step: Step, taken: Taken) -> None:
        self._results |= {result.id: result for result in taken.results}
        ending = taken.ending
        if ending.end is End.RATE_LIMIT and self._back_off():
            self._steps = chain([step], self._steps)
            return
        self._progress.ended(step.name, outcomes(taken.results))
        if ending.end is not End.DONE:
            self._ending = self._ending or ending
            return
        self._done += 1
        self._pauses = iter(_PAUSES)
        self._fruitless = [] if taken.fruitful else [*self._fruitless, taken.activity]
        if len(self._fruitless) >= _FRUITLESS_IN_A_ROW:
            self._ending = self._ending or self._nothing_done()

    def _back_off(self) -> bool:
        """Pause, and go on one at a time. False if waiting will not help."""
        now, self._width = time.monotonic(), 1
        if now < self._paused_until:
            return True
        pause = next(self._pauses, None)
        if self._ending or pause is None or now + pause >= self._runner.deadline:
            return False
        self._paused_until = now + pause
        self._progress.pausing(pause)
        return True

    def _nothing_done(self) -> Ending:
        count, last = len(self._fruitless), self._fruitless[-1]
        within = f" in {count} conversations" if count > 1 else ""
        tools = "" if last.calls else ", and called no tool"
        answer = f" It said: {quoted(last.answer)}" if last.answer else ""
        return Ending(
            End.NOTHING_DONE,
            f"{self._runner.agent.title} recorded nothing{within}{tools}.{answer} "
            "If that is not right, try another --model or --agent.",
        )
