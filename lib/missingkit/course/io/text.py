"""Normalize text that comes from students' files."""


def remove_surrogates(text: str) -> str:
    """Replace each lone surrogate, which JSON and file names allow but UTF-8 does not, by "?"."""
    return text.encode(errors="replace").decode()
