"""The page for grading written answers by rubric: served, or exported for an assistant."""
