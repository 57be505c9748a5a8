"""A user's folders and tables, read as labelled images."""
