"""SURF and tracing at layers before the last."""
