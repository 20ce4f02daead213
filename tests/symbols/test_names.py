"""What can be cited, by which spellings, and what is said when it cannot be."""

import re

import pytest

from learnd_daemon.model.symbols import Symbol, Unresolved
from learnd_daemon.symbols.languages import scheme_of
from tests.symbols import files

FILES = {
    "a.py": """\
RATE = 1
type Cents = int
class Cart:
    limit = 3
    @property
    def total(self):
        return 1
    @total.setter
    def total(self, value):
        pass
    class Line:
        def größe(self): pass
    def save(self): pass
class Order:
    def save(self): pass
def create_app():
    def index():
        return 1
""",
    "a.js": """\
export const add = async (a) => a, ONE = 1;
exports.parse = function () {};
module.exports.dump = () => {};
Cart.prototype.total = function () {};
const api = { fetch() {}, "get-all": () => 1 };
export default class { render() {} }
class Box { #open() {} static of = () => 1; }
function* walk() {}
""",
    "a.ts": """\
export interface Item { price: number }
export type Id = string;
export const enum Mode { Net }
export abstract class Shape { abstract area(): number }
declare function greet(): void;
namespace Shop.Pay { export function charge() {} }
""",
    "a.go": """\
package shop
type Cart[T any] struct{ items []T }
func (c *Cart[T]) Total() int { return 0 }
const (
	Net = iota
	Gross
)
var a, b = 1, 2
""",
    "a.rs": """\
pub struct Cart<T>(T);
impl<T> Cart<T> { pub const MAX: u8 = 1; pub fn total(&self) {} }
impl<T> fmt::Display for Cart<T> { fn fmt(&self) {} }
trait Priced { fn price(&self); }
mod pay { pub fn charge() {} }
macro_rules! twice { () => {} }
enum Mode { Net }
lazy_static! { static ref TABLE: u8 = 1; }
""",
    "A.java": """\
class Cart {
    Cart() {}
    int total() { return 0; }
    int total(int places) { return 0; }
    record Line(int price) { int net() { return 0; } }
    enum Mode { NET { int apply() { return 0; } } }
}
""",
    "a.c": """\
#define MAX(a, b) a
typedef struct node { int value; } node_t;
enum { NET };
static int total(void);
static char *(*handler)(int);
static int total(void)
{
    return 0;
}
""",
    "a.cpp": """\
namespace shop {
template <class T> struct Cart { ~Cart(); bool operator==(const Cart&) const; };
template <class T> int Cart<T>::total() const { return 0; }
int Box::operator()(int) { return 0; }
}
""",
    "A.cs": """\
namespace Shop.Pay {
    class Cart<T> {
        public int Count { get; }
        public T Total<U>() => default;
        public static Cart<T> operator +(Cart<T> a, int b) => a;
    }
}
""",
    "a.rb": """\
module Shop
  class Cart
    def empty?; end
    def rate=(value); end
    def self.build; end
    def [](index); end
    def <=>(other); end
    class << self
      def load; end
    end
  end
end
""",
}
# The file, the name as typed, the full name, and its lines.
SPELLINGS = """
a.py | RATE | RATE | 1-1
a.py | Cents | Cents | 2-2
a.py | Cart | Cart | 3-13
a.py | class Cart | Cart | 3-13
a.py | limit | Cart.limit | 4-4
a.py | total | Cart.total | 5-10
a.py | Cart::total | Cart.total | 5-10
a.py | Cart#total | Cart.total | 5-10
a.py | `Cart.total()` | Cart.total | 5-10
a.py | def total(self): | Cart.total | 5-10
a.py | self.total | Cart.total | 5-10
a.py | shop.cart.Cart.total | Cart.total | 5-10
a.py | Line.größe | Cart.Line.größe | 12-12
a.py | index | create_app.index | 17-18
a.js | add | add | 1-1
a.js | parse | exports.parse | 2-2
a.js | module.exports.dump | exports.dump | 3-3
a.js | Cart.prototype.total | Cart.total | 4-4
a.js | api.fetch | api.fetch | 5-5
a.js | get-all | api.get-all | 5-5
a.js | render | default.render | 6-6
a.js | Box.#open | Box.open | 7-7
a.js | Box.of | Box.of | 7-7
a.js | walk | walk | 8-8
a.ts | Item | Item | 1-1
a.ts | Item.price | Item.price | 1-1
a.ts | Id | Id | 2-2
a.ts | Mode | Mode | 3-3
a.ts | area | Shape.area | 4-4
a.ts | greet | greet | 5-5
a.ts | Pay.charge | Shop.Pay.charge | 6-6
a.go | Cart | Cart | 2-2
a.go | (*Cart).Total | Cart.Total | 3-3
a.go | func (c *Cart[T]) Total() | Cart.Total | 3-3
a.go | shop.Cart.Total | Cart.Total | 3-3
a.go | Gross | Gross | 4-7
a.go | b | b | 8-8
a.rs | Cart | Cart | 1-1
a.rs | Cart<T>::total | Cart.total | 2-2
a.rs | Cart::MAX | Cart.MAX | 2-2
a.rs | <Cart as fmt::Display>::fmt | Cart.fmt | 3-3
a.rs | price | Priced.price | 4-4
a.rs | crate::pay::charge | pay.charge | 5-5
a.rs | twice! | twice | 6-6
a.rs | Mode::Net | Mode.Net | 7-7
A.java | Cart | Cart | 1-7
A.java | Cart.Cart | Cart.Cart | 2-2
A.java | Cart#total(int) | Cart.total | 3-4
A.java | net | Cart.Line.net | 5-5
A.java | NET.apply | Cart.Mode.NET.apply | 6-6
a.c | MAX | MAX | 1-1
a.c | struct node | node | 2-2
a.c | node_t | node_t | 2-2
a.c | NET | NET | 3-3
a.c | handler | handler | 5-5
a.c | total | total | 6-9
a.cpp | Cart::~Cart | shop.Cart.~Cart | 2-2
a.cpp | Cart::operator == | shop.Cart.operator== | 2-2
a.cpp | shop::Cart<T>::total | shop.Cart.total | 3-3
a.cpp | Box::operator() | shop.Box.operator() | 4-4
A.cs | Count | Shop.Pay.Cart.Count | 3-3
A.cs | Cart<T>.Total<U> | Shop.Pay.Cart.Total | 4-4
A.cs | Cart.operator + | Shop.Pay.Cart.operator+ | 5-5
a.rb | Shop::Cart#empty? | Shop.Cart.empty? | 3-3
a.rb | rate= | Shop.Cart.rate | 4-4
a.rb | Cart.build | Shop.Cart.build | 5-5
a.rb | Cart#[] | Shop.Cart.[] | 6-6
a.rb | Cart#<=> | Shop.Cart.<=> | 7-7
a.rb | Cart.load | Shop.Cart.load | 9-9
a.rb | class Cart < Base | Shop.Cart | 2-11
a.py | Cart:total | Cart.total | 5-10
a.py | def total(self) -> int: | Cart.total | 5-10
a.py | RATE: int = 1 | RATE | 1-1
a.js | export const add = async (a) => a | add | 1-1
a.js | <Box /> | Box | 7-7
a.ts | Mode.Net | Mode.Net | 3-3
a.ts | abstract area(): number | Shape.area | 4-4
a.go | func (c *Cart[T]) Total() int { | Cart.Total | 3-3
a.go | type Cart[T any] struct { | Cart | 2-2
a.rs | Self::total | Cart.total | 2-2
a.rs | pub fn total(&self) -> u32 | Cart.total | 2-2
A.java | public Map<K, V> total(int places) throws E | Cart.total | 3-4
A.java | Cart$Line | Cart.Line | 5-5
a.c | static int *total(void) | total | 6-9
a.c | #define MAX(a, b) a | MAX | 1-1
a.cpp | int Cart<T>::total() const | shop.Cart.total | 3-3
A.cs | public int Count { get; } | Shop.Pay.Cart.Count | 3-3
"""


