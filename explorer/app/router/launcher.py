"""What `serve` hands to Streamlit: the pages' script, and the routes beside it."""

import streamlit as st

from explorer.app.routes import routes

app = st.App("main.py", routes=routes())
