"""Fitting, importing, scoring and exporting banks."""
