"""Plots. Each function draws with seaborn, takes ``ax`` and returns the axes."""
