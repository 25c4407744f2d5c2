"""Where a model's regressors come from: one process, one each, or the user's own numbers."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from simlab.checks import SimlabError
from simlab.generate.distributions.base import Clusters, Distribution
from simlab.generate.generator import Generator
from simlab.generate.terms import numbered
from simlab.generate.treatment import Treatment
from simlab.kernels.jit import Array
from simlab.kernels.memory import empty
from simlab.regression.problem import numbers, same_rows
from simlab.tracing.arrays import floats


class Regressors:
    """A `LinearModel`'s regressors, in one form however they were given.

    Attributes:
        names: One for each column.
        matrix: The user's own numbers, (n, k), or None.
        row_labels: The pandas index that they came with, if any.
        processes: One for each column, unless there is a `matrix`.
        one_by_one: Whether each process is called for its own column, not the first for them all.
        fixed: Whether all replications share the same values.
        correlation: Their matrix, or None if they are independent.
    """

    def __init__(self, given: Any, count: int, correlation: ArrayLike, fixed: bool) -> None:
        keys = None
        if hasattr(given, "columns") or isinstance(given, Mapping):
            keys = list(getattr(given, "columns", given))
            given = [given[key] for key in keys]
        if isinstance(given, Treatment):
            given = [given] * count
        parts = given if isinstance(given, list | tuple) else [given]
        self.row_labels = same_rows({f"regressor {j}": part for j, part in enumerate(parts, 1)})
        self.one_by_one = parts is given and any(map(callable, parts))
        self.processes: list[Any] = []
        self.matrix = None
        if self.one_by_one or callable(given):
            self.processes = list(given) if self.one_by_one else [given] * count
        else:
            self.matrix = _own_matrix(given, named=keys is not None)
        if not all(map(callable, self.processes)):
            raise SimlabError("Give the regressors all as processes, or all as columns of numbers.")
        count = len(self.processes) if self.matrix is None else self.matrix.shape[1]
        self.names = numbered(count) if keys is None else tuple(map(str, keys))
        self.fixed = fixed or self.matrix is not None
        self.correlation: Array | None = None
        self._root: Array | None = None
        if np.any(correlation):
            self._correlate(np.asarray(correlation, float))
        for process in self.processes:
            if getattr(process, "discrete", False) and (process.mixes_draws or np.any(correlation)):
                raise SimlabError(
                    f"A {process.name} regressor would not stay 0 or 1. Set its rho and "
                    "correlation to 0, and icc to 0 or 1."
                )

    def _correlate(self, given: Array) -> None:
        k = len(self.names)
        known = [process for process in self.processes if isinstance(process, Distribution)]
        if len(known) < k or any(process.moments[1] == np.inf for process in known):
            raise SimlabError("Only distributions that have an SD can be given a correlation.")
        matrix = given if given.ndim else np.where(np.eye(k), 1.0, given)
        symmetric = matrix.shape == (k, k) and np.allclose(matrix, matrix.T)
        if not (symmetric and np.allclose(matrix.diagonal(), 1)):
            raise SimlabError(f"Make correlation a number, or a {k} by {k} correlation matrix.")
        values, vectors = np.linalg.eigh(matrix)
        if values[0] < 1e-15:
            wanted = "positive definite" if given.ndim else f"above {-1 / (k - 1):.3g} and below 1"
            raise SimlabError(f"correlation must be {wanted} for {k} regressors.")
        sd = np.array([process.moments[1] for process in known])
        root = (vectors * values**0.5) @ vectors.T  # symmetric, to treat all the regressors alike
        self.correlation, self._root = matrix, root * sd[:, None] / sd

    def draw(self, rng: Generator, n: int, clusters: Clusters) -> Array:
        """Return x, of shape (batch, n, k), or (n, k) if it is the same in every replication."""
        k = len(self.names)
        if self.matrix is not None:
            return checked_shape("regressors", self.matrix, (), n, k)
        rng = rng.fixed if self.fixed else rng
        if not self.one_by_one:
            x = self._part(self.processes[0], rng, (n, k), clusters)
        elif k == 1:
            x = self._part(self.processes[0], rng, (n,), clusters)[..., None]
        else:
            columns = [self._part(process, rng, (n,), clusters) for process in self.processes]
            x = empty(*max((column.shape for column in columns), key=len), k, like=rng.start)
            for j, column in enumerate(columns):
                x[..., j] = column
        if self._root is not None:
            x = np.tensordot(self._root, x.T, 1).T
            x += [process.moments[0] for process in self.processes]
        return x

    def _part(
        self, process: Any, rng: Generator, size: tuple[int, ...], clusters: Clusters
    ) -> Array:
        if isinstance(process, Distribution):
            return (process if self._root is None else process.centred)(rng, size, clusters)
        if isinstance(process, Treatment):
            return process(rng, size[0], clusters)
        values = process(rng, size if len(size) > 1 else size[0])
        return checked_shape("regressors", values, (rng.batch,), *size)


def _own_matrix(given: Any, named: bool) -> Array:
    of_columns = isinstance(given, list | tuple)
    if of_columns and not named and any(isinstance(part, list | tuple) for part in given):
        raise SimlabError(
            "regressors is a list of lists, which could be rows or columns. Write np.array(x) for "
            "rows, or a dict for columns."
        )
    values = numbers("regressors", given)
    matrix = np.array(values.T if of_columns else values, order="F")
    if matrix.ndim not in (1, 2) or not np.isfinite(matrix).all():
        raise SimlabError("Give regressors the shape (n,) or (n, k), with no missing values.")
    matrix.setflags(write=False)  # its factors are kept
    return matrix if matrix.ndim == 2 else matrix[:, None]


def checked_shape(name: str, values: Any, batch: tuple[int, ...], *shape: int) -> Array:
    """Return values of this shape, which may also have the batch's in front."""
    array = floats(values)
    if array.shape not in ((*batch, *shape), shape):
        shared = f", or {shape} to use the same values in every replication" * bool(batch)
        raise SimlabError(
            f"The {name} have shape {array.shape}. Give them the shape {(*batch, *shape)}{shared}."
        )
    return array
