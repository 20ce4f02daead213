"""Search sources: what they add to a delivery, and that none is ever delivered stale."""

import time

from tests import search_trials
from tests.bench import corpus
from tests.bench.timing import in_turns, p50, p99, report, scratch
from tests.support import Repo, ids, settle

TRIALS = 2_000


def delivery(count):
    """`count` files of real code, and two findings alike but for a search over them all."""
    sources = sorted(corpus.STDLIB.glob("[a-z]*.py"))
    with scratch() as (folder, home):
        files = {
            f"src/part{number // 10}/file{number}.py": sources[number % len(sources)].read_bytes()
            for number in range(count)
        }
        cited = ["src/part0/file0.py", "src/part1/file10.py", "src/part2/file20.py"]
        files[cited[0]] += b"charge_card()\n"
        repo = Repo.create(folder / "repo", files)
        client = home.client(repo)
        prose = " It is as long as a real finding is." * 18
        search = {"path": "src", "search": "charge_card("}
        plain = client.record("ledger", f"Entries balance.{prose}", cited, as_is=True).id
        time.sleep(60)  # Files this new are read again each time.
        start = time.perf_counter()
        searched = client.record("payments", "One helper.", [*cited, search], as_is=True).id
        report(f"{count:,} files: record a search", 1000 * (time.perf_counter() - start), "ms")
        settle(client)

        def ask(topic, id_):
            assert ids(client.context(topic)) == [id_]

        times = in_turns(
            300, plain=lambda _: ask("ledger", plain), search=lambda _: ask("payments", searched)
        )
        report("  a delivery without a search, p50", p50(times["plain"]), "ms")
        added = p50(times["search"]) - p50(times["plain"])
        report("  a search adds, p50", added, "ms", "5" if count == 500 else "")
        report("  a delivery with a search, p99", p99(times["search"]), "ms")
        changes = {
            "an edit": lambda number: {"src/part3/file30.py": f"x = {number}\n"},
            "a new file": lambda number: {f"src/part4/new{number}.py": ""},
        }
        for name, change in changes.items():
            delays = []
            for number in range(30):
                repo.write(change(number))
                delays += in_turns(1, search=lambda _: ask("payments", searched))["search"]
            report(f"  a delivery with a search, just after {name}, p50", p50(delays), "ms")


def trials():
    def age(trial):
        """Let signatures grow old enough to be trusted, now and then."""
        time.sleep(2.1 if trial % 50 == 0 else 0)

    with scratch() as (folder, _):
        counts = search_trials.run(folder, TRIALS, seed=2, between=age)
    report(f"{TRIALS:,} trials, watcher on and off: stale deliveries", counts.pop("stale"), "", "0")
    report("  wrongly held", counts.pop("wrongly held"), "", "0")
    report("  answers that had to hold the finding", counts.pop("due to be held"))
    for change, count in sorted(counts.items()):
        report(f"  trials in which {change} changed the lines", count)


def main():
    delivery(500)
    delivery(4_900)
    trials()


if __name__ == "__main__":
    main()
