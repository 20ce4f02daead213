"""Shows how a survey or a recheck is going, on standard error."""

import shutil
import sys
import time
from collections.abc import Iterable, Mapping

_BAR = 20
_CLEAR = "\r\x1b[K"


class Progress:
    """One line for each finished step. On a terminal, a bar for those under way as well."""

    def __init__(self, steps: int) -> None:
        """`steps` is 0 where their number is not known beforehand."""
        self._steps = steps
        self._ended = 0
        self._began = time.monotonic()
        self._live = sys.stderr.isatty()
        self._drawn = ""

    def working(self, names: Iterable[str], calls: int) -> None:
        """Many times a second, with the names of the steps under way."""
        filled = "#" * (_BAR * self._ended // self._steps) if self._steps else ""
        minutes, seconds = divmod(int(time.monotonic() - self._began), 60)
        doing = f"{calls} calls  {'; '.join(names)}"
        line = f"[{filled:-<{_BAR}}] {self._position()}  {minutes}:{seconds:02}  {doing}"
        if self._live and line != self._drawn:
            self._write(line[: shutil.get_terminal_size().columns - 1])
            self._drawn = line

    def ended(self, name: str, outcomes: Mapping[str, int]) -> None:
        self._ended += 1
        self._write(f"{self._position()}  {counted(outcomes) or 'nothing recorded'}  {name}\n")

    def pausing(self, seconds: float) -> None:
        self._write(f"Rate limit: waiting {seconds:g} s, then one conversation at a time.\n")

    def _position(self) -> str:
        return f"{self._ended}/{self._steps}" if self._steps else str(self._ended)

    def _write(self, text: str) -> None:
        print(_CLEAR + text if self._live else text, end="", file=sys.stderr, flush=True)


def counted(outcomes: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {outcome}" for outcome, count in sorted(outcomes.items()))
