"""Interactive pages: the review page for written answers, and the student's controls."""
