"""All of a bank's concepts, and the images that hold them."""
