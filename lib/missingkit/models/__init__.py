"""Formulas, model families and their solvers."""
