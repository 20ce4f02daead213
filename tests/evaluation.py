"""The model-labelled findings, queries and pairs in tests/eval."""

import json
from pathlib import Path

FOLDER = Path(__file__).parent / "eval"
TUNED_ON = ("flask", "httpx")
HELD_OUT = ("click",)


def rows(name, kind):
    return [json.loads(line) for line in (FOLDER / name / f"{kind}.jsonl").read_text().splitlines()]


def meta(name):
    return json.loads((FOLDER / name / "meta.json").read_text())
