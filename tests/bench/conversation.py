"""What learnd adds to a conversation on a surveyed pytest, through the real hooks and MCP adapter.

It needs a clone of pytest at FOLDER/pytest.
"""

import argparse
import json
import re
from pathlib import Path
from statistics import mean

from tests import evaluation
from tests.bench.relevance import checked_out
from tests.bench.timing import report, scratch
from tests.conversations.conversation import Conversation
from tests.support import settle, wait_for

_ENTRY = re.compile(r"^- \[(\w+)\].*(\n  Sources)?", re.MULTILINE)


def standing(home, repo):
    with home.adapter(repo) as adapter:
        tools = adapter.request("tools/list")["tools"]
        loaded = [tool for tool in tools if tool.get("_meta", {}).get("anthropic/alwaysLoad")]
        shown = [{k: tool[k] for k in ("name", "description", "inputSchema")} for tool in loaded]
        return len(adapter.info["instructions"] + json.dumps(shown))


def change(agent, repo, rows):
    """What hooks add while the agent reads the findings' files, and rewrites a line of each."""
    sources = [source for row in rows for source in row["sources"] if "lines" in source]
    added = [agent.read(path) for path in dict.fromkeys(source["path"] for source in sources)]
    for row in rows:
        source = next(source for source in row["sources"] if "lines" in source)
        lines = (repo.root / source["path"]).read_text().split("\n")
        lines[source["lines"][0] - 1] += "  # changed"
        lines.insert(source["lines"][1], re.match(" *", lines[source["lines"][1] - 1])[0] + "pass")
        repo.write({source["path"]: "\n".join(lines)})
        added += [agent.edit(source["path"]), agent.shell("git status -s")]
    repo.git("checkout", ".")
    return sum(map(len, added))


def main(clones, model=""):
    with scratch(model and f"semantic_model = {json.dumps(model)}") as (folder, home):
        repo = checked_out(clones, "pytest", folder)
        client, names = home.client(repo), {}
        rows = {row["id"]: row for row in evaluation.rows("pytest", "findings")}
        for name, row in rows.items():
            said = row["topic"], row["statement"], row["sources"]
            names[client.record(*said, cues=row["cues"], as_is=True).id[:8]] = name
        if model:
            wait_for(lambda: client.status().semantic == "ready", 600)
        report("instructions and loaded tools", standing(home, repo), "characters", "1,800")
        idle, prompted, later, named, helpful = [], [], [], [], []
        for prompt in evaluation.rows("pytest", "prompts"):
            settle(client)
            agent, needed = Conversation(home, repo.root), prompt["needed"]
            context = agent.start() + agent.prompt(prompt["prompt"])
            in_full = {names[id_]: bool(sources) for id_, sources in _ENTRY.findall(context)}
            helpful += [name in needed + prompt["useful"] for name in in_full if in_full[name]]
            (prompted if needed else idle).append(len(context))
            if needed:
                named.append(mean(name in in_full for name in needed))
            if prompt["kind"] == "change":
                later.append(change(agent, repo, [rows[name] for name in needed]))
    report("a prompt about no code, with the brief", mean(idle), "characters", "200")
    report("a prompt about code, with the brief", mean(prompted), "characters")
    report("needed findings named", mean(named), target="0.78")
    report("those in full that are needed or useful", mean(helpful), target="0.75")
    report("added by hooks after the prompt, in a change", mean(later), "characters", "1,200")
    report("  at most", max(later), "characters")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", metavar="FOLDER", type=Path)
    parser.add_argument("--model", default="", help="also rank with this embedding model")
    main(**vars(parser.parse_args()))
