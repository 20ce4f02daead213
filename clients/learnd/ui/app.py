"""The routes: the page's files, and its calls."""

import contextlib
from collections.abc import AsyncIterator
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from learnd import AsyncClient, Refusal
from learnd.ui.answers import CALLS

_STATIC = Path(__file__).with_name("static")
_SCREENS = ("/", "/findings", "/findings/{id}", "/task", "/log")
# In the order in which they cascade. They are sent as one, to draw the first screen sooner.
_STYLES = ("base", "parts", "screens", "findings", "code")
_LARGEST_REQUEST = 1 << 20


def application(root: str, home: str) -> Starlette:
    """`root` is the checkout that is shown where an address names none."""

    @contextlib.asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        # Passive, or a tab that was left open would undo `daemon stop` and `checkout remove`.
        async with AsyncClient(root, home=home, passive=True) as app.state.client:
            yield

    calls = [Route(f"/api/{name}", partial(_call, name), methods=["POST"]) for name in CALLS]
    return Starlette(routes=[*calls, *_files()], lifespan=lifespan)


def _files() -> list[Route]:
    """They are read once: an upgrade cannot then mix two versions in one page."""
    scripts = _read("js/*.js")
    styles = b"\n".join((_STATIC / f"css/{name}.css").read_bytes() for name in _STYLES)
    # The browser would otherwise find the modules one level of imports at a time.
    links = "".join(f'<link rel="modulepreload" href="{path}">' for path in scripts)
    page = (_STATIC / "index.html").read_bytes().replace(b"<!-- modules -->", links.encode())
    return [
        *(_file(path, page, "text/html") for path in _SCREENS),
        *(_file(path, script, "text/javascript") for path, script in scripts.items()),
        _file("/static/all.css", styles, "text/css"),
        *(_file(path, picture, "image/svg+xml") for path, picture in _read("*.svg").items()),
    ]


def _read(pattern: str) -> dict[str, bytes]:
    return {f"/static/{p.relative_to(_STATIC)}": p.read_bytes() for p in _STATIC.glob(pattern)}


def _file(path: str, content: bytes, media_type: str) -> Route:
    return Route(path, Response(content, media_type=media_type), methods=["GET"])


async def _call(name: str, request: Request) -> Response:
    try:
        arguments = msgspec.json.decode(await _body(request), type=dict[str, Any])
        client = request.app.state.client if name == "checkouts" else await _client(request)
        return _json(200, await CALLS[name](client, **arguments))
    # A TypeError is for a field that the call does not take, or a value of the wrong kind.
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError, TypeError) as error:
        return _json(400, {"code": "invalid_argument", "message": f"{error}."})
    except Refusal as refusal:
        return _json(400, {"code": refusal.code, "message": refusal.message})


async def _body(request: Request) -> bytearray:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > _LARGEST_REQUEST:
            raise Refusal("limit_exceeded", "The request is larger than 1 MiB. Send less.")
    return body


def _json(status: int, value: object) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")


async def _client(request: Request) -> AsyncClient:
    """The client for the checkout that the address names."""
    client: AsyncClient = request.app.state.client
    root = request.query_params.get("checkout") or client.cwd
    # No link may have the daemon look into a folder of its choosing.
    if root not in (each.root for each in (await client.list_checkouts()).checkouts):
        raise Refusal("not_a_checkout", "learnd does not know this checkout. Choose another.")
    return client.at(root)
