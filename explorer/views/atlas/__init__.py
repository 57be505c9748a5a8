"""Concepts, found and judged."""
