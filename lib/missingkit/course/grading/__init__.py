"""Run submitted notebooks in kernels, and score them."""
