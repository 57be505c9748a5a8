"""What is measured of a method besides its error."""
