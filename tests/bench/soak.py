"""Keeps a daemon busy for ten minutes, and shows whether memory, threads and descriptors grow.

`python -m tests.bench.soak [MINUTES]`. Each round of work ends where it began, except that writes
add events. The first fifth of the run, in which caches fill, is not counted.
"""

import json
import socket
import statistics
import sys
import time
from collections import Counter

import psutil

from learnd import Client
from learnd_proto.home import HOOK_SOCKET, socket_path
from tests.bench import corpus, timing

FINDINGS = 5_000
ROUNDS_PER_SECOND = 10
GROWTH_ALLOWED = {"memory (MiB)": 8, "threads": 1, "descriptors": 1}


def sample(pid):
    """Of the daemon and its parser together."""
    daemon = psutil.Process(pid)
    family = [daemon, *daemon.children()]
    return {
        "memory (MiB)": sum(process.memory_info().rss for process in family) / 2**20,
        "threads": sum(process.num_threads() for process in family),
        "descriptors": sum(process.num_fds() for process in family),
    }


def hook(home, **request):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(socket_path(str(home.path), HOOK_SOCKET))
        connection.sendall(json.dumps(request).encode() + b"\n")
        assert b"context" in connection.makefile("rb").readline()


def work(home, repo, client, finding, number):
    """One round. Yields the name of each thing that it does."""
    path = finding.sources[0][0]
    original = (repo.root / path).read_bytes()
    repo.write({path: original + b"\n# edited\n"})
    client.context(finding.intent)
    repo.write({path: original})
    with Client(repo, home=home.path) as passing:
        passing.context(finding.intent, paths=[path])
    hook(home, event="read", cwd=str(repo.root), conversation=str(number // 50), paths=[path])
    yield from ("edits", "edits", "queries", "queries", "connections", "hooks")
    if number % 10 == 0:
        cited = ["json/decoder.py::JSONDecoder.decode"]
        id_ = client.record(f"soak {number}", f"Round {number} passed.", cited, as_is=True).id
        client.retract(id_)
        stream = client.watch()
        next(stream)
        stream.close()
        yield from ("writes", "writes", "streams")
    if number % 50 == 0:
        repo.git("checkout", "-q", "other")
        client.status()
        repo.git("checkout", "-q", "main")
        yield from ("branch switches", "branch switches")
    if number % 150 == 0:
        worktree = repo.root.with_name(f"worktree-{number}")
        repo.git("worktree", "add", "-q", "--detach", str(worktree))
        client.at(worktree).status()
        repo.git("worktree", "remove", str(worktree))
        yield "worktrees"


def main(minutes=10.0):
    with timing.scratch() as (folder, home):
        repo = corpus.repository(folder / "stdlib")
        repo.git("checkout", "-q", "-b", "other")
        repo.git("rm", "-q", "-r", "asyncio", "email")
        repo.commit()
        repo.git("checkout", "-q", "main")
        client = home.client(repo)
        findings, pid = corpus.load(client, repo, FINDINGS), client.hello().pid
        done, samples, number, start = Counter(), [], 0, time.monotonic()
        while time.monotonic() - start < minutes * 60:
            began = time.monotonic()
            done.update(work(home, repo, client, findings[number % FINDINGS], number))
            number += 1
            time.sleep(max(0, began + 1 / ROUNDS_PER_SECOND - time.monotonic()))
            if number % 10 == 5:
                samples.append(sample(pid))
        assert client.hello().pid == pid and client.status().healthy
    for name, count in done.items():
        timing.report(f"soak of {minutes:g} minutes: {name}", count)
    fifth = len(samples) // 5
    for name, allowed in GROWTH_ALLOWED.items():
        fifths = [samples[n * fifth : (n + 1) * fifth] for n in range(5)]
        medians = [statistics.median(each[name] for each in part) for part in fifths]
        for n, median in enumerate(medians, 1):
            timing.report(f"{name}, median of fifth {n}", median)
        timing.report(f"{name}, growth", medians[4] - medians[1], target=f"at most {allowed}")


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
