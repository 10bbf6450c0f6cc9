"""Redraw selected rows from models that are fitted to completed datasets."""
