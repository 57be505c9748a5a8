"""Cards and charts, as plain functions that return figures."""
