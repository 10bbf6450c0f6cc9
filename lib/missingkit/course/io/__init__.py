"""File trees, archives, notebooks and sanitizing."""
