"""Shows how a survey or a recheck is going, on standard error."""

import shutil
import sys
import time
from collections import Counter
from collections.abc import Mapping, Sequence

from learnd.jobs.job import Result, Step

_BAR = 20
_CLEAR = "\r\x1b[K"


class Progress:
    """One line for each finished step. On a terminal, a bar for those under way as well."""

    def __init__(self, steps: int = 0) -> None:
        """`steps` is 0 where their number is not known beforehand."""
        self._steps = steps
        self._ended = 0
        self._began = time.monotonic()
        self._live = sys.stderr.isatty()
        self._drawn = ""

    def working(self, steps: Sequence[Step], calls: int) -> None:
        filled = "#" * (_BAR * self._ended // self._steps) if self._steps else ""
        minutes, seconds = divmod(int(time.monotonic() - self._began), 60)
        doing = f"{calls} calls  {'; '.join(step.name for step in steps)}"
        line = f"[{filled:-<{_BAR}}] {self._position()}  {minutes}:{seconds:02}  {doing}"
        if self._live and line != self._drawn:
            self._write(line[: shutil.get_terminal_size().columns - 1])
            self._drawn = line

    def ended(self, step: Step, results: Sequence[Result]) -> None:
        self._ended += 1
        counts = Counter(result.outcome for result in results)
        self._write(f"{self._position()}  {counted(counts) or 'nothing recorded'}  {step.name}\n")

    def pausing(self, seconds: float) -> None:
        self._write(f"Rate limit: waiting {seconds:g} s, then one conversation at a time.\n")

    def _position(self) -> str:
        return f"{self._ended}/{self._steps}" if self._steps else str(self._ended)

    def _write(self, text: str) -> None:
        print(_CLEAR + text if self._live else text, end="", file=sys.stderr, flush=True)


def counted(outcomes: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {outcome}" for outcome, count in sorted(outcomes.items()))
