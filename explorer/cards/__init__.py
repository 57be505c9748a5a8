"""The explanation card: what it shows, its words, its pictures, and how it is drawn."""
