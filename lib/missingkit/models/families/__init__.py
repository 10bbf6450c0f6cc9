"""The registry of model families. A new family is one module and one entry in FAMILIES."""

from missingkit._utils.messages import check_choice
from missingkit.models.families.base import Family, Sample
from missingkit.models.families.binomial import Binomial
from missingkit.models.families.cox import Cox
from missingkit.models.families.gaussian import Gaussian
from missingkit.models.families.multinomial import Multinomial
from missingkit.models.families.negative_binomial import NegativeBinomial
from missingkit.models.families.ordinal import Ordinal
from missingkit.models.families.poisson import Poisson

__all__ = [
    "FAMILIES",
    "Binomial",
    "Cox",
    "Family",
    "Gaussian",
    "Multinomial",
    "NegativeBinomial",
    "Ordinal",
    "Poisson",
    "Sample",
    "get_family",
]

FAMILIES: dict[str, Family] = {
    Gaussian.name: Gaussian(),
    Binomial.name: Binomial(),
    Poisson.name: Poisson(),
    NegativeBinomial.name: NegativeBinomial(),
    Ordinal.name: Ordinal(),
    Multinomial.name: Multinomial(),
    Cox.name: Cox(),
}


def get_family(name: str) -> Family:
    """Return the family registered as ``name``, or raise ValueError."""
    check_choice("family", name, FAMILIES)
    return FAMILIES[name]
