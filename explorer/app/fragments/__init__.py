"""The pages that answer at once, as HTML made from an address. Nothing here imports Streamlit."""
