"""Cards, charts and tables for a paper, drawn without a browser."""
