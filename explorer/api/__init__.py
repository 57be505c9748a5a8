"""The public Python API. `explorer` itself exports its names."""
