"""One file for each concept method, and one registry of them."""
