"""Who may reach the server, and what they may do there.

`Gate` decides which requests get in, and `Rights` what each visitor may then see and change.
Other accounts on the same machine can reach a loopback port, so the address alone proves nothing.
"""

import logging
import os
import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from explorer.data.decoding.photo_files import MAX_FILE_MEGABYTES

# Variables, since any account can read a command line.
TOKEN = "SURF_TOKEN"
HOSTS = "SURF_HOSTS"
PUBLIC_NAMES = "SURF_PUBLIC_NAMES"
READ_ONLY = "SURF_READ_ONLY"
PUBLISHED = "SURF_PUBLISHED"

NEEDS_LINK = "Open the link that `surf-explorer` printed in its terminal, which holds a token."
# Streamlit limits the size of these itself.
_FORM_UPLOADS = "/_stcore/upload_file/"
_COOKIE_SECONDS = 30 * 24 * 3600
# An absolute path that begins a word, an element or an attribute. Its folders may hold spaces.
_PATH = re.compile(
    r'[A-Za-z]:\\(?:[^\\<>"\n]+\\)*[^\s<"]*'
    if os.name == "nt"
    else r'/(?:(?<![^\s(>“]/)|(?<=="/))(?:[^\s/<>"][^/<>"\n]*/)+[^\s<"]*'
)
_single_use: set[str] = set()


@dataclass(frozen=True)
class Rights:
    """What one visitor may do. Every fragment, download and form takes its answer from here.

    Without the token, a visitor may look and fit. With it they may also change things, and see
    the server's paths and studies. On a read-only server everybody may only look.

    Attributes:
        has_token: Their browser has opened the link that `serve` printed.
    """

    has_token: bool = False

    @classmethod
    def of(cls, cookies: Mapping[str, str]) -> "Rights":
        """Return the rights of the browser that sent these cookies."""
        return cls(TOKEN not in os.environ or _is_token(cookies.get(_cookie_name(), "")))

    @property
    def refusal(self) -> str:
        """Say why this visitor may change nothing, and how they could. It is empty if they may."""
        if is_read_only():
            return (
                "This explorer is read-only. To make changes, start it with --allow-changes and "
                "open the link that it prints."
            )
        if not self.has_token:
            return (
                "Changes are for whoever started this app. To make them, open the link that "
                "surf-explorer printed in its terminal."
            )
        return ""

    @property
    def is_owner(self) -> bool:
        """Return whether this visitor may change things, and see paths and studies."""
        return not self.refusal

    def shown(self, text: str) -> str:
        """Return text or HTML as this visitor may read it: only the owner sees absolute paths."""
        return text if self.is_owner else _PATH.sub("(a path on the server)", text)

    def message(self, error: Exception) -> str:
        """Return the error's own words, or log them if they name a path that is not to be seen."""
        if self.shown(str(error)) == str(error):
            return str(error)
        logging.getLogger(__name__).error("%s", error)
        return "This could not be shown; the server's log says why."


def is_read_only() -> bool:
    """Return whether this server computes and changes nothing, for anybody."""
    return bool(os.environ.get(READ_ONLY))


def is_published() -> bool:
    """Return whether `serve --public` has opened the served workspace to everybody."""
    return bool(os.environ.get(PUBLISHED))


def single_use_token() -> str:
    """Return a token that works once, for a link that a browser gets on its command line."""
    _single_use.add(token := secrets.token_urlsafe(24))
    return token


class Gate:
    """The middleware that checks every request, Streamlit's too, and signs the owner in."""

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
    path = request.scope["path"]
    if _FORM_UPLOADS not in path:
        megabytes = MAX_FILE_MEGABYTES if path.endswith("/surf/upload") else 1
        if int(headers.get("content-length", 0)) > megabytes * 2**20:
            return PlainTextResponse(f"This request is over {megabytes} MB.", 413)
        if "transfer-encoding" in headers:
            return PlainTextResponse("Send the request with its length.", 411)
    return None


def _is_cross_site(request: HTTPConnection) -> bool:
    """Following a link from elsewhere is not, and nor is framing a read-only app."""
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
