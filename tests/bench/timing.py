"""Times things in turns, so that a noisy machine weighs on each alike."""

import contextlib
import statistics
import tempfile
import time
from pathlib import Path

from tests.support import Home


def in_turns(rounds, **jobs):
    """Each job takes the round's number. Gives each one's times, in milliseconds."""
    times = {name: [] for name in jobs}
    for number in range(rounds):
        for name, job in jobs.items():
            start = time.perf_counter()
            job(number)
            times[name].append((time.perf_counter() - start) * 1000)
    return times


def p50(times):
    return statistics.median(times)


def p99(times):
    return sorted(times)[int(len(times) * 0.99)]


def report(name, value, unit="", target=""):
    goal = target and f"target {target}"
    print(f"{name:<62} {value:>10,.2f} {unit:<6} {goal}".rstrip(), flush=True)


@contextlib.contextmanager
def scratch(config=""):
    """A scratch folder, and a home in it."""
    with (
        tempfile.TemporaryDirectory(prefix="learnd-bench-") as folder,
        Home(Path(folder, "home"), config) as home,
    ):
        yield Path(folder), home
