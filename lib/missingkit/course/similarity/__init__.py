"""Finds answers that share what the rest of the class does not. It never changes a score."""
