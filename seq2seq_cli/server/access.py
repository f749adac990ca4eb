"""Who may use the server: by which name, from which sites, with which key."""

import re
import secrets
from collections.abc import Iterable
from fnmatch import fnmatchcase

from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from seq2seq_cli.errors import UserError
from seq2seq_cli.server.errors import ApiError

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_NAME = r"[a-z0-9_.-]+|\[[0-9a-f:]+\]"


class Access:
    def __init__(
        self, key: str | None, own_host: str, hosts: Iterable[str], origins: Iterable[str]
    ) -> None:
        if key is not None and not re.fullmatch("[!-~]+", key):  # all that a header can carry
            raise UserError("The API key must be ASCII letters, digits or signs, with no spaces.")
        self._key = key
        self._hosts = [*_LOOPBACK, own_host.lower(), *map(_checked_host, hosts)]
        self._origins = list(map(_checked_origin, origins))

    @property
    def middleware(self) -> list[Middleware]:
        """CORS comes first: a preflight carries no key, and an allowed site may read a refusal."""
        cors = Middleware(
            CORSMiddleware,
            allow_origins=self._origins,
            allow_methods=["GET", "POST"],
            allow_headers=["*"],
        )
        return [cors, Middleware(self._guarded)]

    @property
    def headers(self) -> dict[str, str]:
        """For every response. The page can reach only this server, and only these may frame it."""
        policy = (
            "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
            "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'self'"
        )
        return {
            "Content-Security-Policy": " ".join([policy, *self._origins]),
            "X-Content-Type-Options": "nosniff",
            "Cache-Control": "no-store",
        }

    def _guarded(self, app: ASGIApp) -> ASGIApp:
        async def guard(scope: Scope, receive: Receive, send: Send) -> None:
            refusal = self._refusal(HTTPConnection(scope))
            await (refusal.response() if refusal else app)(scope, receive, send)

        return guard

    def _refusal(self, request: HTTPConnection) -> ApiError | None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        # Any site can point a name of its own at this machine. TrustedHostMiddleware would stop
        # that too, but it can't allow whichever of our addresses was called, as a phone needs.
        own_names = [*self._hosts, request.scope["server"][0]]
        if not any(fnmatchcase(_without_port(host), name) for name in own_names):
            problem = "This server does not answer to that name. Its owner can add --allow-host."
            return ApiError(403, problem, code="host_not_allowed")
        # CORS only hides a response. The request would still be answered, and logged.
        own_origins = (None, f"http://{host}", f"https://{host}", *self._origins)
        if origin not in own_origins and "*" not in self._origins:
            problem = "This site may not use the bot. Its owner can add --allow-origin."
            return ApiError(403, problem, code="origin_not_allowed")
        if request.scope["path"].startswith("/v1") and not self._has_key(request):
            problem = "The API key is missing or wrong. Send it as `Authorization: Bearer KEY`."
            challenge = {"WWW-Authenticate": "Bearer"}
            return ApiError(401, problem, code="invalid_api_key", headers=challenge)
        return None

    def _has_key(self, request: HTTPConnection) -> bool:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        return self._key is None or (
            scheme.lower() == "bearer"
            and secrets.compare_digest(given.strip().encode(), self._key.encode())
        )


def _without_port(host: str) -> str:
    return re.sub(r":\d+$", "", host).strip("[]").lower()


def _checked_host(host: str) -> str:
    if not re.fullmatch(rf"\*|(\*\.)?({_NAME})(:\d+)?", host.lower()):
        raise UserError(f"--allow-host {host}: give only a name, such as bot.example.com.")
    return _without_port(host)


def _checked_origin(origin: str) -> str:
    """As a browser would send it."""
    site = origin.lower().removesuffix("/")
    if not re.fullmatch(rf"\*|[a-z-]+://({_NAME})(:\d+)?", site):
        raise UserError(f"--allow-origin {origin}: give only a site, such as https://example.com.")
    return site.removesuffix(":443" if site.startswith("https:") else ":80")
