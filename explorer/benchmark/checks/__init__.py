"""Checks on a method besides its SURF score."""
