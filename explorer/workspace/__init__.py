"""What one model and image set hold: embeddings, banks, scores and names."""
