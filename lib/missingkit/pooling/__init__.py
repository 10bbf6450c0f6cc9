"""Pooled results, nested-model tests and the statsmodels adapter."""
