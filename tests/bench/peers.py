"""learnd beside its peers: each through its own MCP server, on the same findings, in turns.

`make peers` installs them. Each gets a scratch home and a repository of its own.
"""

import contextlib
import json
import os
import subprocess
import time

from tests.bench import corpus
from tests.bench.timing import in_turns, p50, report, scratch
from tests.support import LEARND, PROJECT, Adapter, settle

PEERS = PROJECT / ".cache/peers"
LEGENDARY = PEERS / "legendary/bin/legendary"
BETTERMEMORY = PEERS / "bettermemory/bin/bettermemory"
SERVER_MEMORY = PEERS / "server-memory/node_modules/.bin/mcp-server-memory"
ROUNDS = 60
THINKING_SECONDS = 0.25


def compare(label, findings, ours, theirs, target=""):
    """Each job takes a finding, and returns an answer that should mention it."""
    answers = {"ours": [], "theirs": []}
    asked = [findings[number * 13 % len(findings)] for number in range(ROUNDS)]
    times = in_turns(
        ROUNDS,
        # The first call after the other side has run finds every cache cold, so it is not timed.
        warm=lambda n: ours(findings[(n * 13 + 1) % len(findings)]),
        ours=lambda n: answers["ours"].append(ours(asked[n])),
        theirs=lambda n: answers["theirs"].append(theirs(asked[n])),
    )
    for side, name in (("ours", "learnd"), ("theirs", "peer")):
        right = sum(f.statement[:40] in str(a) for f, a in zip(asked, answers[side], strict=True))
        report(f"{label}: {name} ({right} of {ROUNDS} right)", p50(times[side]), "ms")
    report(f"{label}: peer / learnd", p50(times["theirs"]) / p50(times["ours"]), "x", target)


@contextlib.contextmanager
def arena():
    with scratch() as (folder, home):
        repo = corpus.repository(folder / "stdlib")
        (folder / "peer-home").mkdir()
        env = {"HOME": str(folder / "peer-home"), "PATH": os.environ["PATH"]}
        with home.adapter(repo) as learnd:
            yield home, repo, learnd, repo.clone(folder / "peer"), env


def serve(command, repo, env):
    return Adapter(command, repo, env, stderr=subprocess.DEVNULL)


def search(learnd):
    return lambda finding: learnd.call("get_context", user_intent=finding.intent)


def narrowing(finding, lines, by_symbol):
    if lines and by_symbol and finding.symbol:
        return {"symbol": finding.symbol}
    return {"lines": lines} if lines else {}


def record(learnd, finding, by_symbol):
    cited = [{"path": p} | narrowing(finding, lines, by_symbol) for p, lines in finding.sources]
    learnd.call("record_learning", topic=finding.topic, statement=finding.statement, sources=cited)


def remember(peer, finding, by_symbol):
    anchors = [{"file": p} | narrowing(finding, lines, by_symbol) for p, lines in finding.sources]
    reply = peer.result(
        "remember", type="decision", title=finding.topic, body=finding.statement, anchors=anchors
    )
    assert not reply.get("isError"), reply


def report_read(command, root, variables, path):
    """Runs a hook as an agent's client does after a read, in a new conversation."""
    event = {
        "session_id": os.urandom(8).hex(),
        "cwd": str(root),
        "hook_event_name": "PostToolUse",
        "tool_name": "Read",
        "tool_input": {"file_path": str(root / path)},
    }
    stdin = json.dumps(event).encode()
    return subprocess.run(command, cwd=root, env=variables, input=stdin, capture_output=True).stdout


def recording_a_symbol():
    """Each finding cites a file that neither side has seen, so no cache helps."""
    with arena() as (home, repo, learnd, theirs, env):
        subprocess.run([LEGENDARY, "init"], cwd=theirs, env=env, check=True, capture_output=True)
        by_file = {}
        for finding in corpus.generate(1_000):
            if finding.symbol and len(finding.sources) == 1:
                by_file.setdefault(finding.sources[0][0], finding)
        findings = list(by_file.values())[: 2 * ROUNDS]

        def read(finding):
            report_read([LEARND, "hook", "claude"], repo.root, home.env, finding.sources[0][0])

        with serve([LEGENDARY, "mcp"], theirs, env) as peer:

            def race(label, findings, before, target):
                times = in_turns(
                    len(findings),
                    before=lambda n: before(findings[n]),
                    # An agent's next call comes after its model has answered.
                    think=lambda _: time.sleep(THINKING_SECONDS),
                    ours=lambda n: record(learnd, findings[n], by_symbol=True),
                    think_again=lambda _: time.sleep(THINKING_SECONDS),
                    theirs=lambda n: remember(peer, findings[n], by_symbol=True),
                )
                ours, peers = p50(times["ours"]), p50(times["theirs"])
                report(f"record a symbol, {label}: learnd", ours, "ms")
                report(f"record a symbol, {label}: legendary", peers, "ms")
                report(f"record a symbol, {label}: peer / learnd", peers / ours, "x", target)

            race("cold", findings[::2], lambda _: None, "1")
            race("file read earlier", findings[1::2], read, "2")


