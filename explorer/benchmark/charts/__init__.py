"""The benchmark's Plotly charts."""
