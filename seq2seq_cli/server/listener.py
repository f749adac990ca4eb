"""The socket, and uvicorn on it."""

import asyncio
import errno
import logging
import os
import socket
from collections.abc import Mapping
from ipaddress import ip_address

import uvicorn
from starlette.types import ASGIApp

from seq2seq_cli.errors import UserError
from seq2seq_cli.server import limits


def listen(host: str, port: int, loopback_only: bool) -> socket.socket:
    """Bound here, as uvicorn would report a busy port only in its log, after the model loads."""
    try:
        # IPv4 sorts first, and clients of `localhost` try it more surely.
        family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
    except OSError, UnicodeError:
        raise UserError(f"--host {host}: no such address. Try 127.0.0.1, or 0.0.0.0.") from None
    if loopback_only and not ip_address(address[0]).is_loopback:
        raise UserError(
            f"--host {host} lets other machines reach the bot. "
            "Add --api-key KEY, or --public to let in anyone."
        )
    try:
        listener = socket.create_server(address, family=family)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            problem = f"Port {port} is in use. Stop what is using it, or choose another --port."
        else:
            reason = os.strerror(error.errno or 0)
            problem = f"Can't listen on {host}, port {port} ({reason}). Check --host and --port."
        raise UserError(problem) from None
    # asyncio does this only for sockets of its own. Without it, each body waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def is_loopback(listener: socket.socket) -> bool:
    return ip_address(listener.getsockname()[0]).is_loopback


def url_of(listener: socket.socket) -> str:
    """One that a browser on this machine can open."""
    host, port, *_ = listener.getsockname()
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def run(app: ASGIApp, listener: socket.socket, headers: Mapping[str, str]) -> None:
    """Until a signal, which is raised again once the requests under way have been answered."""
    config = uvicorn.Config(
        app,
        headers=list(headers.items()),
        limit_concurrency=limits.CONNECTIONS + 1,  # uvicorn refuses at this number
        timeout_graceful_shutdown=2 * limits.BODY_SECONDS,
        access_log=False,
        log_level="error",  # visitors can cause warnings at will
        server_header=False,
        proxy_headers=False,
        http="h11",  # it bounds the headers, which httptools, if installed, would not
        lifespan="off",
        ws="none",
        workers=1,  # or it would read WEB_CONCURRENCY
    )
    logging.getLogger("uvicorn.error").addFilter(_is_fault)
    uvicorn.Server(config).run([listener])


def _is_fault(record: logging.LogRecord) -> bool:
    """A second Ctrl-C cancels the requests under way, which needs no traceback."""
    return not (record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError))
