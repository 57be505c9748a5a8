"""Concepts below the last layer: their cells, fits, scores and traces."""
