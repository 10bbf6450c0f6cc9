"""The class list, and matching people to students."""
