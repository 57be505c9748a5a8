"""Images: decoding, class folders, splits, Caltech-101 and the drawn sample."""
