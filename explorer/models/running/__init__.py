"""Running a network, whole or in halves."""
