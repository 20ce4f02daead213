"""The page's own files, read once: an upgrade cannot then mix two versions in one page."""

from pathlib import Path
from typing import NamedTuple

_STATIC = Path(__file__).with_name("static")
_MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".svg": "image/svg+xml"}
# In the order in which they cascade. They are sent as one, to draw the first screen sooner.
_STYLES = ("base", "parts", "overview", "findings", "code", "task")


class File(NamedTuple):
    """A response's body, and its type."""

    content: bytes
    media_type: str


def load() -> dict[str, File]:
    """By their paths under `/static/`."""
    files = {
        path.relative_to(_STATIC).as_posix(): File(path.read_bytes(), _MEDIA_TYPES[path.suffix])
        for path in _STATIC.rglob("*")
        if path.suffix in _MEDIA_TYPES
    }
    styles = b"\n".join((_STATIC / f"css/{name}.css").read_bytes() for name in _STYLES)
    # The browser would otherwise find the modules one level of imports at a time.
    links = (f'<link rel="modulepreload" href="/static/{p}">' for p in files if p.endswith(".js"))
    page = files["index.html"].content.replace(b"<!-- modules -->", "".join(links).encode())
    return files | {"css/all.css": File(styles, "text/css"), "index.html": File(page, "text/html")}
