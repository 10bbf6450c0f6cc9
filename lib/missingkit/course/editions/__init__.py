"""Copies of the course: the instructor's, the handout for a class, and a student's workspace."""
