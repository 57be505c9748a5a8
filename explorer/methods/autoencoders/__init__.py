"""Sparse autoencoders: the paper's, and two newer ones."""
