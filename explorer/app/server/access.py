"""Who may reach the server: its names, its own pages only, and the owner's token.

Other accounts on the same machine can reach a loopback port, so the address alone proves nothing.
"""

import os
import secrets
from collections.abc import Mapping
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

# Variables, since any account can read a command line.
TOKEN, HOSTS, PUBLIC_NAMES, READ_ONLY = (
    "SURF_TOKEN",
    "SURF_HOSTS",
    "SURF_PUBLIC_NAMES",
    "SURF_READ_ONLY",
)
MAX_BODY_BYTES = 2**20
_UPLOADS = "/_stcore/upload_file/"
_COOKIE_SECONDS = 30 * 24 * 3600
_single_use: set[str] = set()


def is_read_only() -> bool:
    return bool(os.environ.get(READ_ONLY))


def is_owner(cookies: Mapping[str, str]) -> bool:
    """Whether this browser has opened the link that `serve` printed."""
    return TOKEN not in os.environ or _is_token(cookies.get(_cookie_name(), ""))


def single_use_token() -> str:
    """For a link that is handed to a browser on its command line."""
    _single_use.add(token := secrets.token_urlsafe(24))
    return token


class Gate:
    """Stands before every route, Streamlit's too."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer: ASGIApp | None = None
        if scope["type"] == "http":
            request = HTTPConnection(scope)
            answer = _refusal(request) or _signing_in(request)
        elif scope["type"] == "websocket" and _refusal(HTTPConnection(scope)):
            answer = WebSocketClose(1008)
        await (answer or self._app)(scope, receive, send)


def _refusal(request: HTTPConnection) -> Response | None:
    headers, hosts = request.headers, os.environ.get(HOSTS, "").split()
    # Stops a web page from reaching the server through a name that it points here.
    if hosts and _host_name(f"//{headers.get('host', '')}") not in hosts:
        text = "This server does not answer to that name; start it with --public-name NAME."
        return PlainTextResponse(text, 403)
    if _is_cross_site(request):
        return PlainTextResponse("This server answers only its own pages.", 403)
    if _UPLOADS not in request.scope["path"]:
        if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return PlainTextResponse("This request is over 1 MB.", 413)
        if "transfer-encoding" in headers:
            return PlainTextResponse("Send the request with its length.", 411)
    return None


def _is_cross_site(request: HTTPConnection) -> bool:
    """Following a link from elsewhere is not, and nor is framing what is published."""
    headers = request.headers
    if (site := headers.get("sec-fetch-site")) in ("cross-site", "same-site"):
        is_link = headers.get("sec-fetch-mode") == "navigate" and request.scope["method"] == "GET"
        return not (is_link and (is_read_only() or headers.get("sec-fetch-dest") == "document"))
    if site or (origin := headers.get("origin")) is None:
        return False
    is_public = _host_name(origin) in os.environ.get(PUBLIC_NAMES, "").split()
    return not is_public and origin.partition("://")[2] != headers.get("host")


def _signing_in(request: HTTPConnection) -> Response | None:
    """Trades a link's token for a cookie, and takes it out of the address."""
    if (given := request.query_params.get("token")) is None or request.scope["method"] != "GET":
        return None
    # Relative, so that it holds behind a proxy with a path prefix.
    page, query = (
        request.url.path.rpartition("/")[2],
        request.url.remove_query_params("token").query,
    )
    response = RedirectResponse(f"./{page}?{query}".removesuffix("?"), 303)
    if _is_token(given) or given in _single_use:
        _single_use.discard(given)
        response.set_cookie(_cookie_name(), os.environ[TOKEN], _COOKIE_SECONDS, httponly=True)
    return response


def _is_token(text: str) -> bool:
    return secrets.compare_digest(text.encode(errors="replace"), os.environ[TOKEN].encode())


def _cookie_name() -> str:
    """A browser shares cookies among a host's ports, and each port may be another server."""
    return f"surf-token-{os.environ.get('SURF_PORT', '')}"


def _host_name(address: str) -> str | None:
    try:
        return urlsplit(address).hostname
    except ValueError:
        return None
