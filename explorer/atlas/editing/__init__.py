"""Taking concepts out of the model, or pasting them into photos."""
