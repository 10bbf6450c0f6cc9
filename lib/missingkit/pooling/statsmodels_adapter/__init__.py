"""Pooling of models fitted with statsmodels."""
