"""Loading a homework, and selecting the files that students receive."""
