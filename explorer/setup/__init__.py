"""Opening, creating, scanning, training and shipping a workspace."""
