"""The published models that segment, compare and name patches."""
