"""Helpers for the tests of the check language."""

from missingkit.course.checks import Failure


def get_hint(function, *args, **kwargs):
    """Return the hint with which ``function`` fails, or None if it passes."""
    try:
        function(*args, **kwargs)
    except Failure as failure:
        return failure.hint
    return None
