"""Bringing a workspace of format 1 to the present format. Nothing else reads an old format."""
