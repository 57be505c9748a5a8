"""What `serve` hands to Streamlit: the pages' script, and the routes beside it."""

import gc
import os
import secrets
import threading
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import streamlit as st
from starlette.middleware import Middleware
from threadpoolctl import threadpool_limits

from explorer.app.fragments.draft import NotInAdvance
from explorer.app.fragments.page_record import draw_fragment
from explorer.app.server import access
from explorer.app.server.routes import routes
from explorer.app.server.served import open_served, served_folder
from explorer.errors import UserError


def _draw_first_page() -> None:
    """While the browser loads Streamlit's script, so that its files are read when it asks."""
    with suppress(NotInAdvance, UserError):
        context = open_served(served_folder()).context(access.Rights(), in_advance=True)
        draw_fragment(context, "home", {})


@asynccontextmanager
async def _on_startup(app: st.App) -> AsyncIterator[None]:
    threading.Thread(target=_draw_first_page, daemon=True).start()
    if address := os.environ.get("SURF_BROWSE"):
        link = f"{address}?token={access.single_use_token()}"
        threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()
    yield


# A fragment's products are small, and idle BLAS threads would spin on the cores that draw others.
threadpool_limits(1, user_api="blas")
# A full collection stops every click while it runs, so it is spared all that has been imported.
gc.freeze()
os.environ.setdefault(access.TOKEN, secrets.token_urlsafe(24))
app = st.App("main.py", routes=routes(), middleware=[Middleware(access.Gate)], lifespan=_on_startup)
