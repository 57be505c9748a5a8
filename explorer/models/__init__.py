"""A classifier as a feature map and a linear head: finetuning, embedding, segmenting."""
