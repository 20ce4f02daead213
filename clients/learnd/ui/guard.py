"""Decides which requests reach the application, and tells the browser what the page may do.

Everything about a workspace is under `/api/`, and needs the token. The page's own files are the
same for everyone, and need none, so that a reload works. The token is never a cookie: a browser
would send that to every other port of this machine, and with other sites' requests.
"""

import hmac

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOOPBACK = "127.0.0.1"
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    # With these, the browser refuses to turn any string into markup or script.
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    # Code and retracted text must not stay behind in the browser's cache.
    "Cache-Control": "no-store",
}


class Guard:
    """Wraps the whole application, so that no route can be added outside it."""

    def __init__(self, app: ASGIApp, port: int, token: str) -> None:
        self._app = app
        self._token = token.encode()
        suffix = "" if port == 80 else f":{port}"
        self._hosts = {LOOPBACK + suffix, "localhost" + suffix}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        app = self._app if scope["type"] == "lifespan" else self._refusal(scope) or self._app
        await app(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> ASGIApp | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        own_origin = f"http://{host}"
        if host not in self._hosts or headers.get("origin", own_origin) != own_origin:
            return _refuse(403, "foreign")
        is_file = scope["method"] in ("GET", "HEAD") and not scope["path"].startswith("/api/")
        given = headers.get("authorization", "").removeprefix("Bearer ")
        if not (is_file or hmac.compare_digest(given.encode(), self._token)):
            return _refuse(401, "no_token")
        return None


def _refuse(status: int, code: str) -> ASGIApp:
    message = "Open the whole address that `learnd ui` printed."
    return JSONResponse({"code": code, "message": message}, status)
