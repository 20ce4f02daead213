"""How a source is written, for people and for agents alike."""

from collections.abc import Sequence


def source_label(path: str, symbol: str = "", lines: Sequence[int] = (), search: str = "") -> str:
    """`a.py`, `a.py::Cart.total`, either with `:10-40`, or `src searched for "text"`.

    All but a search's can be typed back as a source.
    """
    if search:
        return f'{path} searched for "{search}"'
    label = f"{path}::{symbol}" if symbol else path
    return f"{label}:{lines[0]}-{lines[1]}" if lines else label
