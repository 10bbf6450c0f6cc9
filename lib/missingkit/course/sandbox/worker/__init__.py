"""The code that runs in a kernel's process. It contains no check and no solution."""
