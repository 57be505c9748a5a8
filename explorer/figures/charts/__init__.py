"""Charts, as the plain data that Plotly reads."""
