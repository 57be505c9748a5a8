"""Cards and their parts as HTML."""
