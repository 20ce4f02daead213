"""Names that several things bear, or that are no symbol: what is taken for each."""

import pytest

from learnd_daemon.model.symbols import Symbol
from tests.symbols.files import stored, typed

FILES = {
    "store.tsx": """\
import { json } from "./wire";
interface State { count: number; increment: () => void; reset: () => void }
export const useStore = create((set) => ({
  count: 0,
  increment: () => set((s) => ({ count: s.count + 1 })),
  reset() { set({}); },
}));
export const Card = memo(function CardView({ title }) {
  const { user } = useAuth();
  return <Button onPress={() => open(title)} label={user} />;
});
function outer() {
  function mid() {
    const inner = () => 1;
  }
}
class Api { constructor(private token: string) {} json() { return json(this.token); } }
export { outer as start };
function title() {}
type Props = { onSave: () => void };
const Editor = ({ onSave }: Props) => onSave();
""",
    "lib/router.js": """\
const users = [];
function get(id) { return users[id]; }
router.get("/users", (req, res) => res.send(1));
function mount(app) {
  app.post("/orders", function create() { return 2; });
  handlers["cancel"] = () => 3;
}
function Route(path) { this.path = path; }
Object.defineProperties(Route.prototype, { depth: { get() { return 4; } } });
const LIMITS = { upload: 5 };
describe("parse()", () => {
  it("returns the user", () => { const user = 6; });
});
function parse() {}
function dump() {}
exports.dump = dump;
module.exports = { mount };
""",
    "cart.py": """\
def total(): return 0
class Cart:
    def __init__(self, label):
        self.rate = 1
    def total(self): return 2
    def twice(self):
        def helper(): return 3
        if self.rate:
            def helper(): return 4
class Order(Cart): pass
@app.route("/carts")
def carts(): return sorted([], key=label)
def label(): pass
""",
    "shop/cart_test.go": """\
package shop
type Store interface{ Get() int }
type memory struct{ size int }
func (m *memory) Get() int { return m.size }
func TestGet(t *testing.T) {
	t.Run("is empty at first", func(t *testing.T) { check := func() {}; check() })
	cases := []Case{{name: "one item"}}
}
""",
}
# The file, the name as typed, the lines given with it, and what is taken.
ROWS = """
store.tsx | increment | | whole
store.tsx | increment | 5 | useStore
store.tsx | increment | 2 | State.increment
store.tsx | reset | 6 | useStore.reset
store.tsx | reset | 17 | whole
store.tsx | useStore.increment | | useStore
store.tsx | State.increment | | State.increment
store.tsx | State.increment | 5 | whole
store.tsx | CardView | | Card
store.tsx | user | | Card
store.tsx | onPress | | Card
store.tsx | outer.mid.inner | | outer.inner
store.tsx | outer.inner | | outer.inner
store.tsx | mid.outer | | whole
store.tsx | Api.token | | Api
store.tsx | json | | Api.json
store.tsx | title | | title
store.tsx | title | 10 | whole
store.tsx | onSave | | whole
store.tsx | Props.onSave | | Props.onSave
store.tsx | start | | whole
store.tsx | useAuth | | whole
store.tsx | decrement | | refused
store.tsx | Shop.increment | | refused
lib/router.js | GET /users | | whole
lib/router.js | /users | | whole
lib/router.js | list users | | refused
lib/router.js | static users | | whole
lib/router.js | const users | | users
lib/router.js | POST /orders | | mount
lib/router.js | POST /refunds | | refused
lib/router.js | router.get | | whole
lib/router.js | router.mount | | mount
lib/router.js | create | | mount
lib/router.js | cancel | | mount
lib/router.js | Route.path | | Route
lib/router.js | Route.prototype.depth | | whole
lib/router.js | depth | | whole
lib/router.js | LIMITS.upload | | LIMITS
lib/router.js | returns the user | | whole
lib/router.js | it("returns the user") | | whole
lib/router.js | returns the admin | | refused
lib/router.js | parse() | | whole
lib/router.js | parse() | 14 | parse
lib/router.js | dump | | dump
lib/router.js | the dump function | | whole
cart.py | total | | whole
cart.py | total | 1 | total
cart.py | self.total | | Cart.total
cart.py | cart.Cart.total | | Cart.total
cart.py | Order.total | | whole
cart.py | Order.total | 5 | Cart.total
cart.py | Basket.total | 5 | Cart.total
cart.py | Cart.totl | 5 | Cart.total
cart.py | Cart.totl | | refused
cart.py | compute_total | 5 | Cart.total
cart.py | set_rate | 4 | Cart.__init__
cart.py | refund | 5 | refused
cart.py | Basket.total | 99 | refused
cart.py | basket.total | | whole
cart.py | Cart.rate | | Cart
cart.py | helper | | Cart.twice
cart.py | helper | 7 | Cart.twice.helper
cart.py | helper | 9 | Cart.twice
cart.py | GET /carts | | carts
cart.py | label | | label
shop/cart_test.go | Get | | whole
shop/cart_test.go | Get | 4 | memory.Get
shop/cart_test.go | shop.Store.Get | | Store.Get
shop/cart_test.go | size | | memory
shop/cart_test.go | is empty at first | | TestGet
shop/cart_test.go | TestGet/is_empty_at_first | | TestGet
shop/cart_test.go | TestGet/one_item/again | | TestGet
shop/cart_test.go | TestPut/one_item | | refused
shop/cart_test.go | check | | TestGet
shop/cart_test.go | one item | | whole
"""


@pytest.mark.parametrize("row", ROWS.strip().splitlines())
def test_what_is_taken(row):
    path, name, line, expected = (cell.strip() for cell in row.split("|"))
    found = typed(path, FILES[path], name, (int(line), int(line)) if line else None)
    if isinstance(found, Symbol):
        assert found.name == expected
        assert stored(path, FILES[path], found.name) == found
    else:
        assert {"ambiguous": "whole", "unknown": "refused"}[found.kind] == expected


@pytest.mark.parametrize(
    ("name", "lines", "first"),
    [
        ("Order.twice", None, "Cart.twice"),
        ("twise", None, "Cart.twice"),
        ("pay", (13, 13), "label"),
    ],
)
def test_a_name_that_cannot_be_mended_comes_with_a_suggestion(name, lines, first):
    assert typed("cart.py", FILES["cart.py"], name, lines).nearest[0] == first


@pytest.mark.parametrize(
    ("path", "name", "code"),
    [
        ("a.ts", "Form.send", "class Form { send: F; start() { this.send = () => post(1); } }"),
        ("a.js", "send", "let send;\nfunction start() { send = () => post(1); }"),
        ("a.rb", "Form.send", "class Form\n def send; end\n def start; @send = post(1); end\nend"),
    ],
)
def test_a_declared_name_is_taken_with_what_is_assigned_to_it(path, name, code):
    symbol = typed(path, code, name)
    assert symbol.name == name
    assert stored(path, code.replace("1", "2"), name).fingerprint != symbol.fingerprint


def test_what_encloses_the_bearers_must_also_cover_them():
    """A module's fingerprint leaves out the tests inside it."""
    code = "mod pay {\n fn check() {}\n #[cfg(test)]\n mod tests { fn check() {} }\n}\n"
    assert typed("a.rs", code, "check").kind == "ambiguous"
