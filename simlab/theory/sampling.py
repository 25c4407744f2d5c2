"""Exact results for tests, intervals and the distributions of means."""

import numpy as np
from scipy import special


def t_power(df: float, noncentrality: float, alpha: float = 0.05) -> float:
    """Return the power of a two-sided t test; `noncentrality` is the effect over its true SE."""
    if abs(noncentrality) < 1e-8:
        return alpha
    # The square of t is a noncentral F, which covers both tails at once.
    missed = special.ncfdtr(1, df, noncentrality**2, special.stdtrit(df, alpha / 2) ** 2)
    return 1 - float(np.nan_to_num(missed))  # SciPy gives NaN for some vanishingly small chances
