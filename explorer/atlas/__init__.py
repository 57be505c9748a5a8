"""All of a bank's concepts at once: their map, search, suspects and removal."""
