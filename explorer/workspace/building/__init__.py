"""Opening, creating and completing a workspace."""
