"""Confinement on Linux, with Landlock and seccomp."""
