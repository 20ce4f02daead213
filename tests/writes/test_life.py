"""Confirm, correct, conflict, retract and see why, through the daemon."""

import json
import time

import pytest

from tests.conftest import FILES
from tests.support import Repo, ids, refused, state

CART, REFUND = "src/pay/cart.py", "src/pay/refund.py"
FIFTH, NONE = ("tax", "Totals include a fifth."), ("Tax", "Nothing is ever added.")


def record(client, text=FIFTH, source=CART, **options):
    return client.record(*text, [source], as_is=True, **options)


def test_a_diff_from_git_is_enough_to_confirm(client, repo):
    finding = record(client, source=f"{CART}:4-5").id
    repo.write({CART: "# Prices\n# are net.\n" + FILES[CART]})
    [shown] = client.inspect(finding).findings
    assert (shown.state, shown.review_only) == ("stale", True)
    assert shown.reason.endswith(f"{CART} changed")
    assert "+# Prices" in shown.sources[0].diff
    with refused("source_changed"):
        client.confirm(finding, [CART])
    with refused("source_changed"):
        client.record(*FIFTH, [CART], read_since=time.time() + 5)
    call = json.JSONDecoder().raw_decode(shown.next_step[shown.next_step.index("{") :])[0]
    assert client.confirm(call["id"], call["sources"]).state == "current"
    assert list(client.context().findings[0].sources[0].lines) == [6, 7]
    repo.git("checkout", CART)
    assert list(client.context().findings[0].sources[0].lines) == [4, 5]
    assert [event.kind for event in client.inspect(finding).findings[0].history] == [
        "recorded",
        "confirmed",
    ]


def test_where_git_never_had_the_text_the_present_code_is_shown(client, repo):
    repo.write({CART: "TAX = 21\n"})
    finding = record(client).id
    assert not client.inspect(finding).findings[0].sources[0].digest
    repo.write({CART: "TAX = 22 \x1b[2J\n"})
    [source] = client.inspect(finding).findings[0].sources
    assert (source.diff, source.code) == ("", "1: TAX = 22 \\x1b[2J")
    assert "never had" in source.note
    assert source.digest


def test_a_diff_is_bounded(client, repo):
    repo.write({"big.txt": "".join(f"old {number}\n" for number in range(100_000))})
    repo.commit()
    finding = record(client, source="big.txt").id
    repo.write({"big.txt": "x" * 100_000 + "".join(f"new {number}\n" for number in range(100_000))})
    [source] = client.inspect(finding).findings[0].sources
    assert 0 < len(source.diff) < 8_000
    assert "cut short" in source.note
    assert not source.digest


def test_lines_only_point_so_all_of_a_file_is_shown(client, repo):
    text = "".join(f"v{number} = 1\n" for number in range(200))
    repo.write({CART: text})
    finding = record(client, source=f"{CART}:10-12").id
    repo.write({CART: text + "v10 = 99\n"})
    [source] = client.inspect(finding).findings[0].sources
    assert ("201: v10 = 99" in source.code, bool(source.digest)) == (True, True)


def test_a_symbols_diff_shows_what_it_lost_and_nothing_unrelated(client, repo):
    gap = "\n" * 10
    code = gap.join(
        ["LIMIT = 1", "def f():\n    return LIMIT", "LIMIT += 5", "def other():\n    pass\n"]
    )
    repo.write({CART: code})
    repo.commit()
    finding = record(client, source=f"{CART}::f").id
    repo.write(
        {CART: code.replace("LIMIT += 5", "").replace("n LIMIT", "n +LIMIT").replace("pass", "0")}
    )
    diff = client.inspect(finding).findings[0].sources[0].diff
    assert ("-LIMIT += 5" in diff, "+LIMIT" in diff, "pass" in diff) == (True, True, False)


def test_only_the_last_of_a_chain_of_corrections_is_named_as_held(client, repo):
    last = ""
    for number in range(5):
        repo.write({CART: f"TAX = {number}"})
        last = record(client, ("tax", f"It is {number}."), replaces_id=last).id
    repo.write({CART: ""})
    assert client.status().held[0].id == last
    assert [held.id for held in client.context("tax").held] == [last]


def test_what_agrees_with_a_corrected_finding_is_held(client):
    first = record(client).id
    twin = record(client, ("levies", "Twenty percent goes on top."), REFUND, agrees_id=first).id
    fixed = record(client, NONE, replaces_id=first)
    assert (fixed.state, state(client, twin)) == ("conflict", "conflict")
    client.retract(twin)
    assert state(client, fixed.id) == "current"


