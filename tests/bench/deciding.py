"""How well deciding lines single out the findings that pytest's real month made misleading.

Run `python -m tests.bench.deciding FOLDER`, where FOLDER/pytest is a clone.
"""

import sys
from collections import Counter
from pathlib import Path

from learnd_daemon.model.lines import compare
from tests import evaluation
from tests.bench.timing import report, scratch
from tests.support import Repo


def by_diff(old, new, lines):
    """Where a diff of the two texts puts `lines`, or None if it says that they changed."""
    rows = compare(old.split("\n"), new.split("\n"))
    kept = [row.new for row in rows if row.mark == " " and lines[0] <= row.old <= lines[1]]
    size = lines[1] - lines[0] + 1
    return (kept[0], kept[-1]) if len(kept) == size == kept[-1] - kept[0] + 1 else None


def main(clones):
    meta = evaluation.meta("pytest")
    harm = {row["finding"]: row["harm"] for row in evaluation.rows("pytest", "false")}
    with scratch() as (folder, home):
        repo = Repo(clones / "pytest").clone(folder / "pytest")
        repo.git("checkout", "-q", meta["commit"])
        client, names = home.client(repo), {}
        for row in evaluation.rows("pytest", "findings"):
            made = client.record(row["topic"], row["statement"], row["sources"], as_is=True)
            names[made.id] = row["id"]
        recorded = {id_: client.inspect(id_).findings[0].sources for id_ in names}
        before = {
            s.path: (repo.root / s.path).read_text()
            for ss in recorded.values()
            for s in ss
            if s.lines
        }
        repo.git("checkout", "-q", meta["month"])
        kinds, followed = Counter(), Counter()
        for id_, name in names.items():
            (finding,) = client.inspect(id_).findings
            kind = finding.reason.partition(":")[0] if finding.state == "stale" else "not stale"
            kind = kind if kind.startswith(("deciding", "not stale")) else "not said"
            kinds[kind, "findings"] += 1
            kinds[kind, harm.get(name, "true")] += 1
            for old, new in zip(recorded[id_], finding.sources, strict=True):
                today = (repo.root / old.path).read_text() if old.lines else ""
                if old.lines and (due := by_diff(before[old.path], today, old.lines)):
                    followed[tuple(new.lines) == due] += 1
    for (kind, what), count in sorted(kinds.items()):
        report(f"{kind}: {what}", count)
    report("sources whose lines a diff finds unchanged", followed.total())
    report("  that are shown at exactly those lines", followed[True])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
