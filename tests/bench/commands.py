"""Whole commands against `python -c "import grpc"`, and every other call at two sizes."""

import subprocess
import sys

from tests.bench import corpus
from tests.bench.timing import in_turns, p50, report, scratch
from tests.support import LEARND, settle


def measure(count):
    with scratch() as (folder, home):
        repo = corpus.repository(folder / "stdlib")
        client = home.client(repo)
        findings = corpus.load(client, repo, count)

        def run(*command, cwd=repo):
            def job(_):
                done = subprocess.run(
                    command, cwd=cwd, env=home.env, capture_output=True, check=True
                )
                assert done.stdout or command[0] != LEARND
                return done.stdout

            return job

        def start_adapter(_):
            with home.adapter(repo) as adapter:
                assert adapter.call("get_context", user_intent=findings[0].intent)["findings"]

        whole = {
            "import grpc": run(sys.executable, "-P", "-c", "import grpc"),
            "learnd status": run(LEARND, "status"),
            "learnd context": run(LEARND, "context", findings[0].intent),
            "learnd list": run(LEARND, "list"),
            "learnd list --json": run(LEARND, "list", "--json"),
            "learnd list --sort used": run(LEARND, "list", "--sort", "used"),
            "learnd log": run(LEARND, "log"),
        }
        for finding in findings[:200]:
            client.context(finding.intent, with_text=True)
        times = in_turns(20, **whole)
        times |= in_turns(
            3, **{"learnd export": run(LEARND, "export"), "adapter start": start_adapter}
        )
        (folder / "export").write_bytes(run(LEARND, "export")(0))
        empty = corpus.repository(folder / "empty")
        times |= in_turns(
            1, **{"learnd import": run(LEARND, "import", folder / "export", cwd=empty)}
        )
        settle(home.client(empty))

        # Half of the cited files change.
        changed = sorted({finding.sources[0][0] for finding in findings})[::2]
        repo.write({path: b"# new\n" + (repo.root / path).read_bytes() for path in changed})
        stale = [finding.id for finding in client.inspect(state="stale").findings]
        settle(client)
        made = []

        def record(number):
            topic, statement, sources, *_ = findings[number]
            reply = client.record(
                f"again {topic}"[:120], statement[::-1], [sources[0][0]], as_is=True
            )
            made.append(reply.id)

        def check(value):
            assert value

        calls = {
            "status, half stale": lambda _: check(client.status().held),
            "show": lambda n: check(
                any(s.diff for s in client.inspect(stale[n][:10]).findings[0].sources)
            ),
            "learnd show": lambda n: run(LEARND, "show", stale[n])(n),
            "learnd upkeep status": run(LEARND, "upkeep", "status"),
            "learnd recheck --dry-run": run(LEARND, "recheck", "--dry-run"),
            "learnd retire": lambda n: run(LEARND, "retire", stale[n], "--reason", "Gone.")(n),
            "learnd undo": lambda n: run(LEARND, "undo", stale[n], "--yes")(n),
            "impact of a file": lambda n: check(client.impact([changed[n]]).findings),
            "impact of the whole diff": lambda _: check(client.impact(diff="HEAD").findings),
            "confirm": lambda n: check(client.confirm(stale[n], as_is=True).state != "stale"),
            "record": record,
            "resolve": lambda n: client.resolve(made[n], stale[n], "distinct"),
            "retract": lambda n: client.retract(made[n]),
        }
        return {name: p50(taken) for name, taken in (times | in_turns(10, **calls)).items()}


def main():
    small, large = measure(1_000), measure(10_000)
    for name in ("learnd status", "learnd context", "learnd list", "learnd list --json"):
        report(f"{name} / import grpc, 10,000", large[name] / large["import grpc"], "x", "2")
    for name, taken in large.items():
        report(f"{name}: {small[name]:,.1f} ms at 1,000; at 10,000", taken, "ms")


if __name__ == "__main__":
    main()
