"""The Streamlit router and the widgets that pages share."""
