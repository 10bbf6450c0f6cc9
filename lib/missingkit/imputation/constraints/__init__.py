"""Deterministic relations between columns: ``derived``, ``skip_rules`` and detected identities."""
