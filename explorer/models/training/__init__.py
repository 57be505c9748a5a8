"""Training a head, or a network's upper layers."""
