"""What a recheck costs after real drift, and how soon its first page comes with many held.

The drift needs a clone of each repository, in one folder: FOLDER/pytest, flask and httpx. pytest is
followed through its real next month. For the others, tests/changes/history has whether each finding
is true at two older commits (model-labelled). Committing such a tree on top stands in for the drift
of 90 or 365 days.
"""

import argparse
import contextlib
import json
import random
import re
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from learnd import to_dict
from learnd_daemon.model.symbols import Symbol
from learnd_daemon.symbols.resolve import analyse
from tests import evaluation
from tests.bench.timing import in_turns, p50, report, scratch
from tests.changes.shop import pages as pages_of
from tests.support import PROJECT, Repo, settle

HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")


def covered_changes(repo, source):
    """The changed lines of what a source covers, by git's diff rather than learnd's."""
    path, name = source["path"], source.get("symbol")
    if not (repo.root / path).exists():
        return set()
    texts = {"-": repo.git("show", f"HEAD~1:{path}"), "+": (repo.root / path).read_text()}
    symbols = {
        mark: analyse(path, text.encode()).symbol(name) for mark, text in texts.items() if name
    }
    found = {mark: symbol for mark, symbol in symbols.items() if isinstance(symbol, Symbol)}
    if len(found) == 2 and found["-"].fingerprint == found["+"].fingerprint:
        return set()
    changed, numbers = set(), {}
    for line in repo.git("diff", "-U0", "--patience", "HEAD~1", "--", path).split("\n")[4:]:
        if head := HUNK.match(line):
            numbers = {"-": int(head[1]), "+": int(head[2])}
        elif (mark := line[:1]) in numbers:
            spans = found[mark].covered if mark in found else ()
            if line[1:].strip() and (not name or any(a <= numbers[mark] <= b for a, b in spans)):
                changed.add(line)
            numbers[mark] += 1
    return changed


def recheck_all(adapter, true_ids, tally):
    """Page through as an agent that knows the labels. Gives the pages."""
    pages, digests, unjudged, cursor = [], {}, set(), {}
    while True:
        result = adapter.result("pathrule_review_learning", action="recheck", **cursor)
        page, text = result["structuredContent"], result["content"][0]["text"]
        pages.append(page)
        size = len(json.dumps(page))
        tally.update(pages=1, json=size, text=len(text), held=len(page["findings"]))
        tally["largest"] = max(tally["largest"], size, len(text))
        digests |= {c["path"]: c["digest"] for c in page["changes"] if "digest" in c}
        unjudged |= {finding["id"] for finding in page["findings"]} & true_ids
        if unjudged and digests:
            sources = [{"path": path, "digest": digest} for path, digest in digests.items()]
            reply = adapter.call(
                "review_learning", action="confirm", ids=sorted(unjudged), sources=sources
            )
            unjudged -= {outcome["id"] for outcome in reply["outcomes"] if "code" not in outcome}
        if not page["next_cursor"]:
            return pages
        cursor = {"cursor": page["next_cursor"]}


def drift(clones, name, days):
    lines = (PROJECT / f"tests/changes/history/{name}.jsonl").read_text().splitlines()
    labels = [label for label in map(json.loads, lines) if label["days"] == days]
    rows, tally = evaluation.rows(name, "findings"), Counter()
    with scratch() as (folder, home):
        repo = Repo(clones / name).clone(folder / name)
        repo.git("checkout", "-qB", "drift", evaluation.meta(name)["commit"])
        client = home.client(repo)
        made = {
            row["id"]: client.record(row["topic"], row["statement"], row["sources"], as_is=True).id
            for row in rows
        }
        repo.git("read-tree", "-u", "--reset", labels[0]["commit"])
        repo.commit()
        tally["to show"] = len(client.status(all=True).held) + client.status().elsewhere
        true_ids = {made[label["finding"]] for label in labels if label["true"]}
        with home.adapter(repo) as adapter:
            pages = recheck_all(adapter, true_ids, tally)
        listed = {finding["id"] for page in pages for finding in page["findings"]}
        shown = {
            line for p in pages for c in p["changes"] for line in c.get("diff", "").split("\n")
        }
        for row in (row for row in rows if made[row["id"]] in listed):
            wanted = set().union(*(covered_changes(repo, source) for source in row["sources"]))
            tally.update(lines=len(wanted), missed=len(wanted - shown))
        for label in labels:
            finding = client.inspect(made[label["finding"]]).findings[0]
            current = (
                client.inspect(finding.successor_id or finding.id).findings[0].state == "current"
            )
            kind = "true" if label["true"] else "false"
            tally.update({kind: 1, f"{kind} current": current})
    return tally


