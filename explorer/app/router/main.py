"""The script that Streamlit runs. It has a folder to itself, since that folder leads sys.path."""

from explorer.app.navigation import run_app

run_app()
