"""Context over gRPC and MCP from 100 to 100,000 findings, with restart time and memory."""

import argparse
import time

import psutil

from tests.bench import corpus
from tests.bench.timing import in_turns, p50, p99, report, scratch
from tests.support import settle

ROUNDS = 2_000


def measure(count, long):
    with scratch() as (folder, home):
        repo = corpus.repository(folder / "stdlib")
        client = home.client(repo)
        findings = corpus.load(client, repo, count, long=long)
        label = f"{count:,} {'long' if long else 'short'} findings:"
        report(f"{label} current", 100 * client.status().counts["current"] / count, "%")

        home.stop()
        start = time.perf_counter()
        assert client.context(paths=[findings[0].sources[0][0]]).findings
        report(f"{label} restart to first answer", time.perf_counter() - start, "s")
        settle(client)
        report(f"{label} restart to every state", time.perf_counter() - start, "s")

        answers = []

        def asked(number):
            return findings[number * 37 % count]

        times = in_turns(
            ROUNDS,
            empty=lambda _: client.hello(),
            words=lambda n: answers.append(client.context(asked(n).intent)),
            again=lambda _: client.hello(),
            path=lambda n: client.context(paths=[asked(n).sources[0][0]]),
        )
        right = sum(
            asked(number).topic in [each.topic for each in (*answer.findings, *answer.more)]
            for number, answer in enumerate(answers)
        )
        report(f"{label} answers with the finding asked for", 100 * right / ROUNDS, "%", "95")
        report(f"{label} in full in an answer", sum(len(a.findings) for a in answers) / ROUNDS)
        empty = times["empty"] + times["again"]
        report(f"{label} empty gRPC call, p50", p50(empty), "ms")
        for name in ("words", "path"):
            report(
                f"{label} context by {name} / empty, p50", p50(times[name]) / p50(empty), "x", "2"
            )
            report(
                f"{label} context by {name} / empty, p99", p99(times[name]) / p99(empty), "x", "4"
            )

        with home.adapter(repo) as adapter:
            times = in_turns(
                ROUNDS // 2,
                ping=lambda _: adapter.request("ping"),
                words=lambda n: adapter.call("get_context", user_intent=asked(n).intent),
            )
        report(f"{label} context over MCP, p50", p50(times["words"]), "ms")
        report(
            f"{label} context over MCP / ping, p50", p50(times["words"]) / p50(times["ping"]), "x"
        )

        daemon = psutil.Process(client.hello().pid)
        before = daemon.memory_info().rss
        report(f"{label} daemon memory", before / 1e6, "MB")
        repo.git("worktree", "add", "-q", str(folder / "second"))
        settle(home.client(folder / "second"))
        report(
            f"{label} a further worktree adds",
            100 * (daemon.memory_info().rss / before - 1),
            "%",
            "10",
        )


def main(short=(100, 1_000, 10_000, 100_000), long=(100, 1_000, 10_000)):
    for count in short:
        measure(count, long=False)
    for count in long:
        measure(count, long=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("short", nargs="*", type=int, metavar="SIZE", help="with short findings")
    parser.add_argument(
        "--long", nargs="+", type=int, default=[], metavar="SIZE", help="100000 takes some minutes"
    )
    sizes = vars(parser.parse_args())
    main(**sizes if any(sizes.values()) else {})
