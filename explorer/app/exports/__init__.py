"""Pages that are written to files: the report and the static site."""
