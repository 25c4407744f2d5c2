"""Simulators of the processes that the lessons study. Each takes a generator and a sample size."""

from typing import NamedTuple

import numpy as np

from simlab.checks import between, whole
from simlab.generate.distributions.common import Gaussian
from simlab.generate.generator import MAX_VALUES, Generator, Size
from simlab.kernels import draws
from simlab.kernels.jit import Array
from simlab.regression.fit import ols


def ar1(rng: Generator, size: Size, *, rho: float, sd: float = 1.0) -> Array:
    """Draw stationary Gaussian AR(1) series, in which every value has the SD `sd`.

    x[i] = rho·x[i - 1] + sd·√(1 - rho²)·z[i], so values j rows apart have the correlation rho^j.

    Args:
        rng, size: The generator, and the shape of one replication's draws.
        rho: The correlation of neighbours, strictly between -1 and 1.

    Returns:
        The series, (batch, *size).

    Example:
        >>> ar1(Generator(1, batch=4), 50, rho=0.8).shape
        (4, 50)
    """
    return Gaussian(rho, sd)(rng, size)


def random_walk(rng: Generator, size: Size, *, sd: float = 1.0) -> Array:
    """Draw running sums of normal steps, each with the SD `sd`.

    Args:
        rng, size: The generator, and the shape of one replication's draws.

    Returns:
        The walks, (batch, *size).

    Example:
        >>> random_walk(Generator(1, batch=4), 50).shape
        (4, 50)
    """
    sd = between("sd", sd, 0, 1e150)
    return rng.fill(draws.gaussian, size, sd, 1.0, sd)


def lognormal_sum(rng: Generator, size: Size = None, *, terms: int, sigma: float = 1.0) -> Array:
    """Draw sums of `terms` independent lognormals, whose logarithms have mean 0 and SD `sigma`.

    Args:
        rng, size: The generator, and the shape of one replication's draws.

    Returns:
        The sums, (batch, *size).

    Example:
        >>> lognormal_sum(Generator(1, batch=4), terms=20).shape
        (4,)
    """
    terms, sigma = whole("terms", terms, 1, MAX_VALUES), between("sigma", sigma, 0, 40)
    return rng.fill(draws.lognormal_sum, size, terms, sigma, cost=terms)


class Scores(NamedTuple):
    """Two measurements of the same skill."""

    skill: Array
    first: Array
    second: Array


def skill_plus_luck(
    rng: Generator, size: Size, *, skill_sd: float = 1.0, luck_sd: float = 1.0
) -> Scores:
    """Draw normal skill, and two scores that each add fresh normal luck to it.

    The scores' correlation is skill_sd² / (skill_sd² + luck_sd²).

    Args:
        rng, size: The generator, and the shape of one replication's draws.
        skill_sd, luck_sd: The SDs of skill, and of the luck in each score.

    Returns:
        The skill, the first score and the second, each (batch, *size).

    Example:
        >>> skill, first, second = skill_plus_luck(Generator(1), 500, luck_sd=2)
    """
    skill = rng.normal(size, sd=skill_sd)
    return Scores(skill, *(rng.normal(size, mean=skill, sd=luck_sd) for _ in range(2)))


class ScoreSummary(NamedTuple):
    """One value of each for every replication. An empty group's means are NaN."""

    slope: Array  # of the second score on the first
    r2: Array
    sd_first: Array
    sd_second: Array
    bottom_first: Array
    bottom_second: Array
    top_first: Array
    top_second: Array


@np.errstate(invalid="ignore")
def summarise_scores(
    rng: Generator, n: int, *, skill_sd: float, luck_sd: float, cut: float
) -> ScoreSummary:
    """Summarise `skill_plus_luck(rng, n)`. First scores beyond ±`cut` make the two groups.

    Args:
        rng, n: The generator, and the players in each replication.
        skill_sd, luck_sd: As in `skill_plus_luck`.

    Returns:
        Each replication's slope of second scores on first, and its groups' means.

    Example:
        >>> summarise_scores(Generator(1, batch=4), 500, skill_sd=1, luck_sd=1, cut=2).slope.shape
        (4,)
    """
    _, first, second = skill_plus_luck(rng, n, skill_sd=skill_sd, luck_sd=luck_sd)
    fit, means = ols(second, [first], residuals=False), []
    for inside in first < -cut, first > cut:
        count = inside.sum(-1)
        means += [np.einsum("bi,bi->b", inside, score) / count for score in (first, second)]
    sd_second = np.sqrt((fit.explained_ss + fit.residual_ss) / (n - 1))
    slope = fit.coef[:, 1]
    sd_first = np.sqrt(fit.explained_ss / (n - 1)) / abs(slope)
    return ScoreSummary(slope, fit.r2, sd_first, sd_second, *means)