def one(path, name, content=None):
    return files.typed(path, FILES[path] if content is None else content, name)


@pytest.mark.parametrize("row", SPELLINGS.strip().splitlines())
def test_spelling(row):
    path, typed, name, lines = row.split(" | ")
    symbol = one(path, typed)
    assert isinstance(symbol, Symbol), symbol
    assert (symbol.name, "{}-{}".format(*symbol.lines)) == (name, lines)
    assert files.stored(path, FILES[path], name) == symbol
    assert (symbol.parts[0].name, symbol.parts[0].lines) == (name, symbol.lines)
    assert re.fullmatch(r"sym\d+-[a-z]+-\d[\w.]+:[0-9a-f]{64}", symbol.fingerprint)


def test_an_ambiguous_name_lists_its_meanings():
    answer = one("a.py", "save")
    assert (answer.kind, answer.nearest) == ("ambiguous", ("Cart.save", "Order.save"))


@pytest.mark.parametrize("typed", ["totl", "TOTAL", "Basket.total"])
def test_an_unknown_name_lists_the_nearest(typed):
    answer = one("a.py", typed)
    assert (answer.kind, answer.nearest[0]) == ("unknown", "Cart.total")


def test_a_stored_name_stands_for_no_namesake():
    assert files.stored("a.py", FILES["a.py"], "total").kind == "unknown"


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("a.tsx", "const f = () => <p>Q & A</p>;"),
        ("a.ts", "export type * from './b';\nfunction f() {}"),
        ("a.ts", "interface Box<in out T> {}\nfunction f() {}"),
        ("a.py", "class Box[T = int]: pass\ndef f(): pass"),
    ],
)
def test_valid_code_that_a_grammar_cannot_read_is_not_blamed(path, content):
    assert one(path, "f", content).detail == "learnd's grammar cannot read line 1"


