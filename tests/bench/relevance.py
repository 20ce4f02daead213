"""What is given and how much of it helps, on tests/eval, through the real MCP adapter and hooks.

It needs a clone of each repository in one folder: FOLDER/flask, and httpx, click and scrapy.
"""

import argparse
import json
import random
import re
import shutil
from collections import Counter
from pathlib import Path
from statistics import mean

from tests import evaluation
from tests.bench import corpus
from tests.bench.timing import report, scratch
from tests.conversations.conversation import Conversation
from tests.evaluation import Answer
from tests.support import Repo, settle, wait_for

FIGURES = ("precision in full", "recall in full", "recall with topics", "in full when none helps")
# By whether the findings have cues, and the kind of query.
TARGETS = {
    (True, "queries"): ("0.80", "0.85", "0.97", "0.5"),
    (True, "titles"): ("0.50", "0.60", "0.87", "0.8"),
    (False, "queries"): ("0.70", "0.53", "0.67", "0.07"),
    (False, "titles"): ("0.53", "0.49", "0.78", "0.54"),
}
CHATTER = (
    "I have been staring at this all morning and I am not getting anywhere.",
    "Please keep the change small, and do not touch anything unrelated.",
    "Make sure the existing tests still pass, and add a new one if it makes sense.",
    "Explain what you find before you change any code.",
    "When you are done, commit it with a good message.",
)


def checked_out(clones, name, folder):
    repo = Repo(clones / name).clone(folder / name)
    repo.git("checkout", "-q", evaluation.meta(name)["commit"])
    return repo


def record(adapter, row, cues=True):
    fields = {name: row[name] for name in ("topic", "statement", "sources")}
    return adapter.call("record_learning", **fields, cues=row.get("cues", []) if cues else [])


def ask(adapter, query, names):
    """`names` has the name in tests/eval of each finding's id."""
    reply = adapter.call("get_context", user_intent=query["intent"], paths=query.get("paths", []))
    full, topics = ([names[each["id"]] for each in reply[tier]] for tier in ("findings", "more"))
    return Answer(query["relevant"], full, topics)


def measure(name, clones, config, titles, cues):
    """The answers to each kind of query, and a tally of what records were told of each other."""
    with scratch(config) as (folder, home):
        repo = checked_out(clones, name, folder)
        client, tally, names = home.client(repo), Counter(), {}
        with home.adapter(repo) as adapter:
            for row in evaluation.rows(name, "findings"):
                reply = record(adapter, row, cues)
                names[reply["id"]] = row["id"]
                tally.update(findings=1, noise=len(reply["related"]))
            tally["current"] = client.status().counts["current"]
            if config:
                wait_for(lambda: client.status().semantic == "ready", 600)
            queries = {"queries": evaluation.rows(name, "queries")}
            if titles and (titles / name / "titles.jsonl").exists():
                queries["titles"] = evaluation.rows(name, "titles", titles)
            answers = {k: [ask(adapter, q, names) for q in some] for k, some in queries.items()}
            tally += pairs(adapter, name, {row: id_ for id_, row in names.items()})
    return answers, tally


def pairs(adapter, name, ids):
    tally = Counter()
    for pair in evaluation.rows(name, "pairs"):
        reply, label, base = record(adapter, pair), pair["label"], ids[pair["base"]]
        tally[label] += 1
        tally[f"{label} held"] += reply["state"] == "conflict"
        tally[f"{label} named"] += base in [other["id"] for other in reply["related"]]
        if label == "agrees":
            both = {"id": reply["id"], "other_id": base}
            settled = adapter.call("review_learning", action="resolve", verdict="agree", **both)
            tally["released"] += settled["state"] == "current"
        adapter.call("retract_learning", id=reply["id"])
    return tally


