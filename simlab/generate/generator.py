"""Random draws for a whole batch of replications at once."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simlab.checks import MAX_REPS, MAX_SEED, SimlabError, between, whole
from simlab.generate import discrete
from simlab.generate.discrete import Indices
from simlab.kernels import draws
from simlab.kernels.jit import Array
from simlab.kernels.memory import empty
from simlab.tracing.arrays import floats

Size = int | tuple[int, ...] | None

MAX_VALUES = 2 * 10**7  # in one draw for one replication


class Generator:
    """Draws for replications `start` to `start + batch`, each from a stream of its own.

    A method's first argument is the size of one replication's sample: `normal()` has shape
    (batch,), `normal(n)` has (batch, n), and `normal((n, k))` has (batch, n, k). The values
    depend only on the seed, the replication's number and how many draws came before.

    Example:
        >>> Generator(seed=1, batch=3, start=500).normal(20, sd=2).shape
        (3, 20)
    """

    def __init__(self, seed: int, batch: int = 1, *, start: int = 0) -> None:
        self.seed = whole("seed", seed, 0, MAX_SEED)
        self.batch = whole("batch", batch, 1, MAX_REPS)
        self.start = whole("start", start, 0, MAX_REPS)
        # For each replication: the values returned, and the random numbers behind them.
        self.stored = self.drawn = 0
        self._calls = 0
        self._shared = False

    @functools.cached_property
    def fixed(self) -> "Generator":
        """A generator whose draws have no batch axis and are the same in every replication."""
        shared = Generator(self.seed)
        shared._shared = True
        return shared

    def normal(self, size: Size = None, *, mean: ArrayLike = 0.0, sd: ArrayLike = 1.0) -> Array:
        """Draw normals. Here and below, array parameters broadcast against the result."""
        sd, centre = _parameter("sd", sd, low=0), draws.NO_MEAN
        if not isinstance(sd, float):
            return _rescale(self.normal(size), sd, mean)
        if getattr(mean, "shape", None) == (self.batch, size) and not self._shared:
            centre, mean = floats(mean)[..., None], 0.0  # added as each value is drawn
        values = self.fill(draws.normal, size, centre, sd)
        return values if isinstance(mean, float) and not mean else _rescale(values, 1.0, mean)

    def uniform(self, size: Size = None, *, low: ArrayLike = 0.0, high: ArrayLike = 1.0) -> Array:
        """Draw uniformly from `low` to `high`."""
        width = _parameter("high - low", _parameter("high", high) - _parameter("low", low), low=0)
        return _rescale(self.fill(draws.uniform, size), width, low)

    def lognormal(self, size: Size = None, *, mu: ArrayLike = 0.0, sigma: ArrayLike = 1.0) -> Array:
        """Draw values whose logarithm has mean `mu` and SD `sigma`."""
        mu, sigma = _parameter("mu", mu, high=300), _parameter("sigma", sigma, low=0, high=40)
        values = self.normal(size, mean=mu, sd=sigma)
        return np.exp(values, out=values)

    def exponential(self, size: Size = None, *, scale: ArrayLike = 1.0) -> Array:
        """Draw exponentials with mean `scale`."""
        scale = _parameter("scale", scale, low=0)
        values = self.uniform(size)
        return _rescale(np.log(values, out=values), -scale, 0.0)

    def student_t(self, size: Size = None, *, df: float) -> Array:
        """Draw from Student's t. One degree of freedom gives the Cauchy."""
        return self.fill(draws.student_t, size, between("df", df, 0.11, 1e12))

    def chi_square(self, size: Size = None, *, df: float) -> Array:
        """Draw from the chi-square distribution. `df` need not be whole."""
        return self.fill(draws.chi_square, size, between("df", df, 0, 1e12))

    def bernoulli(self, size: Size = None, *, p: ArrayLike = 0.5) -> Array:
        """Draw 1.0 with probability `p`, and otherwise 0.0."""
        p = _parameter("p", p, low=0, high=1)
        values = self.uniform(size)
        _check_fits(values, p)
        np.less(values, p, out=values)
        return (
            values if isinstance(p, float) else np.add(values, 0.0 * p, out=values)
        )  # keeps a NaN

    def binomial(self, size: Size = None, *, n: ArrayLike, p: ArrayLike = 0.5) -> Array:
        """Draw the number of successes in `n` trials, as floats."""
        n, p = _parameter("n", n, low=0, high=1e9), _parameter("p", p, low=0, high=1)
        if np.any(n % 1 > 0):
            raise SimlabError("n counts trials, and must be whole. Round it.")
        _check_fits(values := self.uniform(size), n, p)
        return discrete.binomial(values, n, p)

    def poisson(self, size: Size = None, *, mean: ArrayLike = 1.0) -> Array:
        """Draw Poisson counts, as floats."""
        mean = _parameter("mean", mean, low=0, high=1e9)
        _check_fits(values := self.uniform(size), mean)
        return discrete.poisson(values, mean)

    def multivariate_normal(
        self, size: int | None = None, *, cov: ArrayLike, mean: ArrayLike = 0.0
    ) -> Array:
        """Draw normal vectors with this k by k covariance, along a last axis of length k."""
        root = _root(np.asarray(cov, float))
        values = self.normal(len(root) if size is None else (size, len(root)))
        return _rescale(np.tensordot(root, values.T, 1).T, 1.0, mean)

    def integers(self, size: Size = None, *, low: int = 0, high: int) -> Indices:
        """Draw whole numbers from `low` up to `high`, which is left out, as in NumPy."""
        low = whole("low", low, -(10**15), 10**15)
        count = whole("high", high, low + 1, low + 10**12) - low
        return self.uniform(size, high=count).astype(np.int64) + low

    def choice(
        self,
        size: Size = None,
        *,
        options: ArrayLike,
        p: ArrayLike | None = None,
        replace: bool = True,
    ) -> NDArray[Any]:
        """Draw from a list of options, with probabilities in proportion to `p`.

        Example:
            >>> Generator(seed=1, batch=3).choice(5, options=["a", "b"], p=[9, 1]).shape
            (3, 5)
        """
        options = np.asarray(options)
        mass = np.ones(options.shape) if p is None else np.asarray(_parameter("p", p, low=0))
        if options.ndim != 1 or mass.shape != options.shape or not mass.sum() > 0:
            raise SimlabError("Give options as a list, and any p as a probability for each.")
        if replace:
            edges = np.cumsum(mass)[:-1] / mass.sum()
            return np.asarray(options[np.searchsorted(edges, self.uniform(size).T).T])
        shape = () if size is None else np.atleast_1d(size).tolist()
        options, mass = options[mass > 0], mass[mass > 0]
        count = whole("Without replacement, the sample size", math.prod(shape), 1, len(options))
        # The options that wait least are a weighted sample (Efraimidis and Spirakis 2006).
        waits = self.exponential(len(options), scale=1 / mass)
        first = np.argsort(waits)[..., :count]
        return np.asarray(options[first.reshape((*waits.shape[:-1], *shape))])

    def permutation(self, values: ArrayLike) -> NDArray[Any]:
        """Shuffle the numbers below a count, or the values of a column, (n,) or (batch, n)."""
        column = np.arange(whole("n", values, 1, MAX_VALUES)) if np.ndim(values) == 0 else values
        n = np.shape(column)[-1]
        return discrete.take_rows(column, np.argsort(self.uniform(n)), n)

    def resample(
        self, *data: ArrayLike, clusters: ArrayLike | None = None, times: int | None = None
    ) -> Any:
        """Draw rows with replacement, the same ones from each array.

        Args:
            data: A column, (n,) or (batch, n), then any others, or matrices (..., n, k).
            clusters: A label for each row, to draw whole clusters, which must be of one size.
                They come out one after another.
            times: How many resamples each replication gets, along a new second axis.

        Returns:
            A resample of each array, or of the one.

        Example:
            >>> y, x = Generator(seed=1, batch=3).resample([1, 4, 9], [1, 2, 3], times=99)
            >>> y.shape
            (3, 99, 3)
        """
        if not (data and np.ndim(data[0])):
            raise SimlabError("Give resample the data, as in y, x = rng.resample(y, x).")
        n = np.shape(data[0])[-1]
        units = np.arange(n)[:, None] if clusters is None else discrete.members(clusters, n)
        drawn = self._units(len(units), times)
        rows = units[drawn].reshape((*drawn.shape[:-1], n))
        found = tuple(discrete.take_rows(each, rows, n) for each in data)
        return found if len(found) > 1 else found[0]

    def bootstrap_weights(self, clusters: ArrayLike, *, times: int | None = None) -> Array:
        """Count how often each row is in a resample of n rows, or of clusters, given their labels.

        As the `weights` of a fit, the counts give that resample's coefficients.
        """
        cluster = discrete.codes(clusters) if np.ndim(clusters) else None
        count = whole("n", clusters, 1, MAX_VALUES) if cluster is None else int(cluster.max()) + 1
        drawn = self._units(count, times)
        cells = drawn + np.arange(0, drawn.size, count).reshape((*drawn.shape[:-1], 1))
        counts = np.bincount(cells.ravel(), minlength=drawn.size).reshape(drawn.shape)
        return np.asarray(counts if cluster is None else counts[..., cluster], float)

    def _units(self, count: int, times: int | None) -> Indices:
        return self.integers(count if times is None else (times, count), high=count)

    def rewind(self) -> None:
        """Go back to the start, so that the same calls give the same draws again."""
        self._calls = 0
        vars(self).pop("fixed", None)

    def next_key(self, numbers: int) -> NDArray[np.uint64]:
        """Return the key to the next draw's streams, each of which will give that many numbers."""
        self._calls += 1
        self.drawn += numbers
        return _key(self.seed, self._calls - 1, self._shared)

    def fill(self, kernel: Callable[..., None], size: Size, *args: object, cost: int = 1) -> Array:
        """Run a kernel of `kernels.draws` on the next streams. It uses `cost` numbers a value."""
        given = () if size is None else size if isinstance(size, tuple) else (size,)
        shape = [whole("The sample size", length, 1, MAX_VALUES) for length in given]
        count = math.prod(shape)
        if count * cost > MAX_VALUES:
            raise SimlabError(
                f"One draw may take {MAX_VALUES:,} values for each replication, not "
                f"{count * cost:,}. Use a smaller sample."
            )
        out = empty(self.batch, *shape, like=self.start)
        columns = out.reshape((self.batch, shape[0] if shape else 1, -1), order="F")
        kernel(columns, self.next_key(count * cost), self.start, *args)
        self.stored += count
        return out[0, ...] if self._shared else out


