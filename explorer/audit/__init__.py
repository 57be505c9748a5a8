"""Whether to trust a model: its mistakes, its labels, and what another model changes."""
