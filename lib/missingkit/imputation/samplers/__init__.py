"""The chained-equations and model-compatible samplers."""
