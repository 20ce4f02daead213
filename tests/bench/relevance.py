"""Ranking and conflicts on tests/eval, through the real MCP adapter.

It needs a clone of each repository, in one folder: FOLDER/flask, FOLDER/httpx, FOLDER/click.
"""

import argparse
import json
from collections import Counter
from pathlib import Path
from statistics import mean

from tests import evaluation
from tests.bench.timing import report, scratch
from tests.support import Repo, settle, wait_for


def record(adapter, row, whole_files):
    sources = [{"path": s["path"]} if whole_files else s for s in row["sources"]]
    text = {name: row[name] for name in ("topic", "statement")}
    return adapter.call("record_learning", **text, sources=sources)


def measure(name, clones, config, whole_files):
    """Gives each answerable query's recall, each other's count of findings, and tallies."""
    with scratch(config) as (folder, home):
        repo = Repo(clones / name).clone(folder / name)
        repo.git("checkout", "-q", evaluation.meta(name)["commit"])
        client, recalls, unwanted, tally = home.client(repo), [], [], Counter()
        with home.adapter(repo) as adapter:
            rows = evaluation.rows(name, "findings")
            ids = {row["id"]: record(adapter, row, whole_files)["id"] for row in rows}
            tally.update(findings=len(ids), current=client.status().counts["current"])
            settle(client)
            if config:
                wait_for(lambda: client.status().semantic == "ready", 600)
            for query in evaluation.rows(name, "queries"):
                reply = adapter.call(
                    "get_context", user_intent=query["intent"], paths=query["paths"]
                )
                given = [finding["id"] for finding in reply["findings"]]
                if query["relevant"]:
                    recalls.append(mean(ids[id_] in given[:5] for id_ in query["relevant"]))
                    tally.update(answers=1, given=len(given), characters=len(json.dumps(reply)))
                else:
                    unwanted.append(len(given))
            for pair in evaluation.rows(name, "pairs"):
                reply, label = record(adapter, pair, whole_files), pair["label"]
                tally[label] += 1
                tally[f"{label} held"] += reply["state"] == "conflict"
                tally[f"{label} named"] += ids[pair["base"]] in [f["id"] for f in reply["related"]]
                if label == "agrees":
                    both = {"id": reply["id"], "other_id": ids[pair["base"]]}
                    settled = adapter.call(
                        "review_learning", action="resolve", verdict="agree", **both
                    )
                    tally["released"] += settled["state"] == "current"
                adapter.call("review_learning", action="retract", id=reply["id"])
    return recalls, unwanted, tally


def main(clones, model="", whole_files=False, groups=(evaluation.TUNED_ON, evaluation.HELD_OUT)):
    config = model and f"semantic_model = {json.dumps(model)}"
    for names in groups:
        results = [measure(name, Path(clones), config, whole_files) for name in names]
        recalls, unwanted = ([x for result in results for x in result[part]] for part in (0, 1))
        tally, label = sum((result[2] for result in results), Counter()), " + ".join(names) + ":"
        report(f"{label} recall@5", mean(recalls), target="0.90" if model else "0.75")
        report(f"{label} findings for a query with no answer", mean(unwanted), target="1.5")
        report(f"{label} findings for any other", tally["given"] / tally["answers"])
        report(f"{label} characters in such an answer", tally["characters"] / tally["answers"])
        for what, part, whole in (
            ("current together", "current", "findings"),
            ("contradictions held", "contradicts held", "contradicts"),
            ("rivals among the reply's neighbours", "contradicts named", "contradicts"),
            ("compatible pairs held", "compatible held", "compatible"),
            ("agreeing pairs current after one call", "released", "agrees"),
        ):
            report(f"{label} {what}", tally[part], f"of {tally[whole]}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", metavar="FOLDER")
    parser.add_argument("--model", default="", help="also rank with this embedding model")
    parser.add_argument("--whole-files", action="store_true", help="cite no symbols or lines")
    main(**vars(parser.parse_args()))
