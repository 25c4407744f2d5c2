"""Student's t: critical values, power, and what a significant estimate overstates."""

import numpy as np
from scipy import special

from simlab.theory.normal import Normal


def t_critical(df: float, level: float) -> float:
    """Return how many standard errors a t interval reaches on either side."""
    return -float(special.stdtrit(df, (1 - level) / 2))


def t_within(df: float, reach: float) -> float:
    """Return the chance that Student's t is within `reach` of zero."""
    return 1 - 2 * float(special.stdtr(df, -reach))


def t_power(df: float, noncentrality: float, alpha: float = 0.05) -> float:
    """Return the power of a two-sided t test; `noncentrality` is the effect over its true SE."""
    if abs(noncentrality) < 1e-5:  # adds under 1e-10, and SciPy loses its digits here
        return alpha
    # The square of t is a noncentral F, which covers both tails at once.
    missed = special.ncfdtr(1, df, noncentrality**2, t_critical(df, 1 - alpha) ** 2)
    return 1 - float(np.nan_to_num(missed))


def exaggeration(df: float, noncentrality: float, alpha: float = 0.05) -> float:
    """Return the mean size of a significant estimate, as a multiple of the true effect."""
    z = noncentrality + np.linspace(-9, 9, 36_001)
    # An estimate z true SEs from zero is significant if the estimated SE is small enough.
    significant = special.chdtr(df, df * (z / t_critical(df, 1 - alpha)) ** 2)
    weights = Normal(noncentrality).pdf(z) * significant
    return float(np.average(abs(z / noncentrality), weights=weights))
