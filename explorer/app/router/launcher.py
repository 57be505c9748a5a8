"""What `serve` hands to Streamlit: the pages' script, and the routes beside it."""

import os
import secrets
import threading
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import streamlit as st
from starlette.middleware import Middleware
from threadpoolctl import threadpool_limits

from explorer.app.server import access
from explorer.app.server.routes import routes


@asynccontextmanager
async def _opening_browser(app: st.App) -> AsyncIterator[None]:
    if address := os.environ.get("SURF_BROWSE"):
        link = f"{address}?token={access.single_use_token()}"
        threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()
    yield


# A fragment's products are small, and idle BLAS threads would spin on the cores that draw others.
threadpool_limits(1, user_api="blas")
os.environ.setdefault(access.TOKEN, secrets.token_urlsafe(24))
app = st.App(
    "main.py", routes=routes(), middleware=[Middleware(access.Gate)], lifespan=_opening_browser
)
