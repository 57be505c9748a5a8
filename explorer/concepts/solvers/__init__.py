"""The numerics that find and code concepts."""
