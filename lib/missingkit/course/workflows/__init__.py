"""The operations that commands and pages call."""