def real(clones):
    runs = {
        f"after {days} days:": [drift(clones, name, days) for name in ("flask", "httpx")]
        for days in (90, 365)
    }
    runs["both together:"] = [tally for tallies in runs.values() for tally in tallies]
    for label, tallies in runs.items():
        total = sum(tallies, Counter())
        report(f"{label} held findings shown", total["held"], f"of {total['to show']}")
        report(f"{label} changed lines not shown", total["missed"], f"of {total['lines']}", "0")
        for form in ("json", "text"):
            report(
                f"{label} characters a finding, as {form}",
                total[form] / total["held"],
                target="1,500",
            )
        report(f"{label} findings a page", total["held"] / total["pages"], target="10")
        report(f"{label} largest page", max(t["largest"] for t in tallies), target="20,000")
        for kind in ("true", "false"):
            report(
                f"{label} {kind} findings that end current",
                total[f"{kind} current"],
                f"of {total[kind]}",
            )


@contextlib.contextmanager
def surveyed_pytest(clones):
    """A clone with the survey recorded, its client, and the month's commits with their days."""
    meta = evaluation.meta("pytest")
    with scratch() as (folder, home):
        repo = Repo(clones / "pytest").clone(folder / "pytest")
        repo.git("checkout", "-qB", "month", meta["commit"])
        client = home.client(repo)
        for row in evaluation.rows("pytest", "findings"):
            words = row["topic"], row["statement"]
            client.record(*words, row["sources"], cues=row["cues"], as_is=True)
        span = f"{meta['commit']}..{meta['month']}"
        log = repo.git("log", "--first-parent", "--reverse", "--format=%H %cs", span)
        yield repo, client, [line.split() for line in log.splitlines()]


def read_pages(client, tally, **filters):
    """Adds the pages' sizes to `tally`, as text and as the JSON that some clients show."""
    listed = []
    for page in pages_of(client, **filters):
        if page.total:
            as_json = json.dumps(to_dict(page), ensure_ascii=False, separators=(",", ":"))
            tally.update(pages=1, text=len(page.text), JSON=len(as_json))
            tally["findings"] += len(page.findings)
            tally["statements"] += sum(len(finding.statement) for finding in page.findings)
            tally["changes"] += sum(len(change.diff or change.code) for change in page.changes)
            listed += (finding.id for finding in page.findings)
    return listed


def report_pages(label, tally, target):
    report(f"{label} findings shown", tally["findings"], f"on {tally['pages']} pages")
    for part in ("statements", "changes"):
        report(f"{label} characters of {part}", tally[part])
    for form in ("text", "JSON"):
        report(f"{label} characters in all, as {form}", tally[form], target=target)


def report_size(client, commit):
    """Of the commit's pull request report, in kB, or 0 if it holds no finding."""
    reply = client.impact(diff=f"{commit}~1...{commit}", markdown=True)
    return len(reply.text.encode()) / 1000 if reply.held_ids else 0


def report_sizes(label, sizes):
    holding = list(filter(None, sizes))
    report(f"{label} merges that hold a finding", len(holding), f"of {len(sizes)}")
    report(f"{label} their median report", p50(holding), "kB", "3")
    report(f"{label} their largest report", max(holding), "kB", "12")


