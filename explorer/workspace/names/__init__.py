"""What concepts are called, by people and by a model."""
