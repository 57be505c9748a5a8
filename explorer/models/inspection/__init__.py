"""Finding a network's head, its grid and its inner layers."""
