"""From a name or a file to a network and its preprocessing."""
