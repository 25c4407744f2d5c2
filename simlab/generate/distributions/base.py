"""What every distribution shares: a mean and SD of one's choosing, and dependence between rows."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import partial
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from simlab.checks import SimlabError, between, listed
from simlab.generate.generator import Generator, Size
from simlab.kernels.jit import Array
from simlab.kernels.memory import empty
from simlab.kernels.response import autoregress

Clusters = NDArray[np.intp] | None  # each row's cluster, counted from 0


@dataclass(frozen=True, kw_only=True)
class Distribution(ABC):
    """Random values that know their moments, drawn by `distribution(rng, size)`.

    A subclass has its parameters as fields, and defines `name`, `own_moments` and `draw`.

    Args:
        mean: Replaces the distribution's own, as `sd` does. Dependence changes neither.
        rho: Makes the draws the shocks of a stationary AR(1) series through the rows.
        panel: Whether each cluster has a series of its own.
        icc: Adds √icc of one draw for each cluster to √(1 - icc) of the rows' own.

    Example:
        >>> StudentT(df=3, sd=1, rho=0.5)(Generator(1, batch=4), 50).shape
        (4, 50)
    """

    name: ClassVar[str]  # in study files
    discrete: ClassVar[bool] = False

    rho: float = 0.0
    sd: float | None = None
    mean: float | None = None
    icc: float = 0.0
    panel: bool = False

    def __post_init__(self) -> None:
        between("rho", self.rho, -1, 1)
        if not 0 <= self.icc <= 1:
            raise SimlabError(f"icc must be from 0 to 1, not {self.icc!r}.")
        between("mean", self.moments[0], -1e150, 1e150)
        if self.sd is not None:
            between("sd", self.sd, 0, 1e150)
            if self.own_moments[1] == math.inf:
                raise SimlabError(
                    f"{self._shape} has no finite SD to rescale. Give it lighter tails."
                )

    @property
    @abstractmethod
    def own_moments(self) -> tuple[float, float]:
        """The mean and SD of what `draw` returns. It refuses parameters that are out of range."""

    @abstractmethod
    def draw(self, rng: Generator, size: Size) -> Array:
        """Return new, independent values, with `own_moments`."""

    @classmethod
    def parameters(cls) -> list[str]:
        """Return the names of the fields that set the distribution's shape."""
        return [field.name for field in fields(cls) if field.name not in vars(Distribution)]

    @property
    def moments(self) -> tuple[float, float]:
        """The mean and SD of every value."""
        mean, sd = self.own_moments
        return mean if self.mean is None else self.mean, self.sd or sd

    @property
    def mixes_draws(self) -> bool:
        """Whether a value is a sum of several draws, and so nearer to the normal in shape."""
        return bool(self.rho) or 0 < self.icc < 1

    def __call__(self, rng: Generator, size: Size, clusters: Clusters = None) -> Array:
        """Draw a sample for each replication. `clusters` numbers each row's cluster from 0."""
        if self.mixes_draws:
            return self._shifted(self.centred(rng, size, clusters))
        if self.icc:
            return _by_cluster(self._independent, rng, size, clusters)
        return self._independent(rng, size)

    def centred(self, rng: Generator, size: Size, clusters: Clusters = None) -> Array:
        """Draw with a mean of 0, as errors are."""
        own, shared = math.sqrt(1 - self.icc), math.sqrt(self.icc)
        values = self._series(rng, size, own)
        if self.panel and self.rho:
            fresh = _by_cluster(partial(self._shocks, share=own), rng, size, clusters)
            values = self._restarted(values, fresh, size, clusters)
        if shared:
            values += _by_cluster(partial(self._shocks, share=shared), rng, size, clusters)
        return values

    def describe(self, *, centred: bool = False) -> str:
        """Return words such as "t (df = 5) with mean 0 and SD 1"."""
        (mean, sd), within = self.moments, " within each cluster" * self.panel
        facts = [f"mean {0 if centred else mean:.3g}", f"SD {sd:.3g}"]
        facts += [f"an AR(1) coefficient of {self.rho:g}{within}"] * bool(self.rho)
        facts += [f"{self.icc:.0%} of the variance shared within a cluster"] * bool(self.icc)
        return f"{self._shape} with {listed(facts)}"

    @property
    def _shape(self) -> str:
        given = ", ".join(f"{name} = {getattr(self, name):g}" for name in self.parameters())
        return f"{self.name} ({given})" if given else self.name

    def _independent(self, rng: Generator, size: Size) -> Array:
        if self.moments == self.own_moments:
            return self.draw(rng, size)
        return self._shifted(self._shocks(rng, size))

    def _shifted(self, values: Array) -> Array:
        if mean := self.moments[0]:
            values += mean
        return values

    def _shocks(self, rng: Generator, size: Size, share: float = 1.0) -> Array:
        """Draw independent values of mean 0, with that share of the SD."""
        values, (mean, sd) = self.draw(rng, size), self.own_moments
        if mean:
            values -= mean
        if (factor := share if self.sd is None else share * self.sd / sd) != 1:
            values *= factor
        return values

    def _series(self, rng: Generator, size: Size, share: float) -> Array:
        if not self.rho or size is None:
            return self._shocks(rng, size, share)
        # The variance is right from the first value. The shape takes a while to settle.
        settling = math.ceil(-7 / math.log(abs(self.rho)))
        rows, *rest = np.atleast_1d(size).tolist()
        shocks = self._shocks(rng, (settling + rows, *rest), share)
        series = empty(rng.batch, settling + rows, math.prod(rest), like=shocks)
        series[...] = shocks.reshape(series.shape)
        for column in np.moveaxis(series, -1, 0):
            autoregress(column, self.rho)
        return series[:, settling:].reshape(*shocks.shape[: -1 - len(rest)], rows, *rest)

    def _restarted(self, series: Array, fresh: Array, size: Size, clusters: Clusters) -> Array:
        """Deal a series out to the clusters. Each starts at a fresh value, whose effect fades."""
        axis = len(size) - 1 if isinstance(size, tuple) else 0  # of the rows, once transposed
        first, age = places(np.asarray(clusters))
        start, now = (np.take(series.T, rows, axis).T for rows in (first, first + age))
        return now + (fresh - start) * (self.rho**age).reshape(-1, *[1] * axis)


def places(clusters: NDArray[np.intp]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return where each row's cluster starts in sorted order, and the row's place within it."""
    first = np.sort(clusters).searchsorted(clusters)
    return first, clusters.argsort(kind="stable").argsort() - first


def _by_cluster(
    draw: Callable[[Generator, Size], Array], rng: Generator, size: Size, clusters: Clusters
) -> Array:
    if clusters is None:
        raise SimlabError("icc and panel need groups of rows. Set clusters to their number.")
    rest = size[1:] if isinstance(size, tuple) else ()
    shared = draw(rng, (int(clusters.max()) + 1, *rest))
    return shared.T.take(clusters, axis=len(rest)).T  # keeps the replications side by side
