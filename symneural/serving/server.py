"""Run the application on a socket, until a signal ends it."""

import asyncio
import socket
from ipaddress import ip_address

import uvicorn
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .responses import refusal

_SHUTDOWN_SECONDS = 60  # for open requests to finish


def listen(host: str, port: int) -> socket.socket:
    """Port 0 takes any free one."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise OSError(f"Cannot listen on {host}, port {port}: {error}") from error
    # Connections inherit this. Without it an answer's body waits 40 ms for the client to acknowledge its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def is_loopback(listener: socket.socket) -> bool:
    return ip_address(listener.getsockname()[0]).is_loopback


def _answering_when_cut_off(app: ASGIApp) -> ASGIApp:
    """Uvicorn cancels the requests that outlast its shutdown, and would answer each with a plain-text 500."""

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        begun = False

        async def note_and_send(message: Message) -> None:
            nonlocal begun
            begun = True
            await send(message)

        try:
            await app(scope, receive, note_and_send)
        except asyncio.CancelledError:
            if begun:
                raise
            message = "The server was stopped before it had finished this request. Send it again."
            await refusal(503, message)(scope, receive, send)

    return answer


def create_server(app: ASGIApp) -> uvicorn.Server:
    """On SIGTERM or SIGINT it finishes the open requests. It has no access log, as a URL may hold a text."""
    return uvicorn.Server(
        uvicorn.Config(
            _answering_when_cut_off(app),
            access_log=False,
            log_level="warning",
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        )
    )
