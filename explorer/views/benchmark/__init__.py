"""Methods' scores, and what they come to."""
