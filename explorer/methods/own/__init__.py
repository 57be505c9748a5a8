"""Methods from outside the package."""
