"""Prints for people, in colour on a terminal, or as JSON. The daemon has made all text inert."""

import argparse
import codecs
import functools
import json
import os
import shutil
import sys
import textwrap
import time
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import TypeVar

from google.protobuf.message import Message

from learnd import Refusal, to_dict
from learnd_proto.spelling import source_label
from learnd_proto.v1 import learnd_pb2 as pb

M = TypeVar("M", bound=Message)

_TERMINAL = sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
_COLOUR = not os.environ.get("NO_COLOR") and (_TERMINAL or bool(os.environ.get("FORCE_COLOR")))
_UTF8 = codecs.lookup(sys.stdout.encoding or "ascii").name == "utf-8"
DOT, ARROW, PARTING, GAP = ("●", "→", "·", "…") if _UTF8 else ("*", "->", "-", "...")


def _style(code: int) -> Callable[[str], str]:
    return (lambda text: f"\x1b[{code}m{text}\x1b[0m") if _COLOUR else str


bold, dim, red, green, yellow, magenta, cyan = map(_style, (1, 2, 31, 32, 33, 35, 36))
STATE_STYLES = {
    "current": green,
    "stale": yellow,
    "conflict": magenta,
    "elsewhere": dim,
    "replaced": dim,
    "retired": dim,
    "retracted": dim,
}


def emit(args: argparse.Namespace, reply: M, lines: Callable[[M], Iterable[str]]) -> None:
    """Print `reply` as JSON if that was asked for, and otherwise as its `lines`."""
    report(args, reply, lines(reply))


def report(args: argparse.Namespace, data: object, lines: Iterable[str]) -> None:
    if args.json:
        print_json(data)
    else:
        print("\n".join(lines))


def print_json(data: object) -> None:
    """`data` may be a reply, or hold replies."""
    indent = 2 if _TERMINAL else None
    print(json.dumps(data, default=to_dict, ensure_ascii=not _UTF8, indent=indent), flush=True)


def refuse(args: argparse.Namespace, refusal: Refusal) -> None:
    if args.json:
        print_json({"code": refusal.code, "message": refusal.message})
    print(f"learnd: {refusal}", file=sys.stderr)


@functools.cache
def state(word: str) -> str:
    return STATE_STYLES.get(word, str)(f"{word:<9}")


def short(id_: str) -> str:
    return id_[:8]


def source(cited: pb.Source) -> str:
    return source_label(cited.path, cited.symbol, cited.lines, cited.search)


def row(finding: pb.Finding) -> str:
    """One line: state, id, topic, and why it is not current."""
    why = f"  {dim(reason)}" if (reason := finding.reason) else ""
    return f"{label(finding)} {cyan(short(finding.id))}  {finding.topic}{why}"


def label(finding: pb.Finding) -> str:
    """Its state, with another branch's findings set apart from the stale ones."""
    return state("elsewhere" if finding.elsewhere else finding.state)


def paragraph(text: str, indent: int) -> str:
    width = min(100, shutil.get_terminal_size().columns) if _COLOUR or _TERMINAL else 10_000
    pad = " " * indent
    return textwrap.fill(
        text, width, initial_indent=pad, subsequent_indent=pad, break_on_hyphens=False
    )


def finding_lines(finding: pb.Finding) -> Iterator[str]:
    about = dim(f"{finding.category}, by {finding.author}")
    yield f"{cyan(short(finding.id))}  {bold(finding.topic)}  {about}"
    yield paragraph(finding.statement, 2)
    for cited in (*map(source, finding.sources), *finding.reviews):
        yield f"  {dim(cited)}"


def command(step: pb.Step) -> str:
    """A next step, as it is typed in a terminal."""
    id_ = short(step.id)
    if step.action == "resolve":
        return settling(step.id, step.other_id)
    if step.action == "correct":
        return f"learnd record --replaces {id_} --statement {GAP}"
    if step.action == "retire":
        return f"learnd retire {id_} --reason {GAP}"
    return f"learnd {'confirm' if step.action == 'confirm' else 'show'} {id_}"


def settling(one: str, other: str) -> str:
    return f"learnd resolve {short(one)} {short(other)} --agree|--distinct|--contradict"


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def ago(timestamp: str) -> str:
    seconds = time.time() - datetime.fromisoformat(timestamp).timestamp()
    for unit, size in (("day", 86_400), ("hour", 3_600), ("minute", 60)):
        if seconds >= size:
            return f"{count(int(seconds // size), unit)} ago"
    return "just now"
