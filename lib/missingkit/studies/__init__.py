"""Simulation studies and tipping-point analyses."""
