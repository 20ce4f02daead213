"""The routes: the page's files, and its calls."""

import contextlib
from collections.abc import AsyncIterator
from functools import partial

import msgspec
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from learnd import AsyncClient, Refusal
from learnd.ui import files
from learnd.ui.answers import CALLS, Checkouts

_SCREENS = ("/", "/findings", "/findings/{id}", "/task", "/log")
_LARGEST_REQUEST = 1 << 20


def application(root: str, home: str) -> Starlette:
    """`root` is the checkout that is shown where an address names none."""

    @contextlib.asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        # Passive, or a tab that was left open would undo `learnd daemon stop`.
        async with AsyncClient(root, home=home, passive=True) as app.state.client:
            yield

    static = files.load()
    pages = dict.fromkeys(_SCREENS, static["index.html"])
    served = pages | {f"/static/{path}": file for path, file in static.items()}
    routes = [
        *(Route(path, partial(_file, file)) for path, file in served.items()),
        Route("/api/{name}", _call, methods=["POST"]),
    ]
    return Starlette(routes=routes, lifespan=lifespan)


async def _file(file: files.File, request: Request) -> Response:
    return Response(file.content, media_type=file.media_type)


async def _call(request: Request) -> Response:
    try:
        kind = CALLS.get(request.path_params["name"])
        if kind is None:
            return _json(404, {"code": "not_found", "message": "There is no such call."})
        call = msgspec.json.decode(await _body(request), type=kind)
        client = request.app.state.client if kind is Checkouts else await _client(request)
        return _json(200, await call.answer(client))
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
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
    # A call about any other folder would register it, which no link or old tab may do.
    if root not in (each.root for each in (await client.list_checkouts()).checkouts):
        raise Refusal("not_a_checkout", "learnd does not know this checkout. Choose another.")
    return client.at(root)
