"""Linear models that know their own truth."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from simlab.checks import SimlabError, between
from simlab.generate.generator import Generator, Size
from simlab.kernels.jit import Array
from simlab.kernels.memory import empty
from simlab.kernels.response import respond

Process = Callable[[Generator, Size], Array]


class Sample(NamedTuple):
    """A response and its regressors, in the order that `ols` takes them."""

    y: Array
    x: Array


@dataclass(frozen=True)
class LinearModel:
    """y = coef[0] + x·coef[1:] + exp(gamma·x1)·errors, with x1 the first regressor.

    `regressors` and `errors` are functions of a generator and a size, such as
    `functools.partial(simlab.ar1, rho=0.7)`. Both default to standard normals.
    """

    coef: Sequence[float]
    regressors: Process = Generator.normal
    errors: Process = Generator.normal
    gamma: float = 0.0

    def __post_init__(self) -> None:
        between("gamma", self.gamma, -40, 40)
        if len(self.coef) < 2 or not all(map(math.isfinite, self.coef)):
            raise SimlabError(
                f"coef must hold a finite intercept and at least one slope, not {self.coef!r}."
            )

    def draw(self, rng: Generator, n: int) -> Sample:
        """Draw y of shape (batch, n) and x of shape (batch, n, k), or (n, k) if x is fixed."""
        k = len(self.coef) - 1
        x = _drawn("regressors", self.regressors(rng, (n, k)), rng.batch, n, k)
        errors = _drawn("errors", self.errors(rng, n), rng.batch, n)
        y = empty(rng.batch, n)
        coef = np.asarray(self.coef, float)
        respond(y, x.reshape(-1, n, k), coef, errors.reshape(-1, n), self.gamma)
        return Sample(y, x)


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
