"""What `serve` hands to Streamlit: the pages' script, and the routes beside it."""

import streamlit as st
from threadpoolctl import threadpool_limits

from explorer.app.routes import routes

# A fragment's products are small, and idle BLAS threads would spin on the cores that draw others.
threadpool_limits(1, user_api="blas")
app = st.App("main.py", routes=routes())
