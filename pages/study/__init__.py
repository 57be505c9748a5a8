"""The views of the Study page."""