def given(client):
    return {f.statement for f in client.context("tax totals fifth added", paths=[CART]).findings}


def test_retracting_the_middle_of_a_chain_does_not_bring_back_its_start(client):
    first = record(client).id
    middle = record(client, NONE, replaces_id=first).id
    record(client, ("levies", "The till works them out."), replaces_id=middle)
    client.retract(middle)
    assert state(client, first) == "replaced"
    assert FIFTH[1] not in given(client)


def test_disputed_words_do_not_get_out_through_a_twin(client):
    record(client, ("levies", FIFTH[1]), REFUND)
    assert given(client) == {FIFTH[1]}
    record(client, ("tax", FIFTH[1]), "README.md")
    record(client, NONE, "README.md")
    assert given(client) == set()


def test_refuted_words_do_not_get_out_through_a_twin(client, repo):
    wrong, twin = record(client).id, record(client, ("levies", FIFTH[1])).id
    assert given(client) == {FIFTH[1]}
    fixed = client.record(*NONE, [CART, REFUND], as_is=True, replaces_id=wrong).id
    assert given(client) == {NONE[1]}
    repo.write({REFUND: ""})
    assert given(client) == set()
    assert fixed[:8] in client.inspect(twin).findings[0].reason


@pytest.mark.parametrize("how", ["untracked", "staged", "edited and committed"])
def test_the_new_path_of_a_moved_source(client, repo, how):
    finding = record(client).id
    (repo.root / CART).rename(repo.root / "src/basket.py")
    if how == "staged":
        repo.git("add", "-A")
    elif how != "untracked":
        repo.write({"src/basket.py": FILES[CART] + "# end\n"})
        repo.commit()
    assert client.inspect(finding).findings[0].sources[0].moved_to == "src/basket.py"
    moved = record(client, source="src/basket.py", replaces_id=finding).id
    assert ids(client.context("tax")) == [moved]
    assert client.inspect(finding).findings[0].successor_id == moved
    with refused("invalid_argument", moved):
        client.retract(finding)
    assert finding in client.retract(moved).notes[0]


def test_a_conflict_holds_both_and_never_shows_their_text(client):
    first = record(client).id
    reply = record(client, NONE)
    assert reply.state == "conflict"
    assert [(f.id, f.statement, f.state) for f in reply.related] == [(first, FIFTH[1], "conflict")]
    context = client.context("tax", with_text=True)
    assert not context.findings
    assert {(h.id, h.partner_id) for h in context.held} == {(first, reply.id), (reply.id, first)}
    assert "fifth" not in str(context)
    assert "added" not in str(context)
    assert ids(client.inspect(first)) == [first, reply.id]


@pytest.mark.parametrize("release", ["distinct", "agree", "correct", "retract", "stale"])
def test_what_releases_a_conflict(client, repo, release):
    first, second = record(client).id, record(client, NONE, REFUND).id
    assert state(client, first) == "conflict"
    if release == "correct":
        record(client, ("fees", "Refunds keep the fee."), REFUND, replaces_id=second)
    elif release == "retract":
        client.retract(second)
    elif release == "stale":
        repo.write({REFUND: ""})
    else:
        client.resolve(first, second, release.upper())
    assert state(client, first) == "current"


def test_one_of_an_agreeing_group_is_delivered_naming_the_other(client):
    first = record(client).id
    second = record(client, ("tax", "Twenty percent goes on top."), agrees_id=first)
    assert second.state == "current"
    reply = client.context("tax")
    [finding] = reply.findings
    assert {finding.id, *finding.agreeing_ids} == {first, second.id}
    assert reply.omitted == 0


def test_retracting_erases_the_text_from_every_file(own_home, repo):
    client = own_home.client(repo)
    text = "zebrafish topic", "quokka " * 250
    finding = record(client, text).id
    old_export = list(client.export_events().lines)
    for number in range(30):
        record(client, (f"t{number}", f"s{number}"))
    assert b"quokka" in own_home.stored()
    assert client.retract(finding).state == client.retract(finding).state == "retracted"
    assert client.import_events(old_export).imported == 0
    assert b"quokka" not in own_home.stored()
    assert b"zebrafish" not in own_home.stored()
    own_home.stop()
    assert state(client, finding) == "retracted"
    assert not client.context("quokka zebrafish").findings
    for call in (
        lambda: record(client, ("new topic", text[1]), REFUND),
        lambda: record(client, replaces_id=finding),
        lambda: client.confirm(finding, as_is=True),
    ):
        with refused("retracted"):
            call()


