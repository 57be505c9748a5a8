"""SURF, its intervals, and the older surrogates that it is compared with."""
