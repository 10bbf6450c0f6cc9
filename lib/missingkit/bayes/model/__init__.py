"""Convert a formula and a dataset to Stan data, and Stan draws to the units of the data."""
