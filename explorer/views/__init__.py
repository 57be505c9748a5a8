"""Plain, serialisable data for a card, a curve, a gallery or a table, and its wording."""
