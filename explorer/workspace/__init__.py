"""What is stored, cached and running in the background for one model and image set."""
