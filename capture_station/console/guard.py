"""Who may talk to the console: a page on this machine that knows the token, and nobody else.

The page's own address has the token as a query, and all that it loads has the token as the first
part of the path. No cookie holds it, since browsers hand cookies to every port of a host.
"""

import re
import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """Wraps an application whose routes, all but the page, lie under /TOKEN."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        objection = self._objection(Request(scope))
        answer = PlainTextResponse(objection, 403) if objection else self._app
        await answer(scope, receive, send_with_headers)

    def _objection(self, request: Request) -> str | None:
        host = request.headers.get("host", "")
        if not _LOOPBACK.fullmatch(host):
            return "The console answers only as 127.0.0.1 or localhost. Use the address it printed."
        if request.headers.get("origin") not in (None, f"http://{host}"):
            return "The console answers only its own page."
        in_path = request.scope["path"].removeprefix("/").partition("/")[0]
        given = in_path or request.query_params.get("token", "")
        if not secrets.compare_digest(given.encode(), self._token.encode()):
            return "The token is missing or old. Open the whole address that the console printed."
        return None
