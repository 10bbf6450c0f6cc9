"""Checks for multiple-choice questions."""

from collections.abc import Collection
from typing import Any

from missingkit.course.checks.failure import Mistakes, raise_failure, require


def expect_option(got: Any, options: Collection[Any], several: bool = False) -> None:
    """Require any answer among ``options``. This reveals nothing, so it suits a self-check.

    Parameters
    ----------
    got : object
        The student's answer. Letter case and spacing are ignored.
    options : collection
        The valid options.
    several : bool, default False
        Whether the answer may be a list of options.

    Raises
    ------
    Failure
        If the answer is not among the options.

    Examples
    --------
    >>> from missingkit.course.checks import expect_option
    >>> expect_option("mnar", ["MCAR", "MAR", "MNAR"])
    """
    allowed = _normalize_choice(options)
    option_list = ", ".join(map(repr, options))
    if several:
        require(_normalize_choice(got) <= allowed, f"Answer with a list taken from {option_list}.")
    else:
        require(_normalize_option(got) in allowed, f"Answer with one of {option_list}.")


def expect_choice(
    got: Any,
    right: Any,
    options: Collection[Any],
    hint: str = "That is not the right choice.",
    mistakes: Mistakes = None,
) -> None:
    """Require the correct option, or exactly the correct set of options.

    Parameters
    ----------
    got : object
        The student's answer. Letter case and spacing are ignored.
    right : object
        The correct option. A list or set means "choose all that apply".
    options : collection
        The valid options.
    hint : str, optional
        The message for the student if the check fails.
    mistakes : mapping, optional
        Maps the hint for each known mistake to the choice that it gives.

    Raises
    ------
    Failure
        If the answer is not ``right``.

    Examples
    --------
    >>> from missingkit.course.checks import expect_choice
    >>> options = ["MCAR", "MAR", "MNAR"]
    >>> expect_choice(" mar", "MAR", options)
    >>> expect_choice("MCAR", "MAR", options, mistakes={"Does age matter?": "MCAR"})
    Traceback (most recent call last):
    missingkit.course.checks.failure.Failure: Does age matter?
    """
    if not _normalize_choice(right) <= _normalize_choice(options):
        raise ValueError(f"right={right!r} is not among options={options!r}.")
    expect_option(got, options, several=_is_multiple(right))
    if (selected := _normalize_choice(got)) != _normalize_choice(right):
        raise_failure(lambda choice: _normalize_choice(choice) == selected, mistakes, hint)


def _is_multiple(choice: Any) -> bool:
    is_scalar = isinstance(choice, str) or getattr(choice, "ndim", None) == 0
    return isinstance(choice, Collection) and not is_scalar


def _normalize_choice(choice: Any) -> set[str]:
    return set(map(_normalize_option, choice if _is_multiple(choice) else [choice]))


def _normalize_option(option: Any) -> str:
    return " ".join(str(option).split()).casefold()
