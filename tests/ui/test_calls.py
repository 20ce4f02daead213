"""The daemon's calls for looking through a workspace, through the SDK."""

import hashlib
import os

import pytest

from tests.conftest import FILES
from tests.support import refused
from tests.ui import shop
from tests.ui.shop import CART, LOGIN, REFUND


def found(client, text="", **filters):
    return [match.id for match in client.search(text, **filters).matches]


def test_the_map_shares_code_between_current_held_and_uncovered(client, repo):
    shop.tax(client)
    shop.fee(client)
    client.record("name", "The project is called Shop.", ["README.md"], as_is=True)
    shop.edit(repo, REFUND, "- order.fee", "+ order.fee")
    root = client.map().area
    sizes = [len(FILES[path]) for path in (CART, REFUND, LOGIN)]
    assert (root.size, root.current_size, root.held_size) == (sum(sizes), sizes[0], sizes[1])
    assert (root.current, root.held) == (2, 1)
    assert [(part.path, part.size) for part in root.parts] == [
        ("src", sum(sizes)),
        ("README.md", 0),
    ]
    pay = client.map("./src/pay/").area
    assert [(p.path, p.kind, p.current, p.held) for p in pay.parts] == [
        (CART, "file", 1, 0),
        (REFUND, "file", 0, 1),
    ]


def test_a_finding_counts_once_in_a_folder_however_much_it_cites_there(client):
    sources = [CART, REFUND, {"path": "src", "search": "TAX"}]
    client.record("money", "Only the cart knows of tax.", sources, as_is=True)
    root = client.map().area
    assert (root.current, root.files) == (1, 3)
    assert [(part.path, part.current) for part in root.parts[0].parts] == [
        ("src/pay", 1),
        ("src/auth", 0),
    ]


def test_a_moved_file_stays_on_the_map_as_held_and_is_not_counted(client, repo):
    shop.fee(client)
    repo.git("mv", REFUND, "src/pay/returns.py")
    pay = client.map("src/pay").area
    assert (pay.files, pay.held_size) == (2, len(FILES[REFUND]))
    assert {part.path: part.kind for part in pay.parts}[REFUND] == "missing"


def test_a_folder_that_does_not_exist_has_no_map(client):
    with refused("not_found", "src/payy"):
        client.map("src/payy")


def test_search_finds_short_plurals_and_what_learnd_printed(client):
    search = {"path": "src", "search": "TAX"}
    id_ = client.record("secret key", "Each app signs its tag.", [search], as_is=True).id
    shop.fee(client)
    for typed in ("secret keys", "apps", "tags", f"[{id_[:8]}]", "src searched for 'TAX'"):
        assert found(client, typed) == [id_], typed


def test_the_map_of_a_crowded_folder_stays_small_and_adds_up(client, repo):
    repo.write({f"src/many/file{number}.py": "x = 1\n" * (number + 1) for number in range(400)})
    many = client.map("src/many").area
    assert (len(many.parts), many.parts[-1].kind, many.parts[-1].files) == (301, "rest", 100)
    assert sum(part.size for part in many.parts) == many.size


@pytest.mark.parametrize(
    "typed",
    [
        "tax",
        "TOTA",
        "rounding",
        "Rounds, down",
        "too high",
        "cart.py",
        "`total`",
        "tóTAL",
        "ｔａｘ",
        "total()",
        "total(tax)",
        "src/pay/cart.py::total:4-5",
        "./src/pay/cart.py:4",
    ],
)
def test_search_finds_words_as_people_type_them(client, typed):
    tax, _ = shop.tax(client), shop.fee(client)
    assert found(client, typed) == [tax]


def test_search_needs_every_word_and_puts_topics_first(client):
    tax = shop.tax(client)
    other = client.record("fee", "A refund retries, and keeps the tax.", [REFUND], as_is=True).id
    assert found(client) == [other, tax]
    assert found(client, "tax") == [tax, other]
    assert found(client, "tax retry") == [other]
    assert found(client, tax[:8]) == [tax]
    assert found(client, "tax (.*") == []
    assert client.search("checkout").matches[0].excerpt == "price is too high at checkout"


def test_filters_combine_and_count_what_each_other_choice_gives(client, repo):
    tax, fee = shop.tax(client), shop.fee(client)
    theirs = shop.by("ops", client, repo, "tries", "Tries are never reset.", LOGIN)
    shop.edit(repo, REFUND, "- order.fee", "")
    assert found(client, state="Held") == [fee]
    assert found(client, folder="src/pay") == [fee, tax]
    assert found(client, folder="src/pa") == []
    assert found(client, folder=CART, state="current") == [tax]
    assert found(client, offset=1, page_size=1) == [fee]
    reply = client.search(author="ops")
    assert [match.id for match in reply.matches] == [theirs]
    assert (reply.states["all"], reply.states["held"], sum(reply.authors.values())) == (1, 0, 3)
    assert reply.folders == ["src", "src/auth", "src/pay"]
    with refused("invalid_argument", "is not a state"):
        client.search(state="fresh")


def test_held_findings_whose_deciding_lines_changed_come_first(client, repo):
    rate = client.record("rate", "It is a fifth.", [f"{CART}:1-1"], as_is=True).id
    rounding = client.record("rounding", "It rounds down.", [f"{CART}:5-5"], as_is=True).id
    shop.edit(repo, CART, "20", "25")
    assert (found(client), found(client, state="held")) == ([rounding, rate], [rate, rounding])


def test_a_retracted_finding_is_not_found_by_its_words(client):
    tax = shop.tax(client)
    client.retract(tax)
    assert found(client) == found(client, "rounded", state="all") == []
    assert found(client, "checkout", state="all") == []
    assert found(client, state="retracted") == [tax]
    assert list(client.cited_code(tax).files) == []


def test_another_branchs_finding_is_not_held_here(client, repo):
    repo.git("checkout", "-qb", "vat")
    shop.edit(repo, CART, "20", "21")
    repo.commit()
    tax = shop.tax(client)
    repo.git("checkout", "-q", "main")
    assert [(m.id, m.state) for m in client.search().matches] == [(tax, "elsewhere")]
    assert (found(client, state="held"), client.map().area.held) == ([], 0)


def test_cited_code_comes_with_the_digest_of_those_bytes(client, repo):
    tax = shop.tax(client)
    data = "TAX = 21  # \u202eok\r\n\r\ndef total(net):\r\n    return TAX\r\n".encode()
    repo.write({CART: data})
    [file] = client.cited_code(tax).files
    assert file.text == "TAX = 21  # \\u202eok\n\ndef total(net):\n    return TAX\n"
    assert (file.digest, file.changed) == (f"sha256:{hashlib.sha256(data).hexdigest()}", True)


@pytest.mark.parametrize("becomes", ["link", "pipe", "binary", "huge"])
def test_a_changed_file_that_cannot_be_shown_has_no_text_and_no_digest(
    client, repo, tmp_path, becomes
):
    fee, path = shop.fee(client), repo.root / REFUND
    (tmp_path / "private.txt").write_text("not for the page")
    path.unlink()
    {
        "link": lambda: path.symlink_to(tmp_path / "private.txt"),
        "pipe": lambda: os.mkfifo(path),
        "binary": lambda: path.write_bytes(b"\0\1"),
        "huge": lambda: path.write_text("x = 1\n" * 200_000),
    }[becomes]()
    [file] = client.cited_code(fee).files
    assert (file.text, file.digest, bool(file.problem)) == ("", "", True)
