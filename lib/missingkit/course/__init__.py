"""Releasing, collecting and grading homework. Nothing here knows any one homework."""
