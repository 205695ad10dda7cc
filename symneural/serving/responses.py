"""Answers in JSON. Every refusal is `{"error": ...}`, and names its cause."""

import asyncio
import json
from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response

REFUSALS = {
    401: "The token is missing or wrong.",
    413: "The body is too large, or has too many texts.",
    415: "The body is not JSON.",
    422: "An input or a parameter is wrong.",
    429: "The queue is full.",
    503: "The server stopped before it had finished the request.",
}


class Refused(HTTPException):
    """A refusal with a message of ours."""


def _json(content: Any) -> str:
    """In ASCII, since a text may hold half of a surrogate pair, which UTF-8 cannot."""
    return json.dumps(content, separators=(",", ":"))


def json_response(content: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(_json(content), status, headers, "application/json")


async def json_list_response(items: list[Any]) -> Response:
    """Encoded in a thread and item by item: `json.dumps` holds the interpreter's lock until it is done."""
    return Response(await asyncio.to_thread(lambda: f"[{','.join(map(_json, items))}]"), media_type="application/json")


def refusal(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    return json_response({"error": message}, status, headers)


def body_too_large(max_body_bytes: int) -> Response:
    return refusal(413, f"The body is larger than {max_body_bytes} bytes.")


def _first_fault(error: RequestValidationError) -> str:
    """Such as "parameters.top_k: Input should be a valid integer"."""
    fault = error.errors()[0]
    if fault["type"] == "json_invalid":
        return f"The body is not valid JSON: {fault['ctx']['error']}, at character {fault['loc'][-1]}."
    place = [str(part) for part in fault["loc"][1:] if not str(part).startswith("<")]  # without the unions' tags
    return f"{'.'.join(place) or 'body'}: {fault['msg']}."


def answer_errors_in_json(app: FastAPI, max_body_bytes: int) -> None:
    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> Response:
        return refusal(422, _first_fault(error))

    @app.exception_handler(HTTPException)
    async def refused(request: Request, error: HTTPException) -> Response:
        if error.status_code == 413 and not isinstance(error, Refused):
            return body_too_large(max_body_bytes)
        if error.status_code in (404, 405):
            message = f"There is no route {request.method} {request.url.path}. GET /openapi.json lists the routes."
            return refusal(error.status_code, message, error.headers)
        return refusal(error.status_code, error.detail, error.headers)

    @app.exception_handler(Exception)
    async def failed(_: Request, error: Exception) -> Response:
        return refusal(500, f"The server failed with {type(error).__name__}.")
