"""Column encoding, validation, bundled datasets and delimited files."""
