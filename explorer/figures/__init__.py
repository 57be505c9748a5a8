"""What all charts, tables and printed figures share."""
