"""Bringing a workspace of format 1 or 2 to the present format. Nothing else reads an old format."""
