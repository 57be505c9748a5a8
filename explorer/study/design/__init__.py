"""Choosing a study's items, and freezing them."""
