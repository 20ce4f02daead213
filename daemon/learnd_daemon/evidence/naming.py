"""Decides what a name that a caller cites stands for, a symbol or the whole file, and says so."""

from learnd_daemon.model import limits
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.symbols import Choice, Lines, Symbol, Unresolved
from learnd_daemon.model.text import is_plain, quoted
from learnd_daemon.symbols import SymbolParser


async def choose_symbol(
    parser: SymbolParser,
    path: str,
    text: bytes,
    name: str,
    lines: Lines | None,
    *,
    stored: bool = False,
    owner: str = "",
) -> tuple[Symbol | None, str]:
    """The symbol, or None for the whole file, and a note if that is not just what was cited.

    A `stored` name is a finding's own, and stands for the symbol of exactly that name.
    """
    found: Choice | Unresolved
    if stored:
        exact = (await parser.resolve(path, text, [name], owner))[name]
        found = Choice(exact, encloses=False) if isinstance(exact, Symbol) else exact
    else:
        found = await parser.find(path, text, name, lines, owner)
    if isinstance(found, Unresolved):
        if found.kind == "unknown":
            raise _missing(path, name, found, stored)
        return None, _whole(path, _why_whole(name, found))
    symbol = found.symbol
    if not is_plain(symbol.name) or len(symbol.name) > limits.SYMBOL_CHARS:
        return None, _whole(path, "the symbol's name cannot be stored")
    return symbol, _chosen(name, None if stored else lines, found)


def _chosen(name: str, lines: Lines | None, choice: Choice) -> str:
    symbol = choice.symbol
    first, last = symbol.lines
    elsewhere = lines is not None and (max(lines) < first or last < min(lines))
    if symbol.name == name and not elsewhere:
        return ""
    note = f"{quoted(name)} was recorded as {quoted(symbol.name)}"
    if elsewhere:
        note += f", lines {first}-{last}"
    return f"{note}, which encloses it." if choice.encloses else f"{note}."


def _whole(path: str, why: str) -> str:
    return f"{quoted(path)} was recorded whole: {why}."


def _why_whole(name: str, found: Unresolved) -> str:
    if found.kind == "unsupported":
        return found.detail
    if not found.nearest:
        return f"{quoted(name)} {found.detail}"
    return f"{quoted(name)} {found.detail}. Nearest: {_listed(found)}. `lines` can pick one"


def _missing(path: str, name: str, found: Unresolved, stored: bool) -> Refusal:
    if stored:
        problem = f"is gone from {quoted(path)}. Give sources that name the code as it is now."
    elif found.nearest:
        problem = (
            f"is not in {quoted(path)}. Nearest: {_listed(found)}. "
            "Name one, or cite the whole file."
        )
    else:
        problem = f"is not in {quoted(path)}. Cite the whole file."
    return Refusal(Code.SOURCE_MISSING, f"The symbol {quoted(name)} {problem}")


def _listed(found: Unresolved) -> str:
    return ", ".join(map(quoted, found.nearest))
