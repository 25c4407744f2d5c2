"""Exact results for tests, intervals and the distributions of means."""

import math

import numpy as np
from scipy import special

from simlab.theory.lognormal_sums import LognormalSum
from simlab.theory.normal import Normal


def t_power(df: float, noncentrality: float, alpha: float = 0.05) -> float:
    """Return the power of a two-sided t test; `noncentrality` is the effect over its true SE."""
    if abs(noncentrality) < 1e-5:  # adds under 1e-10, and SciPy loses its digits here
        return alpha
    # The square of t is a noncentral F, which covers both tails at once.
    missed = special.ncfdtr(1, df, noncentrality**2, t_critical(df, 1 - alpha) ** 2)
    return 1 - float(np.nan_to_num(missed))  # SciPy gives NaN for some vanishingly small chances


def t_critical(df: float, level: float) -> float:
    """Return how many standard errors a t interval reaches on either side."""
    return -float(special.stdtrit(df, (1 - level) / 2))


def t_within(df: float, reach: float) -> float:
    """Return the chance that Student's t is within `reach` of zero."""
    return 1 - 2 * float(special.stdtr(df, -reach))


def exaggeration(df: float, noncentrality: float, alpha: float = 0.05) -> float:
    """Return the mean size of a significant estimate, as a multiple of the true effect."""
    z = noncentrality + np.linspace(-9, 9, 36_001)
    # An estimate z true SEs from zero is significant if the estimated SE is small enough.
    significant = special.chdtr(df, df * (z / t_critical(df, 1 - alpha)) ** 2)
    weights = Normal(noncentrality).pdf(z) * significant
    return float(np.average(abs(z / noncentrality), weights=weights))


def uniform_sum_cdf(n: int, total: float) -> float:
    """Return the chance that n uniforms on (0, 1) add up to at most `total`."""
    # Irwin and Hall's alternating sum cancels badly; this recurrence only ever averages.
    x = total - np.arange(n)
    cdf = np.clip(x, 0, 1)
    for terms in range(2, n + 1):
        x = x[:-1]
        weight = np.clip(x / terms, 0, 1)
        cdf = weight * cdf[:-1] + (1 - weight) * cdf[1:]
    return float(cdf[0])


def exponential_sum_cdf(n: int, total: float) -> float:
    """Return the chance that n exponentials of mean 1 add up to at most `total`."""
    return float(special.gammainc(n, max(total, 0)))


def bernoulli_sum_cdf(n: int, total: float, p: float) -> float:
    """Return the chance of at most `total` successes in n trials."""
    return float(special.bdtr(min(math.floor(total), n), n, p)) if total >= 0 else 0.0


def bernoulli_misses(n: int, p: float, level: float) -> tuple[float, float]:
    """Return the chances that a t interval from n Bernoulli draws is wholly below p, and above."""
    successes = np.arange(n + 1)
    chances = np.diff(special.bdtr(successes, n, p), prepend=0)
    share = successes / n
    reach = t_critical(n - 1, level) * np.sqrt(share * (1 - share) / (n - 1))
    return float(chances[share + reach < p].sum()), float(chances[share - reach > p].sum())


def portfolio_below_mean(stocks: int, own_sd: float, shared_sd: float) -> float:
    """Return the chance that a sum of lognormal prices ends below its mean.

    Each log price is a normal of the stock's own, plus one that all the stocks share.
    """
    if stocks == 1:
        return float(Normal().cdf(math.hypot(own_sd, shared_sd) / 2))
    own = LognormalSum(stocks, own_sd)
    z = np.linspace(-5.5, 5.5, 20_001)
    needed = own.normal.mean * np.exp(shared_sd**2 / 2 - shared_sd * z)
    return float(np.average(own.cdf(needed), weights=Normal().pdf(z)))
