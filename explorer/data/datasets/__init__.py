"""Caltech-101, and the drawn sample."""
