"""The rows of speed.py, and what it takes to time them."""
