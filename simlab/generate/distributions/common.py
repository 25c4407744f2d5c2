"""The textbook distributions. Each also takes `Distribution`'s `mean`, `sd`, `rho` and so on."""

import math
from dataclasses import dataclass

import numpy as np

from simlab.checks import SimlabError, between
from simlab.generate.distributions.base import Clusters, Distribution, places
from simlab.generate.generator import Generator, Size
from simlab.kernels import draws
from simlab.kernels.jit import Array


@dataclass(frozen=True)
class Gaussian(Distribution):
    """Normal values of SD `sd`: independent, or with `rho` a stationary AR(1) series.

    It takes the options of every `Distribution` too.

    Example:
        >>> Gaussian(rho=0.8)(Generator(1, batch=4), 50).shape
        (4, 50)
    """

    name, own_moments = "normal", (0.0, 1.0)
    rho: float = 0.0
    sd: float = 1.0

    def draw(self, rng: Generator, size: Size) -> Array:
        return rng.normal(size)

    def covariance(self, n: int, clusters: Clusters = None) -> Array:
        """Return the n by n covariance matrix of the rows."""
        clusters = np.zeros(n, np.intp) if clusters is None else clusters
        together, time = clusters[:, None] == clusters, places(clusters * self.panel)[1]
        serial = self.rho ** abs(time[:, None] - time) * (together | (not self.panel))
        return np.asarray(self.sd**2 * ((1 - self.icc) * serial + self.icc * together))

    def _shocks(self, rng: Generator, size: Size, share: float = 1.0) -> Array:
        return rng.fill(draws.normal, size, draws.NO_MEAN, share * self.sd)

    def _series(self, rng: Generator, size: Size, share: float) -> Array:
        sd = share * self.sd
        return rng.fill(draws.gaussian, size, sd, self.rho, sd * math.sqrt(1 - self.rho**2))


@dataclass(frozen=True)
class Uniform(Distribution):
    """Uniform values from 0 to 1.

    It takes the options of every `Distribution` too.

    Example:
        >>> Uniform(sd=2)(Generator(1, batch=4), 50).shape
        (4, 50)
    """

    name, own_moments = "uniform", (0.5, math.sqrt(1 / 12))

    def draw(self, rng: Generator, size: Size) -> Array:
        return rng.uniform(size)


@dataclass(frozen=True)
class Lognormal(Distribution):
    """Values whose logarithm is normal with mean 0 and SD `sigma`.

    It takes the options of every `Distribution` too.

    Example:
        >>> round(Lognormal(sigma=1).moments[0], 3)
        1.649
    """

    name = "lognormal"
    sigma: float = 1.0

    @property
    def own_moments(self) -> tuple[float, float]:
        variance = between("sigma", self.sigma, 0, 10) ** 2
        return math.exp(variance / 2), math.sqrt(math.exp(variance) * math.expm1(variance))

    def draw(self, rng: Generator, size: Size) -> Array:
        return rng.lognormal(size, sigma=self.sigma)


@dataclass(frozen=True)
class Exponential(Distribution):
    """Exponential values of mean 1.

    It takes the options of every `Distribution` too.

    Example:
        >>> Exponential(mean=0).moments
        (0, 1.0)
    """

    name, own_moments = "exponential", (1.0, 1.0)

    def draw(self, rng: Generator, size: Size) -> Array:
        return rng.exponential(size)


@dataclass(frozen=True)
class StudentT(Distribution):
    """Student's t. Its variance is df / (df - 2), and infinite unless `df` is above 2.

    It takes the options of every `Distribution` too.

    Example:
        >>> round(StudentT(df=4).moments[1], 3)
        1.414
    """

    name = "t"
    df: float = 5.0

    @property
    def own_moments(self) -> tuple[float, float]:
        df = between("df", self.df, 0.11, 1e12)
        if df <= 2 and self.sd is not None:
            raise SimlabError("df must be above 2, for t to have an SD.")
        return 0.0, math.sqrt(df / (df - 2)) if df > 2 else math.inf

    def draw(self, rng: Generator, size: Size) -> Array:
        return rng.student_t(size, df=self.df)


@dataclass(frozen=True)
class ChiSquare(Distribution):
    """Chi-square values on `df` degrees of freedom, which need not be whole.

    It takes the options of every `Distribution` too.

    Example:
        >>> ChiSquare(df=8).moments
        (8.0, 4.0)
    """

    name = "chi-square"
    df: float = 5.0

    @property
    def own_moments(self) -> tuple[float, float]:
        return between("df", self.df, 0, 1e12), math.sqrt(2 * self.df)

    def draw(self, rng: Generator, size: Size) -> Array:
        return rng.chi_square(size, df=self.df)


@dataclass(frozen=True)
class Bernoulli(Distribution):
    """1 with probability `p`, and otherwise 0.

    It takes the options of every `Distribution` too.

    Example:
        >>> Bernoulli(p=0.5).moments
        (0.5, 0.5)
    """

    name, discrete = "bernoulli", True
    p: float = 0.5

    @property
    def own_moments(self) -> tuple[float, float]:
        return between("p", self.p, 0, 1), math.sqrt(self.p * (1 - self.p))

    def draw(self, rng: Generator, size: Size) -> Array:
        return rng.bernoulli(size, p=self.p)
