"""Comparison tables and the methods paragraph."""
