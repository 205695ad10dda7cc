"""Refuse a request on its headers alone, before any of its body is read."""

import secrets

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from .responses import body_too_large, refusal


def token_refusal(headers: Headers, token: str | None) -> Response | None:
    """The answer to a request that lacks the server's token, if it has one."""
    scheme, _, sent = headers.get("authorization", "").partition(" ")
    if not token or (scheme.lower() == "bearer" and secrets.compare_digest(sent.encode("latin-1"), token.encode())):
        return None
    message = "Send the server's token in the header Authorization: Bearer TOKEN."
    return refusal(401, message, {"WWW-Authenticate": "Bearer"})


class Gate:
    """Middleware that checks the token, the stated length and the type of every POST. Only a POST reaches the model."""

    def __init__(self, app: ASGIApp, token: str | None, max_body_bytes: int) -> None:
        self._app, self._token, self._max_body_bytes = app, token, max_body_bytes

    def _refusal(self, headers: Headers) -> Response | None:
        if refused := token_refusal(headers, self._token):
            return refused
        if int(headers.get("content-length", 0)) > self._max_body_bytes:
            return body_too_large(self._max_body_bytes)
        # A page of another site can make a browser send a form, but not JSON.
        if headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
            return refusal(415, "Send JSON, with the header Content-Type: application/json.")
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refused = self._refusal(Headers(scope=scope)) if scope.get("method") == "POST" else None
        await (refused or self._app)(scope, receive, send)
