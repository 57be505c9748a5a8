"""The routes beside Streamlit's, which answer a click without running a script.

They take a page's parameters and the IDs of workspaces and images, never a path. No GET asks for
work or changes a name. A page in the `MENU` needs no route of its own.
"""

import mimetypes
from collections.abc import Awaitable, Callable
from threading import Lock
from typing import TypeAlias

import anyio
import streamlit as st
from anyio.to_thread import run_sync
from cachetools import LRUCache, cached
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import (
    FileResponse,
    HTMLResponse,
    JSONResponse,
    PlainTextResponse,
    Response,
)
from starlette.routing import Route

from explorer.app.fragments.charts import plotly_script
from explorer.app.fragments.context import keep_upload
from explorer.app.fragments.draft import NotInAdvance
from explorer.app.fragments.page_record import (
    Fragment,
    draw_fragment,
    failure_html,
    page_named,
)
from explorer.app.server.access import Rights
from explorer.app.server.served import NeedsToken, ServedWorkspace, folder_of, open_served
from explorer.cards.pictures import Pictures, named_picture, picture_bytes
from explorer.errors import UserError
from explorer.pages import MENU
from explorer.workspace.workspace import Workspace

Handler: TypeAlias = Callable[[Request], Awaitable[Response]]

_FOR_GOOD = {"Cache-Control": "private, max-age=31536000, immutable"}
_PICTURE_BYTES = 2**26
_NEVER_KEPT = {"Cache-Control": "no-store"}
# Fragments that nobody waits for are drawn one at a time, so that a click is not drawn among many.
_IN_ADVANCE = anyio.CapacityLimiter(1)


def routes() -> list[Route]:
    """Return the routes of fragments, uploads, downloads and pictures, under /surf."""
    table: list[tuple[str, str, Handler]] = [
        ("GET", "view/{page}", _prefetch),
        ("POST", "view/{page}", _look),
        ("POST", "upload", _upload),
        ("GET", "file/{page}", _download),
        ("GET", "picture/{workspace}/{stamp}/{name}", _picture),
        ("GET", "plotly/{version}.js", _plotly),
    ]
    base = "/".join(filter(None, (st.get_option("server.baseUrlPath").strip("/"), "surf")))
    return [
        Route(f"/{base}/{path}", _guarded(handler), methods=[method])
        for method, path, handler in table
    ]


def _guarded(handler: Handler) -> Handler:
    async def guarded(request: Request) -> Response:
        try:
            return await handler(request)
        except NeedsToken as error:
            raise HTTPException(403, str(error)) from None
        except UserError as error:
            raise HTTPException(404, _rights(request).message(error)) from None

    return guarded


async def _prefetch(request: Request) -> Response:
    try:
        fragment = await run_sync(_draw_in_advance, request, limiter=_IN_ADVANCE)
    except NotInAdvance:
        return Response(status_code=204, headers=_NEVER_KEPT)
    return HTMLResponse(fragment.html, headers=_NEVER_KEPT)


def _draw_in_advance(request: Request) -> Fragment:
    if _served(request).crowd.is_large:
        raise NotInAdvance
    return _draw(request, in_advance=True)


async def _look(request: Request) -> Response:
    """The fragment that a visitor is looking at, after the action that they took on it, if any."""
    # Another site's page may send a form here, but not JSON, which its browser would ask about.
    if request.headers.get("content-type") != "application/json":
        raise HTTPException(415, "Send JSON.")
    try:
        body = await request.json()
        visitor, action, typed = (str(body.get(n, "")) for n in ("visitor", "action", "typed"))
    except (ValueError, AttributeError, RecursionError):
        raise HTTPException(400, "Send a JSON object.") from None
    return JSONResponse(await run_sync(_act_and_draw, request, visitor, action, typed))


def _act_and_draw(request: Request, visitor: str, action: str, typed: str) -> dict[str, object]:
    said, failed = "", False
    try:
        _served(request).crowd.note(visitor)
        if action:
            said, failed = _act(request, action, typed)
        fragment = _draw(request)
        _served(request).send_needs(visitor, fragment.draft.needs)
    except NeedsToken:
        raise
    except UserError as error:
        return {"html": failure_html(_rights(request).message(error))}
    return {"html": fragment.html, "said": said, "failed": failed}


def _act(request: Request, action: str, typed: str) -> tuple[str, bool]:
    """What to tell the visitor, and whether it failed. Only what the view offers can be done."""
    draft = _draw(request).draft
    if (act := draft.actions.get(action)) is None:
        if draft.context.refusal:
            return f"Nothing was changed. {draft.context.refusal}", True
        return "This view has changed in the meantime, so nothing was done.", True
    try:
        return act(typed), False
    except UserError as error:
        return _rights(request).message(error), True


async def _upload(request: Request) -> Response:
    """Keeps a visitor's photo, and answers with its key."""
    # As with JSON, another site's page cannot send this type unasked.
    if request.headers.get("content-type") != "application/octet-stream":
        raise HTTPException(415, "Send the file's bytes.")
    photos = (await run_sync(_served, request)).workspace.photos
    name = request.query_params.get("name", "photo")
    try:
        photo = await run_sync(photos.decode, await request.body(), name)
    except UserError as error:
        raise HTTPException(400, str(error)) from None
    return PlainTextResponse(keep_upload(name, photo))


async def _download(request: Request) -> Response:
    name = request.query_params.get("file", "")
    draft = (await run_sync(_draw, request)).draft
    if (make := draft.files.get(name)) is None:
        if draft.context.refusal:
            raise HTTPException(403, f"This view offers you no such file. {draft.context.refusal}")
        raise HTTPException(404, "This view has no such file.")
    headers = {
        "Content-Disposition": "inline" if name in draft.framed else "attachment",
        **_NEVER_KEPT,
    }
    return Response(await run_sync(make), media_type=mimetypes.guess_type(name)[0], headers=headers)


async def _picture(request: Request) -> Response:
    def draw() -> bytes:
        served = open_served(folder_of(request.path_params["workspace"], _rights(request)))
        return _picture_bytes(served.workspace, request.path_params["name"])

    return Response(await run_sync(draw), media_type="image/jpeg", headers=_FOR_GOOD)


@cached(LRUCache(_PICTURE_BYTES, getsizeof=len), lock=Lock())
def _picture_bytes(workspace: Workspace, name: str) -> bytes:
    picture = named_picture(name, len(workspace.images.names))
    return picture_bytes(Pictures(workspace.photos), picture)


async def _plotly(request: Request) -> Response:
    return FileResponse(plotly_script(), media_type="text/javascript", headers=_FOR_GOOD)


def _rights(request: Request) -> Rights:
    return Rights.of(request.cookies)


def _served(request: Request) -> ServedWorkspace:
    return open_served(folder_of(request.query_params.get("workspace"), _rights(request)))


def _draw(request: Request, in_advance: bool = False) -> Fragment:
    if (page := request.path_params["page"]) not in MENU or not page_named(page).draw:
        raise HTTPException(404, "There is no such page.")
    context = _served(request).context(_rights(request), in_advance)
    query = request.query_params
    return draw_fragment(context, page, {name: query.getlist(name) for name in query})
