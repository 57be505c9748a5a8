"""Cards, bars, patches and tables for a screen."""
