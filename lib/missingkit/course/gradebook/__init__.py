"""Recording and reading scores."""
