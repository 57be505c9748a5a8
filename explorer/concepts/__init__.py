"""What a bank and an explanation are, and the numerics that methods share."""
