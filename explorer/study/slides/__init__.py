"""A talk, made from the same cards."""
