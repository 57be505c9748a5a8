"""The surf-explorer command."""
