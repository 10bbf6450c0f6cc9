"""Priors, and the selection model for values that are missing not at random."""

import math
import numbers
from collections.abc import Hashable
from dataclasses import dataclass


@dataclass(frozen=True)
class Priors:
    """Standard deviations of zero-mean normal priors, in the data's units.

    They apply with the design columns and a normal outcome centered. An omitted SD keeps its
    weakly informative default, which does not depend on units.

    Parameters
    ----------
    intercept : float, optional
        Prior SD of the linear predictor at the mean of the design columns.
    slopes : float, optional
        Prior SD of every other coefficient.
    sigma : float, optional
        Scale of the half-normal prior on a normal outcome's residual SD.

    Examples
    --------
    >>> import missingkit as mk
    >>> mk.Priors(intercept=10, slopes=10)
    Priors(intercept=10, slopes=10, sigma=None)
    """

    intercept: float | None = None
    slopes: float | None = None
    sigma: float | None = None

    def __post_init__(self) -> None:
        for name, sd in vars(self).items():
            if sd is not None and not (_is_finite(sd) and sd > 0):
                raise ValueError(f"The prior SD of {name} must be a positive number, not {sd!r}.")

    def describe_scales(self) -> str:
        """Return the priors as a noun phrase, for a methods paragraph.

        Returns
        -------
        str
            The phrase.

        Examples
        --------
        >>> import missingkit as mk
        >>> mk.Priors(slopes=2).describe_scales()
        'normal priors (SD 2 for slopes, and otherwise weakly informative)'
        """
        scales = [f"{sd:g} for {name}" for name, sd in vars(self).items() if sd is not None]
        if not scales:
            return "weakly informative priors"
        suffix = ", and otherwise weakly informative" if len(scales) < len(vars(self)) else ""
        return f"normal priors (SD {', '.join(scales)}{suffix})"


@dataclass(frozen=True)
class Selection:
    """A selection model, for a column that is missing not at random.

    The log odds that the column is missing are ``a + b @ x + slope * column``, where ``x`` holds
    the formula's complete columns.

    Parameters
    ----------
    slope : float
        Log odds for one unit of the column, or for its second level against its first. Zero is MAR.
    sd : float, default 0
        SD of a normal prior centered on ``slope``. Zero fixes the slope.
    column : hashable, optional
        The incomplete column. The default is the outcome.

    Examples
    --------
    >>> import missingkit as mk
    >>> mk.Selection(0.05, column="weight")
    Selection(slope=0.05, sd=0.0, column='weight')
    """

    slope: float
    sd: float = 0.0
    column: Hashable | None = None

    def __post_init__(self) -> None:
        if not _is_finite(self.slope):
            raise ValueError(f"The selection slope must be a finite number, not {self.slope!r}.")
        if not (_is_finite(self.sd) and self.sd >= 0):
            raise ValueError(f"The selection slope's sd must be zero or more, not {self.sd!r}.")

    def describe_model(self, outcome: str) -> str:
        """Return the model as a noun phrase.

        Parameters
        ----------
        outcome : str
            The name to use if ``column`` is None.

        Returns
        -------
        str
            The phrase, for a methods paragraph.

        Examples
        --------
        >>> import missingkit as mk
        >>> mk.Selection(0.5).describe_model("y")
        'a logistic selection model for whether y is missing, with the slope on y fixed at 0.5'
        """
        name = outcome if self.column is None else self.column
        slope = f"fixed at {self.slope:g}"
        if self.sd:
            slope = f"given a normal prior with mean {self.slope:g} and SD {self.sd:g}"
        return (
            f"a logistic selection model for whether {name} is missing, with the slope on {name} "
            f"{slope}"
        )


def _is_finite(value: object) -> bool:
    return isinstance(value, numbers.Real) and math.isfinite(value)
