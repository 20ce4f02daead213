"""How a source or a discussion is described, for people and for agents alike."""

from collections.abc import Sequence


def source_label(path: str, symbol: str = "", lines: Sequence[int] = (), search: str = "") -> str:
    """`a.py`, `a.py::Cart.total`, either with `:10-40`, or `src searched for "text"`.

    All but a search's can be typed back as a source.
    """
    if search:
        return f'{path} searched for "{search}"'
    label = f"{path}::{symbol}" if symbol else path
    return f"{label}:{lines[0]}-{lines[1]}" if lines else label


def discussion_caveats(outdated: bool, left_out: int, continued: bool) -> list[str]:
    """Why a past review's discussion may not be the whole story."""
    caveats = {
        "code has changed since": outdated,
        f"{left_out} left out": left_out,
        "continued": continued,
    }
    return [words for words, applies in caveats.items() if applies]
