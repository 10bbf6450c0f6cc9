"""The sample answers that a homework lists in ``checks_samples.py``, for `missingkit validate`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Right:
    """A sample answer that must pass every check and self-check.

    Parameters
    ----------
    name : str
        Its name in messages.
    source : str
        The whole answer cell. Common indentation is removed.

    Examples
    --------
    >>> from missingkit.course.checks import Right
    >>> Right("by addition", "def double(x): return x + x").name
    'by addition'
    """

    name: str
    source: str


@dataclass(frozen=True)
class Wrong:
    """A sample answer that must lose points.

    Parameters
    ----------
    name : str
        Its name in messages.
    source : str
        The whole answer cell. Common indentation is removed.
    hint : str, optional
        Text that one of its hints must contain.
    fails_self_check : bool, default False
        Whether it must fail the self-check too.

    Examples
    --------
    >>> from missingkit.course.checks import Wrong
    >>> Wrong("a square", "def double(x): return x * x", hint="twice").hint
    'twice'
    """

    name: str
    source: str
    hint: str = ""
    fails_self_check: bool = False


def mutate_answer(
    name: str, source: str, old: str, new: str, hint: str = "", fails_self_check: bool = False
) -> Wrong:
    """Make a wrong answer by replacing text in a right one.

    Parameters
    ----------
    name : str
        Its name in messages.
    source : str
        The right answer.
    old, new : str
        Each occurrence of ``old`` is replaced by ``new``.
    hint : str, optional
        Text that one of its hints must contain.
    fails_self_check : bool, default False
        Whether it must fail the self-check too.

    Returns
    -------
    Wrong
        The sample answer.

    Raises
    ------
    ValueError
        If ``source`` does not contain ``old``.

    Examples
    --------
    >>> from missingkit.course.checks import mutate_answer
    >>> mutate_answer("a square", "def double(x): return x + x", "+", "*").source
    'def double(x): return x * x'
    """
    if old not in source:
        raise ValueError(f"The source of the sample {name!r} does not contain old={old!r}.")
    return Wrong(name, source.replace(old, new), hint, fails_self_check)
