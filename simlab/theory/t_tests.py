"""Student's t: critical values and power."""

import math

from scipy import special


def t_critical(df: float, level: float) -> float:
    """Return how many standard errors an interval at `level` reaches, by t on `df`.

    >>> round(t_critical(10, 0.95), 3)
    2.228
    """
    return -float(special.stdtrit(df, (1 - level) / 2))


def t_power(df: float, noncentrality: float, alpha: float = 0.05) -> float:
    """Return the power of a two-sided t test; `noncentrality` is the effect over its true SE.

    >>> round(t_power(1000, noncentrality=2.8), 2)
    0.8
    """
    if abs(noncentrality) < 1e-5:  # adds under 1e-10, and SciPy loses its digits here
        return alpha
    # The square of t is a noncentral F, which covers both tails at once.
    missed = special.ncfdtr(1, df, noncentrality**2, t_critical(df, 1 - alpha) ** 2)
    return 1.0 if math.isnan(missed) else 1 - float(missed)