def test_a_function_is_not_offered_as_a_part_of_itself():
    assert one("a.c", "totl", "int total(void) { return 0; }").nearest == ("total",)


@pytest.mark.parametrize("typed", ["", " ", "::", "<", "\0", "a" * 1000])
def test_nonsense_is_unknown(typed):
    assert one("a.py", typed).kind == "unknown"


def test_a_definition_inside_a_macro_call_is_that_call():
    edited = FILES["a.rs"].replace("TABLE: u8 = 1", "TABLE: u8 = 2")
    assert one("a.rs", "TABLE").lines == (8, 8)
    assert one("a.rs", "TABLE").fingerprint != one("a.rs", "TABLE", edited).fingerprint


def test_a_definition_that_the_grammar_cannot_delimit_is_not_said_to_be_gone():
    code = "class EXPORTED_BY(shop) Cart { int total() { return 1; } };\n"
    assert files.stored("a.cpp", code, "Cart.total").kind == "unsupported"


@pytest.mark.parametrize(
    ("path", "content", "detail"),
    [
        ("a.lua", "function f() end", "no grammar"),
        ("a.py", "def f(): pass\n\nx = (\n", "cannot read line 3"),
        ("a.py", "def f(): pass\n".encode("utf-16"), "not plain text"),
        ("a.py", "# note\rX = 1\ndef f(): return X\n", "not plain text"),
        ("a.rs", "mod a {" * 100 + "fn f() {}" + "}" * 100, "nested too deeply"),
    ],
)
def test_what_cannot_be_parsed_says_why(path, content, detail):
    answer = one(path, "f", content)
    assert isinstance(answer, Unresolved)
    assert answer.kind == "unsupported"
    assert detail in answer.detail


def test_how_an_editor_saves_a_file_does_not_matter():
    plain = one("a.py", "f", "def f():\n    return 1\n")
    assert one("a.py", "f", "\ufeffdef f():\n    return 1") == plain


def test_bytes_that_are_not_utf8_still_count():
    first, second = (one("a.py", "f", b"def f():\n    return '%c'\n" % b) for b in (0xE9, 0xE8))
    assert first.fingerprint != second.fingerprint


def test_deep_expressions_need_no_deep_stack():
    source = "const N = %d;\nfunction f() { return " + "[" * 5000 + "N" + "]" * 5000 + "; }"
    assert one("a.js", "f", source % 1).fingerprint != one("a.js", "f", source % 2).fingerprint


def test_another_grammar_version_gives_another_fingerprint(monkeypatch):
    here = one("a.py", "RATE")
    monkeypatch.setattr("importlib.metadata.version", lambda _: "9.0")
    monkeypatch.setattr("learnd_daemon.symbols.resolve.scheme_of", scheme_of.__wrapped__)
    there = one("a.py", "RATE")
    assert there.fingerprint.startswith("sym2-python-9.0:")
    assert there.fingerprint != here.fingerprint