def month_at_once(clones):
    with surveyed_pytest(clones) as (repo, client, commits):
        repo.git("reset", "-q", "--hard", commits[-1][0])
        read_pages(client, tally := Counter())
        report_pages("pytest's month, at once:", tally, "220,000")
        tally = Counter()
        for batch in client.plan_recheck().batches:
            read_pages(client, tally, ids=[finding.id for finding in batch.findings])
        report_pages("the same, as `learnd recheck` cuts it:", tally, "220,000")
        report_sizes("with no rechecks:", [report_size(client, commit) for commit, _ in commits])


def month_day_by_day(clones):
    """Each evening all that is held is confirmed, which stands in for a correction too."""
    with surveyed_pytest(clones) as (repo, client, commits):
        tally, sizes = Counter(), []
        evenings = {day: commit for commit, day in commits}.values()
        for commit, _ in commits:
            sizes.append(report_size(client, commit))
            if commit in evenings:
                repo.git("reset", "-q", "--hard", commit)
                held = read_pages(client, tally)
                outcomes = client.confirm(ids=held, as_is=True).outcomes if held else ()
                if gone := [outcome.id for outcome in outcomes if outcome.code]:
                    client.retire(gone, "A source is gone.")
        report_pages("pytest's month, day by day:", tally, "450,000")
        report_sizes("with daily rechecks:", sizes)


def module(number, version):
    functions = (
        f"def step_{n}(order):\n    fee = RATE * {n + version}\n    return order.total + fee\n"
        for n in range(10)
    )
    return f"RATE = {number}\n\n\n" + "\n\n".join(functions)


def crowd(count):
    """Each finding cites three functions, in its own file and the next. All of them change."""
    paths = [f"src/p{n % 20}/m{n}.py" for n in range(count // 10)]
    with scratch() as (folder, home):
        repo = Repo.create(folder / "shop", {path: module(n, 2) for n, path in enumerate(paths)})
        repo.write({path: module(n, 0) for n, path in enumerate(paths)})
        repo.commit()
        client = home.client(repo)

        def record(n):
            chance = random.Random(n)
            own, other = paths[n // 10], paths[(n // 10 + 1) % len(paths)]
            words = " ".join(f"w{chance.randrange(50_000)}" for _ in range(100))
            sources = [f"{own}::step_{n % 10}", f"{own}::RATE", f"{other}::step_{n % 10}"]
            return client.record(f"topic{n}", words, sources, as_is=True).id

        made = record(0)
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(record, range(1, count)))
        repo.write({path: module(n, 1) for n, path in enumerate(paths)})
        repo.commit()
        start = time.perf_counter()
        client.inspect(state="replaced")
        label = f"{count:,} held:"
        report(
            f"{label} reading the changed files, before any call", time.perf_counter() - start, "s"
        )
        start = time.perf_counter()
        first = client.recheck(with_text=True)
        report(
            f"{label} first page, git not yet asked",
            (time.perf_counter() - start) * 1000,
            "ms",
            "1,000",
        )
        assert first.total == count
        settle(client)
        times = in_turns(
            5,
            **{
                "first page again": lambda _: client.recheck(with_text=True),
                "next page": lambda _: client.recheck(cursor=first.next_cursor, with_text=True),
                "inspect one": lambda _: client.inspect(made),
                "status": lambda _: client.status(),
                "pull request report": lambda _: client.impact(diff="HEAD~1...HEAD", markdown=True),
            },
        )
        for name, taken in times.items():
            report(f"{label} {name}", p50(taken), "ms")
        repo.git("switch", "-qc", "older", "HEAD~2")
        client.inspect(state="replaced")
        start = time.perf_counter()
        assert client.status().elsewhere == count
        taken = (time.perf_counter() - start) * 1000
        report(f"{label} telling that all are a newer branch's, in status", taken, "ms")


def main(clones="", counts=(300, 3_000)):
    if clones:
        month_at_once(Path(clones))
        month_day_by_day(Path(clones))
        real(Path(clones))
    for count in counts:
        crowd(count)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", metavar="FOLDER", nargs="?", default="")
    parser.add_argument("--counts", type=int, nargs="*", default=(300, 3_000), help="held findings")
    main(**vars(parser.parse_args()))
