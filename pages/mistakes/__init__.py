"""The Mistakes page: a question a view."""