def test_an_export_round_trips_and_bad_lines_are_reported(home, client, repo, tmp_path):
    first, second = record(client).id, record(client, NONE).id
    client.resolve(first, second, "distinct")
    record(client, ("fees", "Refunds keep the fee."), REFUND, replaces_id=second)
    client.retract(record(client, ("gone", "Soon forgotten.")).id)
    lines = home.run(repo, "export").stdout.splitlines()
    forged = [lines[0].replace("fifth", "third"), lines[0].replace(CART, "../x"), "{", "[1]"]
    saved = "\ufeff" + "\r\n".join([lines[0], "", *forged, "x" * 500_000, *reversed(lines)])
    (tmp_path / "saved.jsonl").write_bytes(saved.encode())
    other = Repo.create(tmp_path / "other", FILES)
    report = home.json(other, "import", tmp_path / "saved.jsonl", code=1)
    assert report["imported"] == len(lines)
    assert [bad["line"] for bad in report["bad_lines"]] == [3, 4, 5, 6, 7]
    assert home.json(other, "import", "-", input="\n".join(lines))["imported"] == 0
    assert sorted(home.run(other, "export").stdout.splitlines()) == sorted(lines)
    states = [{f.id: f.state for f in c.inspect().findings} for c in (client, home.client(other))]
    assert states[0] == states[1]


def test_paging_reaches_everything_and_status_stays_short(client, repo):
    repo.write({f"d{number % 3}/f{number}": "old" for number in range(45)})
    made = [record(client, (f"t{n}", f"s{n}"), f"d{n % 3}/f{n}").id for n in range(45)]
    repo.write({f"d{number % 3}/f{number}": "new" for number in range(40)})
    seen, cursor = [], None
    while cursor != "":
        page = client.inspect(state="Held", cursor=cursor or "")
        seen, cursor = seen + ids(page), page.next_cursor
    assert seen == made[:40][::-1]
    assert client.inspect(scope="/d1").total == 15
    (repo.root / "d2/f44").unlink()
    status = client.status()
    assert dict(status.counts) == {
        "retired": 0,
        "current": 4,
        "stale": 41,
        "conflict": 0,
        "replaced": 0,
        "retracted": 0,
    }
    assert (status.held[0].id, status.held[0].reason) == (made[44], "d2/f44 is missing")
    assert (len(status.held), sum(status.more_held.values())) == (10, 31)
    assert len(client.status(all=True).held) == 41


def test_impact(client, repo):
    whole, narrow = record(client).id, record(client, ("rate", "One constant."), f"{CART}::TAX").id
    refund = record(client, ("fees", "Refunds keep the fee."), REFUND).id
    assert set(ids(client.impact([CART]))) == {whole, narrow}
    assert set(ids(client.impact(["src"]))) == {whole, narrow, refund}
    with refused("not_found"):
        client.impact(["HEAD~1"])
    repo.git("rm", "-qr", "src/pay")
    assert len(client.impact(["src/pay"]).findings) == 3
    repo.git("checkout", "-qfb", "feature")
    repo.write({CART: FILES[CART].replace("// 100", "/ 100")})
    assert ids(client.impact(diff="main")) == [whole]
    repo.commit()
    repo.git("checkout", "-q", "main")
    repo.write({REFUND: ""})
    repo.commit()
    assert ids(client.impact(diff="main...feature")) == [whole]
    both = client.impact(diff="main..feature")
    assert (ids(both), [f.id for f in both.restored]) == ([whole], [refund])
    with refused("not_found"):
        client.impact(diff="--output=x")


def test_retracting_a_refuted_finding_releases_nothing_that_agreed_with_it(client):
    first = record(client).id
    agreeing = record(client, ("levies", "Twenty percent goes on top."), agrees_id=first).id
    record(client, NONE, replaces_id=first)
    client.retract(first)
    assert state(client, agreeing) == "conflict"


def test_a_correction_goes_on_through_a_retracted_twin(client):
    first = record(client).id
    middle = record(client, NONE, replaces_id=first).id
    twin = record(client, ("surcharges", NONE[1])).id
    last = record(client, ("levies", "A tenth goes on top."), replaces_id=twin).id
    client.retract(middle)
    assert ids(client.context()) == [last]
