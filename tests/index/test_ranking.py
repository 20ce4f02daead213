"""The ranking alone, with no daemon: its quality on tests/eval, and its index against a rebuild."""

import random

import pytest

from learnd_daemon.conversations import tasks
from learnd_daemon.delivery.choosing import USUAL
from learnd_daemon.index import scoring
from learnd_daemon.index.ranking import Ranking
from learnd_daemon.model import authoring, events, retracting
from learnd_daemon.model.ledger import Ledger
from tests import evaluation

ACTOR = authoring.Actor("local:me", 1)


def ledger_of(rows):
    ledger = Ledger()
    for row in rows:
        claim = authoring.claim(row["topic"], row["statement"], "architecture", "/")
        sources = tuple(
            events.Source(source["path"], "", "", symbol=source.get("symbol", ""))
            for source in row["sources"]
        )
        ledger.load([authoring.record(ACTOR, claim, sources, cues=tuple(row.get("cues", ())))])
    return ledger


def indexed(ledger):
    ranking = Ranking(ledger)
    ranking.update(ledger.findings)
    return ranking


def answers(rows, queries, as_prompts=False):
    ranking, (in_full, by_topic, _) = indexed(ledger_of(rows)), tasks.TIERS if as_prompts else USUAL
    for query in queries:
        if as_prompts:
            ranked = ranking.for_prompt(query["intent"])
        else:
            ranked = ranking.rank(query["intent"], query["paths"], "/")
        best = ranked.best(in_full + by_topic)
        full, topics = (
            [rows[slot]["id"] for slot, score in best if score >= floor.beside(best[0][1])]
            for floor in (ranked.full, ranked.topic)
        )
        yield evaluation.Answer(query["relevant"], full[:in_full], topics)


@pytest.mark.parametrize("names", [evaluation.TUNED_ON, evaluation.HELD_OUT])
def test_few_are_given_in_full_and_nearly_all_that_help_are_named(names):
    precision, recall, with_topics, unwanted = evaluation.figures(
        [
            answer
            for name in names
            for answer in answers(*(evaluation.rows(name, k) for k in ("findings", "queries")))
        ]
    )
    assert precision >= 0.8 and recall >= 0.85 and with_topics >= 0.96 and unwanted <= 0.5


def test_a_young_workspace_answers_its_own_tasks_and_is_nearly_silent_on_others():
    rows, queries = (evaluation.rows(evaluation.YOUNG, kind) for kind in ("findings", "queries"))
    assert all(answer.full[0] in answer.relevant for answer in answers(rows, queries))
    others = [
        name
        for task in queries
        for answer in answers([row for row in rows if row["id"] not in task["relevant"]], [task])
        for name in answer.full
    ]
    assert len(others) <= 2


def test_a_wordy_prompt_about_nothing_in_particular_is_given_nothing():
    prompt = (
        "Thanks, that last change was great! Please run the tests again, make sure that nothing "
        "else is broken, and then commit it with a good message. A customer is waiting for it."
    )
    query = {"intent": prompt, "paths": [], "relevant": []}
    for name in (*evaluation.TUNED_ON, *evaluation.HELD_OUT, evaluation.YOUNG):
        (answer,) = answers(evaluation.rows(name, "findings"), [query], as_prompts=True)
        assert answer.full == []


LOG = "\n".join(
    f"2026-03-0{n} 10:31:07 WARN [pool-{n}] request to the session cache timed out, status=50{n}"
    for n in range(10)
)
CODE = "def stream(self, request):\n    response = self.send(request, cookies, headers)\n" * 9


@pytest.mark.parametrize(
    "around",
    [
        f"{LOG}\n{{}}",
        f"{{}}\n\n{LOG * 30}",
        f"<ide_selection>The user selected these lines:\n{CODE}</ide_selection>\n{{}}",
        f"{{}}\n```\n{CODE}```",
        "你好，我今天早上一直在研究这个问题但是没有任何进展，请看一下 {} 这是什么原因，谢谢",
    ],
    ids=["log", "long log", "selection", "code", "chinese"],
)
def test_a_question_that_matches_alone_matches_among_other_text(around):
    rows, queries = (evaluation.rows("click", kind) for kind in ("findings", "queries"))
    messy = [query | {"intent": around.format(query["intent"])} for query in queries]
    (precision, recall, *_), (messy_precision, messy_recall, *_) = (
        evaluation.figures(list(answers(rows, some, as_prompts=True))) for some in (queries, messy)
    )
    assert messy_recall >= recall - 0.03 >= 0.8 and messy_precision >= precision - 0.05


def postings(ranking):
    return {term: (list(p.slots), bytes(p.weights)) for term, p in ranking._postings.items()}


def test_after_new_cues_and_retractions_the_index_equals_a_rebuild():
    ledger, chance = ledger_of(evaluation.rows("flask", "findings")), random.Random(1)
    ranking, cues = indexed(ledger), [finding.cues for finding in ledger.findings]
    for turn in range(2, 200):
        touched = [finding for finding in chance.sample(ledger.findings, 3) if finding.live]
        for finding in touched:
            if chance.random() < 0.05:
                event = retracting.retraction(finding.record, finding.claim, turn)
            else:
                header = ACTOR._replace(at=turn).on(finding.id)
                event = events.Confirmed(
                    **header, sources=finding.sources, cues=chance.choice(cues)
                )
            ledger.load([events.sealed(event)])
        ranking.update(touched * 2)
    assert 0 < ranking.size < len(ledger.findings)
    assert postings(ranking) == postings(indexed(ledger))
    live = {finding.slot for finding in ledger.findings if finding.live}
    assert {slot for slots, _ in postings(ranking).values() for slot in slots} == live


def test_looking_common_words_up_gives_the_leaders_their_exact_scores(monkeypatch):
    rows = evaluation.rows("httpx", "findings")
    ranking = indexed(ledger_of(rows))
    intents = [f"{row['topic']} client request response" for row in rows]
    exact = [ranking.rank(intent, (), "/").best(1)[0] for intent in intents]
    monkeypatch.setattr(scoring, "MOST_READ", 40)
    monkeypatch.setattr(scoring, "LEADERS", 5)
    for intent, best in zip(intents, exact, strict=True):
        assert ranking.rank(intent, (), "/").best(1)[0] == pytest.approx(best)
