"""What the model gets wrong, which labels are doubtful, and how two models differ."""