@functools.lru_cache(maxsize=4096)
def _key(seed: int, call: int, shared: bool) -> NDArray[np.uint64]:
    sequence = np.random.SeedSequence(seed, spawn_key=(call, shared))
    return np.asarray(sequence.generate_state(3, np.uint64), np.uint64)


def _parameter(
    name: str, value: ArrayLike, low: float = -1e300, high: float = 1e300
) -> Array | float:
    if isinstance(value, int | float):
        if low <= value <= high:
            return float(value)
    else:
        array = floats(value)
        if array.ndim == 0:
            return _parameter(name, float(array), low, high)
        if not ((array < low) | (array > high)).any():  # NaN is a failed replication, and passes
            return array
    limits = [f"at least {low:g}"] * (low > -1e300) + [f"at most {high:g}"] * (high < 1e300)
    got = f", not {value!r}" if np.ndim(value) == 0 else " throughout"
    raise SimlabError(f"{name} must be {' and '.join(['finite', *limits])}{got}.")


def _root(cov: Array) -> Array:
    """Return a square root of a covariance matrix, which may be singular."""
    if cov.ndim == 2 and cov.shape == cov.T.shape and np.allclose(cov, cov.T, atol=0):
        sd = np.sqrt(np.abs(cov.diagonal()) + (cov.diagonal() == 0))
        values, vectors = np.linalg.eigh(cov / np.outer(sd, sd))
        if values[0] > -1e-10:
            return np.asarray(sd[:, None] * (vectors * np.sqrt(values.clip(0))) @ vectors.T)
    raise SimlabError(
        "cov is not a covariance matrix. Make it square and symmetric, with correlations that "
        "can hold together."
    )


def _check_fits(values: Array, *parameters: Array | float) -> None:
    for parameter in (each for each in parameters if not isinstance(each, float)):
        pairs = zip(parameter.shape[::-1], values.shape[::-1], strict=False)
        if parameter.ndim > values.ndim or any(have not in (1, want) for have, want in pairs):
            raise SimlabError(
                f"A parameter of shape {parameter.shape} does not fit draws of shape "
                f"{values.shape}. For one value a replication, write parameter[:, None]."
            )


def _rescale(values: Array, factor: Array | float, shift: ArrayLike) -> Array:
    for apply, operand, neutral in (np.multiply, factor, 1), (np.add, _parameter("mean", shift), 0):
        if not isinstance(operand, float) or operand != neutral:
            _check_fits(values, operand)
            apply(values, operand, out=values)
    return values
