"""One image's explanation."""