def legendary(by_symbol):
    with arena() as (home, repo, learnd, theirs, env):
        subprocess.run([LEGENDARY, "init"], cwd=theirs, env=env, check=True, capture_output=True)
        findings, form = list(corpus.generate(1_000)), "symbols" if by_symbol else "lines"
        print(f"legendary, with functions cited by {form}")

        with serve([LEGENDARY, "mcp"], theirs, env) as peer:
            times = in_turns(
                len(findings),
                ours=lambda n: record(learnd, findings[n], by_symbol),
                theirs=lambda n: remember(peer, findings[n], by_symbol),
            )
            report("record, to 1,000: learnd", p50(times["ours"]), "ms")
            report("record, to 1,000: legendary", p50(times["theirs"]), "ms")
            report(
                "record, to 1,000: peer / learnd",
                p50(times["theirs"]) / p50(times["ours"]),
                "x",
                "2",
            )
            settle(home.client(repo))
            compare(
                "legendary, search, 1,000",
                findings,
                search(learnd),
                lambda f: peer.result("recall", query=f.intent),
                "100",
            )

            def in_hand(finding):
                return finding.topic.split()[0], [finding.sources[0][0]]

            compare(
                "legendary, a name and its path, 1,000",
                findings,
                lambda f: learnd.call(
                    "get_context", user_intent=in_hand(f)[0], paths=in_hand(f)[1]
                ),
                lambda f: peer.result("recall", query=in_hand(f)[0], files_in_focus=in_hand(f)[1]),
                "8",
            )

        def hook(command, root, variables):
            def run(finding):
                return report_read(command, root, variables, finding.sources[0][0])

            return run

        ours = hook([LEARND, "hook", "claude"], repo.root, home.env)
        compare(
            "legendary, hook, 1,000",
            findings,
            ours,
            hook([LEGENDARY, "surface"], theirs.root, env),
            "5",
        )


def bettermemory():
    with arena() as (home, repo, learnd, theirs, env), serve([BETTERMEMORY], theirs, env) as peer:
        findings = corpus.load(home.client(repo), repo, 100)
        for finding in findings:
            content, claims = (
                f"{finding.statement} {finding.topic}",
                [p for p, _ in finding.sources],
            )
            gates = ("transient", "scope_mismatch", "credential", "user_claim")
            waived = {f"acknowledge_{gate}": True for gate in gates}
            peer.result(
                "memory_write",
                content=content,
                scopes=["bench"],
                claims=claims,
                force=True,
                **waived,
            )
        compare(
            "bettermemory, search, 100",
            findings,
            search(learnd),
            lambda f: peer.result("memory_search", query=f.intent),
            "100",
        )


def server_memory():
    with arena() as (home, repo, learnd, theirs, env):
        findings = corpus.load(home.client(repo), repo, 10_000)
        env["MEMORY_FILE_PATH"] = f"{env['HOME']}/memory.jsonl"
        with serve([SERVER_MEMORY], theirs, env) as peer:
            entities = [
                {"name": f"{f.topic} {n}", "entityType": "finding", "observations": [f.statement]}
                for n, f in enumerate(findings)
            ]
            peer.result("create_entities", entities=entities)
            # It matches substrings, so it is asked for the very topic.
            compare(
                "server-memory, search, 10,000",
                findings,
                search(learnd),
                lambda f: peer.result("search_nodes", query=f.topic),
                "6",
            )


def main():
    if not all(program.exists() for program in (LEGENDARY, BETTERMEMORY, SERVER_MEMORY)):
        print("The peers are not installed: run `make peers`.")
        return
    recording_a_symbol()
    legendary(by_symbol=False)
    legendary(by_symbol=True)
    bettermemory()
    server_memory()


if __name__ == "__main__":
    main()
