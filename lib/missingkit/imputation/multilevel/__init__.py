"""Imputation of clustered data from two-level models."""
