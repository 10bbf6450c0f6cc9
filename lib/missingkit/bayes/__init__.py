"""Bayesian regression with missing values, in Stan."""
