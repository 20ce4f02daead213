"""pytest's real month, day by day, with `learnd upkeep run` each evening.

It needs a clone of pytest in the folder CLONES. By default the agent is a script that goes by the
labels (model-labelled): it vouches for each finding that the month leaves true, and leaves the
others held. With --own-agent it is the `claude` on PATH, which spends whatever that spends.
"""

import argparse
import json
import os
import re
import shlex
import sys
import time
from collections import Counter
from pathlib import Path

from tests import evaluation
from tests.bench.timing import p50, report, scratch
from tests.support import PROJECT, Adapter, Repo

FINDINGS = evaluation.rows("pytest", "findings")
FALSE = {row["finding"]: row["harm"] for row in evaluation.rows("pytest", "false")}
TRUE_TOPICS = {row["topic"] for row in FINDINGS if row["id"] not in FALSE}


def judge(learnd, page):
    """It does nothing about a true finding whose confirmation is refused, as a model might."""
    sources = [
        {key: change[key] for key in ("path", "search", "digest") if change.get(key)}
        for change in page.get("changes", ())
        if change.get("digest")
    ]
    if ids := [each["id"] for each in page.get("findings", ()) if each["topic"] in TRUE_TOPICS]:
        learnd.call("review_learning", action="confirm", ids=ids, sources=sources)


def act_as_claude():
    """One conversation. Its reported input tokens are the characters of its pages, over four."""
    server = json.loads(sys.argv[sys.argv.index("--mcp-config") + 1])["mcpServers"]["learnd"]
    call = json.loads(re.search(r"with (\{.*\})\.", sys.stdin.read())[1])
    shown = 0
    with Adapter([server["command"], *server["args"]], "/", server["env"]) as learnd:
        learnd.request("tools/list")
        while call:
            result = learnd.result("pathrule_review_learning", **call)
            page = result["structuredContent"]
            shown += len(result["content"][0]["text"])
            judge(learnd, page)
            call = page.get("next_cursor") and {"action": "recheck", "cursor": page["next_cursor"]}
    use = {"type": "tool_use", "name": "pathrule_review_learning"}
    print(json.dumps({"type": "assistant", "message": {"content": [use]}}))
    print(json.dumps({"type": "result", "usage": {"input_tokens": shown // 4}}))


def scripted_agent(folder):
    """The environment in which `claude` is `act_as_claude`."""
    program = folder / "bin/claude"
    program.parent.mkdir()
    python = f"PYTHONPATH={shlex.quote(str(PROJECT))} exec {shlex.quote(sys.executable)}"
    program.write_text(f'#!/bin/sh\n{python} -m tests.bench.upkeep "$@"\n')
    program.chmod(0o755)
    return {"PATH": f"{program.parent}:{os.defpath}", "HOME": str(folder)}


def evenings(repo):
    """Each day with its last merge."""
    meta = evaluation.meta("pytest")
    span = f"{meta['commit']}..{meta['month']}"
    log = repo.git("log", "--first-parent", "--reverse", "--format=%cs %H", span)
    return list(dict(line.split() for line in log.splitlines()).items())


def current(client):
    """By the statement, so that a finding which has followed its code still counts."""
    return {f.statement for f in client.inspect(state="current", page_size=1_000).findings}


def report_hook(home, repo, client, env):
    """What upkeep adds to a conversation's start, in turns with the same hook without it."""
    consent, times = client.upkeep_status().consent, {"on": [], "off": []}
    event = {"hook_event_name": "SessionStart", "source": "startup", "cwd": str(repo.root)}
    for number, state in enumerate(["on", "off"] * 30):
        client.set_upkeep(consent if state == "on" else None)
        given, began = json.dumps(event | {"session_id": str(number)}), time.perf_counter()
        home.run(repo, "hook", "claude", input=given, env=env)
        times[state].append(time.perf_counter() - began)
    report("the start hook with upkeep on, over off", p50(times["on"]) / p50(times["off"]), "x")


def main(clones, days=None, own_agent=False):
    with scratch() as (folder, home):
        repo = Repo(Path(clones, "pytest")).clone(folder / "pytest")
        repo.git("checkout", "-qB", "month", evaluation.meta("pytest")["commit"])
        client = home.client(repo)
        for row in FINDINGS:
            words = row["topic"], row["statement"]
            client.record(*words, row["sources"], cues=row["cues"], as_is=True)
        env = {} if own_agent else scripted_agent(folder)
        # The month passes in one real day, so the limit must last for all of it.
        home.run(repo, "upkeep", "on", "--yes", "--agent", "claude", "--minutes", "1440", env=env)
        print(f"Replaying in {repo.root}, with LEARND_HOME={home.path}", flush=True)
        true = {row["statement"] for row in FINDINGS if row["id"] not in FALSE}
        shares, totals = [], Counter()
        for day, commit in evenings(repo)[:days]:
            repo.git("reset", "-q", "--hard", commit)
            run = home.json(repo, "upkeep", "run", env=env)
            counts = {key: len(run[key]) for key in ("confirmed", "corrected", "retired", "left")}
            totals.update(counts, conversations=run["conversations"], **run["cost"])
            shares.append(100 * len(true & current(client)) / len(true))
            print(f"{day}  {shares[-1]:5.1f}% of the true ones current  {counts}", flush=True)
            for outcome in ("corrected", "retired", "left") if own_agent else ():
                print(*(f"  {outcome}: {finding['topic']}" for finding in run[outcome]), sep="\n")
        report("true findings current, on the worst day", min(shares), "%", "90")
        report("  and on the last", shares[-1], "%")
        alive = current(client)
        still = [row for row in FINDINGS if row["id"] in FALSE and row["statement"] in alive]
        report("findings that are false by the month's end, and current now", len(still))
        for name in ("conversations", "confirmed", "corrected", "retired", "left", "input_tokens"):
            report(f"in {len(shares)} days: {name.replace('_', ' ')}", totals[name])
        report_hook(home, repo, client, env)


if __name__ == "__main__":
    if "--mcp-config" in sys.argv:
        sys.exit(act_as_claude())
    parser = argparse.ArgumentParser(prog="python -m tests.bench.upkeep", description=__doc__)
    parser.add_argument("clones", metavar="CLONES")
    parser.add_argument("--days", type=int, metavar="N", help="only the first so many")
    parser.add_argument("--own-agent", action="store_true", help="use the `claude` on PATH")
    main(**vars(parser.parse_args()))