def ranking(names, clones, config, titles, cues):
    results = [measure(name, clones, config, titles, cues) for name in names]
    label = f"{' + '.join(names)}, {'cues' if cues else 'no cues'}:"
    for kind in results[0][0]:
        figures = evaluation.figures([each for answers, _ in results for each in answers[kind]])
        for what, value, target in zip(FIGURES, figures, TARGETS[cues, kind], strict=True):
            report(f"{label} {kind}, {what}", value, target=target)
    tally = sum((tally for _, tally in results), Counter())
    for what, part, whole in (
        ("current together", "current", "findings"),
        ("related, in all their records", "noise", "findings"),
        ("contradictions held", "contradicts held", "contradicts"),
        ("rivals in related", "contradicts named", "contradicts"),
        ("duplicates in related", "agrees named", "agrees"),
        ("compatible pairs held", "compatible held", "compatible"),
        ("agreeing pairs current after one call", "released", "agrees"),
    ):
        report(f"{label} {what}", tally[part], f"of {tally[whole]}")


def silence(clones, config):
    """Each task on a young workspace, without the findings that the task itself led to."""
    given = 0
    for task in evaluation.rows(evaluation.YOUNG, "queries"):
        with scratch(config) as (folder, home):
            repo = Repo(clones / evaluation.YOUNG).clone(folder / "repo", "--no-checkout")
            rows = evaluation.rows(evaluation.YOUNG, "findings")
            rows = [row for row in rows if row["id"] not in task["relevant"]]
            cited = {source["path"] for row in rows for source in row["sources"]}
            repo.git("checkout", evaluation.meta(evaluation.YOUNG)["commit"], "--", *cited)
            with home.adapter(repo) as adapter:
                names = {record(adapter, row)["id"]: row["id"] for row in rows}
                if config:
                    wait_for(lambda: home.client(repo).status().semantic == "ready", 600)  # noqa: B023
                given += len(ask(adapter, task, names).full)
    report("young workspace: in full over all tasks, where none helps", given, target="2")


def conversations(clones):
    """A start, a wordy prompt and a first call, among 75 findings padded to 900 characters."""
    with scratch() as (folder, home):
        repo, chance = checked_out(clones, "flask", folder), random.Random(1)
        shutil.copytree(checked_out(clones, "httpx", folder).root / "httpx", repo.root / "httpx")
        rows = (evaluation.rows("flask", "findings") + evaluation.rows("httpx", "findings"))[:75]
        sizes, repeats, answers, names = [], 0, [], {}
        with home.adapter(repo) as adapter:
            for row in rows:
                padded = f"{row['statement']} {corpus.prose(chance, 200)}"[:900]
                names[record(adapter, row | {"statement": padded})["id"][:8]] = row["id"]
            settle(home.client(repo))
            for query in evaluation.rows("flask", "queries"):
                agent, intent = Conversation(home, repo.root), query["intent"]
                start = agent.start()
                prompted = agent.prompt(" ".join([f"{intent}.", *chance.sample(CHATTER, 2)]))
                reply = agent.call(adapter, "get_context", {"user_intent": intent})
                sizes.append(len(start) + len(prompted) + len(json.dumps(reply)))
                unasked = re.findall(r"- \[(\w+)\].*\n  Sources", prompted)
                repeats += sum(finding["id"][:8] in unasked for finding in reply["findings"])
                answers.append(Answer(query["relevant"], [names[id_] for id_ in unasked], []))
    report("conversation: characters by its first call", mean(sizes), target="5,000")
    report("conversation: findings given twice", repeats, target="0")
    for what, value in zip(FIGURES, evaluation.figures(answers), strict=True):
        if "topics" not in what:
            report(f"conversation: for the prompt alone, {what}", value)


def main(clones, titles=None, model=""):
    config = model and f"semantic_model = {json.dumps(model)}"
    for names in (evaluation.TUNED_ON, evaluation.HELD_OUT):
        for cues in (True, False):
            ranking(names, clones, config, titles, cues)
    silence(clones, config)
    conversations(clones)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", metavar="FOLDER", type=Path)
    parser.add_argument(
        "--titles", type=Path, metavar="DIR", help="also ask DIR/flask/titles.jsonl and the like"
    )
    parser.add_argument("--model", default="", help="also rank with this embedding model")
    main(**vars(parser.parse_args()))
