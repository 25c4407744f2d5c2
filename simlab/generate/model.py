"""Linear models that know their own truth."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from simlab.checks import SimlabError, between, whole
from simlab.generate import fused
from simlab.generate.generator import MAX_VALUES, Generator, Size
from simlab.generate.processes import Gaussian
from simlab.kernels.jit import Array
from simlab.kernels.memory import empty
from simlab.kernels.response import respond
from simlab.regression.estimate import Estimate
from simlab.regression.fit import ols
from simlab.regression.variants import variant

Process = Callable[[Generator, Size], Array]


class Sample(NamedTuple):
    """A response and its regressors, in the order that `ols` takes them."""

    y: Array
    x: Array


@dataclass(frozen=True)
class LinearModel:
    """y = coef[0] + x·coef[1:] + exp(gamma·x1)·errors, with x1 the first regressor.

    `regressors` and `errors` are a `Gaussian`, or any function of a generator and a size.
    """

    coef: Sequence[float]
    regressors: Process = field(default=Gaussian())
    errors: Process = field(default=Gaussian())
    gamma: float = 0.0

    def __post_init__(self) -> None:
        between("gamma", self.gamma, -40, 40)
        if len(self.coef) < 2 or not all(map(math.isfinite, self.coef)):
            raise SimlabError(
                f"coef must hold a finite intercept and at least one slope, not {self.coef!r}."
            )

    def draw(self, rng: Generator, n: int) -> Sample:
        """Draw y of shape (batch, n) and x of shape (batch, n, k), or (n, k) if x is fixed."""
        n, k = whole("n", n, 1, MAX_VALUES), len(self.coef) - 1
        x = _drawn("regressors", self.regressors(rng, (n, k)), rng.batch, n, k)
        errors = _drawn("errors", self.errors(rng, n), rng.batch, n)
        y = empty(rng.batch, n)
        coef = np.asarray(self.coef, float)
        respond(y, x.reshape(-1, n, k), coef, errors.reshape(-1, n), self.gamma)
        return Sample(y, x)

    def estimate(
        self,
        rng: Generator,
        n: int,
        term: int = 1,
        se: Sequence[str] = ("classical",),
        level: float = 0.95,
        *,
        lags: int | None = None,
        durbin_watson: bool = False,
    ) -> dict[Any, Any]:
        """Draw, fit, and return one coefficient's `Estimate` under each standard error in `se`.

        The numbers are those of `ols(*self.draw(rng, n))`, and a Gaussian model gets them faster.
        The Durbin-Watson statistic, if wanted, comes under ("Durbin-Watson", "statistic").
        """
        n = whole("n", n, len(self.coef) + 1, MAX_VALUES)
        term = whole("term", term, 0, len(self.coef) - 1)
        methods = dict(
            variant(name, n, lags if name.upper() == "NW" else None, None)
            for name in ([se] if isinstance(se, str) else se)
        )
        truth, out = self.coef[term], dict[Any, Any]()
        x, errors = self.regressors, self.errors
        if (
            isinstance(x, Gaussian)
            and isinstance(errors, Gaussian)
            and fused.applies(n, len(self.coef), methods)
        ):
            value, errors_by_method, statistic = fused.draw_and_fit(
                rng, n, self.coef, x, errors, self.gamma, term, methods, durbin_watson
            )
            for method, error in errors_by_method.items():
                out[method] = Estimate(value, error, truth, n - len(self.coef), level)
        else:
            fit = ols(*self.draw(rng, n))
            for method in methods:
                out[method] = fit.estimate(
                    term, truth, method, level, lags=lags if method == "NW" else None
                )
            statistic = fit.durbin_watson if durbin_watson else None
        return out | {("Durbin-Watson", "statistic"): statistic} if durbin_watson else out


def heteroscedastic(rng: Generator, x: Array, *, gamma: float) -> Array:
    """Draw normal errors with the SD exp(gamma·x), for x of shape (batch, n) or (n,)."""
    x = np.asarray(x, float)
    model = LinearModel((0, 0), regressors=lambda *_: x[..., None], gamma=gamma)
    return model.draw(rng, x.shape[-1]).y


def _drawn(name: str, values: Array, batch: int, *shape: int) -> Array:
    values = np.asarray(values, float)
    if values.shape not in ((batch, *shape), shape):
        raise SimlabError(
            f"The {name} have shape {values.shape}. Give them the shape {(batch, *shape)}, "
            f"or {shape} to use the same values in every replication."
        )
    return values
