"""Linear models that know their own truth."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from simlab.checks import SimlabError, between, choose, whole
from simlab.generate import terms
from simlab.generate.design import Design, Sample
from simlab.generate.distributions.base import Clusters, Distribution
from simlab.generate.distributions.common import Gaussian
from simlab.generate.generator import MAX_VALUES, Generator
from simlab.generate.regressors import Regressors, checked_shape
from simlab.kernels.jit import Array
from simlab.kernels.memory import empty
from simlab.kernels.response import respond
from simlab.methods import Method, find
from simlab.regression.problem import numbers
from simlab.tracing.arrays import floats

STANDARD = Gaussian()


@dataclass(frozen=True)
class LinearModel:
    """How y arises: y = coef[0] + x·coef[1:] + exp(gamma·x1)·errors, with x1 the first regressor.

    Args:
        coef: The intercept and slopes, or a dict by term: `{"intercept": 1, "x1*x2": 0.5}`.
        regressors: A process, which is a `Distribution` or any function of a generator and a
            size. Or a list or dict of one process each. Or your own matrix, data frame or columns.
        errors: A process. A distribution is centred on 0.
        gamma: How fast the errors' SD grows.
        variance: "x1" as above, or any other term in its place. "|x2|" multiplies the errors by
            |x2|^gamma, and "mean" by |E y|^gamma. Or what multiplies each row's variance: an
            array, or a function of x.
        correlation: Between any two regressors, or their correlation matrix.
        fixed: Whether to draw the regressors once, for all replications.

    Example:
        >>> y, x = LinearModel((1, 2), errors=StudentT(df=3), gamma=0.5).draw(Generator(1), 50)
    """

    coef: Sequence[float] | Mapping[str, float]
    regressors: Any = STANDARD
    errors: Any = STANDARD
    gamma: float = 0.0
    _: KW_ONLY
    variance: str | ArrayLike | Callable[[Array], Array] = "x1"
    correlation: ArrayLike = 0.0
    fixed: bool = False

    def __post_init__(self) -> None:
        between("gamma", self.gamma, -40, 40)
        if any(isinstance(process, type) for process in [self.errors, *self.x.processes]):
            raise SimlabError("A distribution needs its brackets, as in StudentT() or Uniform().")
        if not callable(self.errors):
            raise SimlabError("errors must be a distribution, or a function of rng and a size.")
        finite = np.isfinite(numbers("coef", [*self.truth.values()])).all()
        if not finite or not (self.x.names or self.x.fixed):
            raise SimlabError(
                f"coef must hold a finite intercept and at least one slope, not {self.coef!r}."
            )
        if isinstance(self.variance, str):
            vars(self)["variance"] = self._spelt(self.variance)
        elif self.gamma:
            raise SimlabError("gamma has no part in a variance of your own. Leave it out.")
        if self.x.matrix is not None:
            _ = self._of_own_matrix  # so that a mistake is refused now

    def _spelt(self, variance: str) -> str:
        names, term = self.x.names, variance.strip("| ")
        if variance.lower() in ("x1", "mean") and variance not in names:
            return variance.lower()
        try:
            term = terms.standard_form(term, names)
        except SimlabError:
            term = "intercept"
        if term == "intercept":
            choose("variance", variance, [*names, "mean"])  # which says what is nearest
        return f"|{term}|" if "|" in variance else term

    @cached_property
    def x(self) -> Regressors:
        """The regressors: their `names`, and how to `draw` them."""
        count = len(self.coef) - 1
        return Regressors(
            self.regressors,
            terms.count_regressors(self.coef) if isinstance(self.coef, Mapping) else count,
            self.correlation,
            self.fixed,
        )

    @cached_property
    def truth(self) -> dict[str, float]:
        """The coefficients by term, "intercept" first."""
        names = self.x.names
        if isinstance(self.coef, Mapping):
            spelt = {terms.standard_form(term, names): value for term, value in self.coef.items()}
            return {"intercept": 0.0} | spelt
        if len(self.coef) != len(names) + 1:
            raise SimlabError(
                f"coef has {len(self.coef)} values for {len(names)} regressors. Give an intercept, "
                "and a slope for each."
            )
        return dict(zip(["intercept", *names], self.coef, strict=True))

    @property
    def plain(self) -> bool:
        """Whether the terms are just the regressors, and the SD is exp(gamma·x1)."""
        by_x1 = isinstance(self.variance, str) and self.x.names and self.driver == self.x.names[0]
        return bool(by_x1) and tuple(self.truth)[1:] == self.x.names

    @property
    def driver(self) -> str:
        """The term that `variance` names. "x1" is the first regressor, whatever it is called."""
        name = str(self.variance)
        return self.x.names[0] if name == "x1" and name not in self.x.names else name

    def mean(self, x: Array) -> Array:
        """Return E y, (..., n), for regressors of shape (..., n, k)."""
        mean = np.full_like(x, float(self.truth["intercept"]), shape=x.shape[:-1], order="F")
        for term, value in list(self.truth.items())[1:]:
            if value:
                mean += value * terms.column(term, self.x.names, x)
        return mean

    def scale(self, x: Array, mean: Array | None = None) -> Array:
        """Return what multiplies each row's error, (..., n) or (n,). `mean` is E y, if at hand."""
        if not isinstance(self.variance, str):
            variance = self.variance(x) if callable(self.variance) else self.variance
            variance = checked_shape("variances", variance, x.shape[:-2], x.shape[-2])
            if (variance < 0).any():
                raise SimlabError("Some of the rows' variances are negative. Make them 0 or more.")
            return np.sqrt(variance)
        if not self.gamma:
            return np.ones(x.shape[-2])
        if self.variance == "mean":
            return np.abs(self.mean(x) if mean is None else mean) ** self.gamma
        column = terms.column(self.driver.strip("|"), self.x.names, x)
        return np.abs(column) ** self.gamma if "|" in self.driver else np.exp(self.gamma * column)

    @np.errstate(all="ignore")  # a sample that overflows fails, and is counted
    def draw(self, rng: Generator, n: int, clusters: Clusters = None) -> Sample:
        """Draw y of shape (batch, n) and x of shape (batch, n, k), or (n, k) if x is fixed.

        `clusters` numbers each row's cluster from 0, for a distribution with an `icc`.
        """
        n = whole("n", n, 1, MAX_VALUES)
        if self.x.one_by_one:  # so that one more of them changes nothing else
            errors, x = self._errors(rng, n, clusters), self.x.draw(rng, n, clusters)
        else:
            x, errors = self.x.draw(rng, n, clusters), self._errors(rng, n, clusters)
        y = empty(rng.batch, n, like=rng.start)
        if self.plain and x.ndim == 3:
            respond(
                y, x, np.array([*self.truth.values()], float), errors.reshape(-1, n), self.gamma
            )
        else:
            mean, scale = self._of_own_matrix if x is self.x.matrix else self._mean_and_scale(x)
            np.multiply(errors, scale, out=y)
            y += mean
        return Sample(y, x)

    @np.errstate(all="ignore")
    def _mean_and_scale(self, x: Array) -> tuple[Array, Array]:
        return (mean := self.mean(x)), self.scale(x, mean)

    @cached_property
    def _of_own_matrix(self) -> tuple[Array, Array]:
        return self._mean_and_scale(np.asarray(self.x.matrix))

    def _errors(self, rng: Generator, n: int, clusters: Clusters) -> Array:
        if isinstance(self.errors, Distribution):
            return self.errors.centred(rng, n, clusters)
        return checked_shape("errors", self.errors(rng, n), (rng.batch,), n)

    def estimate(
        self,
        rng: Generator,
        n: int,
        term: int | str = 1,
        se: Sequence[str | Method] = ("classical",),
        level: float = 0.95,
        *,
        lags: int | None = None,
        durbin_watson: bool = False,
    ) -> dict[Any, Any]:
        """Run `Design(self, n, se, target=term, level=level)` once, as part of a trial.

        `lags` are Newey-West's. `durbin_watson` adds ("Durbin-Watson", "statistic") to the result.
        """
        methods = [find(name).offered(lags=lags) for name in ([se] if isinstance(se, str) else se)]
        score = _durbin_watson if durbin_watson else None
        return Design(self, n, methods, target=term, level=level, score=score)(rng)


def _durbin_watson(durbin_watson: Array) -> dict[Any, Array]:
    return {("Durbin-Watson", "statistic"): durbin_watson}


def heteroscedastic(rng: Generator, x: Array, *, gamma: float) -> Array:
    """Draw normal errors with the SD exp(gamma·x), for x of shape (batch, n) or (n,).

    Args:
        rng: The generator.
        x: The regressor that the SD follows.
        gamma: 0 gives equal variances.

    Returns:
        The errors, (batch, n).

    Example:
        >>> heteroscedastic(Generator(1, batch=4), np.linspace(0, 1, 50), gamma=2).shape
        (4, 50)
    """
    x = floats(x)
    model = LinearModel((0, 0), regressors=lambda *_: x[..., None], gamma=gamma)
    return model.draw(rng, x.shape[-1]).y
