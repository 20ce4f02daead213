"""Versions of events, and what may be in one."""

import json

import pytest
from msgspec.structs import replace

from learnd_daemon.model import authoring, events, subjects, validation
from learnd_daemon.model.errors import Refusal
from learnd_daemon.model.events import Source
from tests.model.world import Machine, rebuilt
from tests.robustness.make_format import FORMATS

FILE, SEARCH = Source("src/a.py", "file1:0"), Source(".", "search1:0", search="retry(")


def record(*sources, topic="retries", scope="/", **options):
    claim = authoring.claim(topic, "Only the pool calls retry.", "decision", scope)
    return authoring.record(authoring.Actor("ana", 1), claim, sources or (FILE,), **options)


def test_version_1_keeps_its_bytes_and_ids():
    for line in json.loads((FORMATS / "daemon-1.json").read_text())["events"]:
        assert events.encode(validation.parse(line.encode())).decode() == line


@pytest.mark.parametrize(
    ("event", "version"),
    [(record(), 1), (record(cues=("x",)), 2), (record(commit="a" * 40), 2), (record(SEARCH), 2)],
)
def test_an_event_has_the_lowest_version_that_can_say_it(event, version):
    assert validation.parse(events.encode(event)).version == version


def test_cues_are_no_part_of_a_findings_id_and_erasing_them_keeps_the_events():
    plain, cued = record(), record(cues=("quokka",))
    assert (plain.finding, plain.id != cued.id) == (cued.finding, True)
    erased = events.encode(events.erased(cued))
    assert b"quokka" not in erased
    assert validation.parse(erased).id == cued.id


@pytest.mark.parametrize(
    ("event", "cause"),
    [
        (replace(record(cues=("said",)), cues=("swapped",)), "do not match their hash"),
        (replace(record(), cues=("slipped in",)), "do not match their hash"),
        (record(cues=tuple("abcdef")), "6 cues"),
        (record(cues=("x" * 101,)), "101 characters"),
        (record(cues=("hid\u202eden",)), "hides characters"),
        (record(commit="--output=x"), "commit is malformed"),
        (record(replace(SEARCH, search="two\nlines")), "search is empty or hides characters"),
        (record(replace(SEARCH, path="../up")), "inside the checkout"),
        (record(replace(SEARCH, path=".git")), "inside .git"),
        (record(replace(SEARCH, symbol="f")), "symbol or lines"),
        (record(replace(FILE, path=".")), "inside the checkout"),
    ],
)
def test_what_is_refused(event, cause):
    with pytest.raises(Refusal, match=cause):
        validation.parse(events.encode(event))


@pytest.mark.parametrize("where", ["cue", "search"])
def test_secrets_are_refused_in_cues_and_searches(where):
    key = "sk-ant-api03-" + "aB3dE5" * 6
    event = record(cues=(key,)) if where == "cue" else record(replace(SEARCH, search=key))
    with pytest.raises(Refusal, match="secret_detected"):
        validation.refuse_secrets_in(event)


def test_cues_follow_a_move_and_a_correction_but_not_a_new_topic():
    ana, code = Machine(), {"a": 1, "b": 1}
    first = ana.record(code, "retries", "Three.", cues=("hangs",))
    moved = ana.record(code, "retries", "Three.", "b", replaces=first)
    fixed = ana.record(code, "retries", "Five.", "b", replaces=moved)
    other = ana.record(code, "timeouts", "Ten seconds.", replaces=fixed)
    cues = [ana.ledger.by_id[id_].cues for id_ in (moved, fixed, other)]
    assert cues == [("hangs",), ("hangs",), ()]


@pytest.mark.parametrize(
    ("source", "alike"),
    [(SEARCH, True), (replace(SEARCH, search="pool"), False), (replace(SEARCH, path="src"), False)],
)
def test_only_the_same_search_is_the_same_code(source, alike):
    pair = rebuilt([record(SEARCH), record(source, topic="callers", scope="/src")]).findings
    assert subjects.same_subject(*pair) is alike


def test_a_search_of_a_file_is_not_the_file():
    searched = record(replace(SEARCH, path=FILE.path), topic="callers", scope="/src")
    assert not subjects.same_subject(*rebuilt([record(FILE), searched]).findings)


@pytest.mark.parametrize(("searched", "scope"), [(".", "/"), ("src", "/src"), ("src/a.py", "/src")])
def test_the_default_scope_covers_what_was_searched(searched, scope):
    assert authoring.default_scope([FILE, replace(SEARCH, path=searched)]) == scope
