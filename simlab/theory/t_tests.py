"""Student's t: critical values, power, and what its intervals and tests deliver."""

import math

import numpy as np
from scipy import special


def t_critical(df: float, level: float) -> float:
    """Return how many standard errors an interval at `level` reaches, by t on `df`.

    It is the quantile of Student's t at (1 + level)/2.

    >>> round(t_critical(10, 0.95), 3)
    2.228
    """
    return -float(special.stdtrit(df, (1 - level) / 2))


def t_power(df: float, noncentrality: float, alpha: float = 0.05) -> float:
    """Return the power of a two-sided t test; `noncentrality` is the effect over its true SE.

    It is P(|T| > t), for T noncentral t on `df`, and t the critical value at the level `alpha`.

    Example:
        >>> round(t_power(1000, noncentrality=2.8), 2)
        0.8
    """
    if abs(noncentrality) < 1e-5:  # adds under 1e-10, and SciPy loses its digits here
        return alpha
    # The square of t is a noncentral F, which covers both tails at once.
    missed = special.ncfdtr(1, df, noncentrality**2, t_critical(df, 1 - alpha) ** 2)
    return 1.0 if math.isnan(missed) else 1 - float(missed)


def t_within(df: float, reach: float) -> float:
    """Return the chance that Student's t on `df` is within `reach` of zero: 2F(reach) - 1.

    Example:
        >>> round(t_within(10, 2.228), 3)
        0.95
    """
    return 1 - 2 * float(special.stdtr(df, -reach))


def exaggeration(df: float, noncentrality: float, alpha: float = 0.05) -> float:
    """Return the mean size of a significant estimate, as a multiple of the true effect.

    It is E[|estimate| given p < `alpha`] / |effect|, Gelman and Carlin's (2014) type M error. The
    test is on `df`, and `noncentrality` is the effect over its true SE.

    Example:
        >>> round(exaggeration(1000, noncentrality=1), 1)
        2.5
    """
    error = np.linspace(-9, 9, 36_001)
    z = noncentrality + error
    # An estimate z true SEs from zero is significant if the estimated SE is small enough.
    significant = special.chdtr(df, df * (z / t_critical(df, 1 - alpha)) ** 2)
    return float(np.average(abs(z / noncentrality), weights=np.exp(-(error**2) / 2) * significant))


def band_coverage(df: float, level: float, reach: float) -> float:
    """Return the chance that a line's pointwise confidence band holds it over a whole range.

    The standardised errors of the line's height and slope make a vector of uniform direction,
    whose squared length is twice an F(2, df) (Working and Hotelling 1929). Its projection at the
    angle atan(x) is the t at x, and the band holds if none within the range is too long.

    Args:
        df: The residual degrees of freedom.
        level: What the band promises at any one x.
        reach: How far the range extends on each side of the mean of x, in its (population) SDs.

    Example:
        >>> round(band_coverage(28, 0.95, reach=1.7), 2)
        0.87
    """
    directions = (np.arange(4000) + 0.5) / 4000 * math.pi / 2
    longest = t_critical(df, level) / np.cos(np.maximum(directions - math.atan(reach), 0))
    return float(special.fdtr(2, df, longest**2 / 2).mean())


def cluster_level_coverage(clusters: int, size: int, icc: float, level: float = 0.95) -> float:
    """Return the classical slope interval's coverage when x is constant within equal clusters.

    The errors are normal, with correlation `icc` inside a cluster. The residual sum of squares
    then mixes two chi-squares, between and within clusters. Given the first one's share of their
    total, which is a beta variable, the t statistic is a rescaled Student's t, whatever x is.
    The slope's variance is 1 + (size - 1)·icc times what the interval assumes (Moulton 1986).
    There are `clusters` of `size` rows each, and the interval's nominal coverage is `level`.

    Example:
        >>> round(cluster_level_coverage(clusters=80, size=10, icc=0.5), 1)
        0.6
    """
    df = clusters * size - 2
    nodes, weights = np.asarray(special.roots_legendre(200), float)
    between = special.betaincinv((clusters - 2) / 2, clusters * (size - 1) / 2, (nodes + 1) / 2)
    scale = np.sqrt(between + (1 - between) * (1 - icc) / (1 + (size - 1) * icc))
    reach = np.asarray(scale * t_critical(df, level), float)
    return float(weights @ special.stdtr(df, reach) - 1)
