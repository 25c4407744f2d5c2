"""Solve one design, for one response or many: factor it once, then multiply."""

import functools
from typing import Literal

import numpy as np

from simlab.checks import SimlabError
from simlab.kernels import compensated
from simlab.kernels.jit import Array
from simlab.kernels.least_squares import LEVEL_NOISE, SPREAD_NOISE
from simlab.regression.problem import Problem
from simlab.regression.solution import UNWEIGHTED, Influence, Solution

_REMEMBERED_CELLS = 10**6
_NEARLY_ORTHOGONAL = 200  # X'X's condition number; Cholesky then loses about two digits


class _Design:
    """The QR factors of a design's centred, scaled and weighted columns."""

    def __init__(self, x: Array, weights: Array, intercept: bool, names: tuple[str, ...]) -> None:
        self.intercept, self.weights, self.root = intercept, weights, np.sqrt(weights)
        self.rows = int(np.count_nonzero(weights))
        if self.rows < len(names):
            raise SimlabError(
                f"Fitting {len(names)} coefficients takes at least as many rows of positive "
                f"weight, and there are {self.rows}. Add rows or drop regressors."
            )
        self.share = weights / weights.sum()
        self.uniform = weights.min() == weights.max() == 1
        self.centre, self.columns = self.centred(x, "F")
        self._q: Array | None = None
        self._leverage: Array | None = None
        r = self._triangle()
        self._refuse_dependence(r, names[intercept:])
        self.inverse = np.linalg.inv(r) / self.scale[:, None]  # slopes = inverse @ q' √w y
        self.no_basis = np.empty((1, len(x), 0))  # influence and leverage are written out in full
        self.whole_inverse = self.inverse
        if intercept:
            top = np.append(1 / np.sqrt(weights.sum()), -self.centre @ self.inverse)
            self.whole_inverse = np.vstack([top, np.pad(self.inverse, ((0, 0), (1, 0)))])
        self.unit_se = np.hypot.reduce(self.whole_inverse, axis=1, initial=0.0)

    def centred(self, columns: Array, order: Literal["F", "K"]) -> tuple[Array, Array]:
        """Return the means, if there is an intercept, and the columns less those."""
        # A rough centre comes off first, exactly, so the mean of the rest loses no digits.
        rough = columns[self.weights.argmax()] * self.intercept
        columns = np.subtract(columns, rough, order=order)
        if not self.intercept:
            return rough, columns
        mean = self.share @ columns
        columns -= mean
        return rough + mean, columns

    def weighted(self, columns: Array) -> Array:
        return columns if self.uniform else columns * self.root[:, None]

    @np.errstate(all="ignore")
    def _triangle(self) -> Array:
        """Return R for the scaled columns.

        Cholesky is many times faster than Householder on a tall design, and as accurate where the
        columns are nearly orthogonal already. Everywhere else Householder is used.
        """
        rows = self.weighted(self.columns)
        gram = rows.T @ rows
        self.scale = np.sqrt(gram.diagonal() / self.weights.sum())
        if ((self.scale > 1e-100) & (self.scale < 1e100)).all():
            gram /= np.outer(self.scale, self.scale)
            spectrum = np.linalg.eigvalsh(gram)
            if not len(gram) or spectrum[-1] < _NEARLY_ORTHOGONAL * spectrum[0]:
                return np.asarray(np.linalg.cholesky(gram).T, float)
        spread = self.share @ np.abs(self.columns)
        self.scale = np.where(spread > 0, spread, 1.0)
        self._q, r = np.linalg.qr(rows / self.scale)
        return r

    @property
    def q(self) -> Array:
        if self._q is None:
            self._q = (self.inverse.T @ self.weighted(self.columns).T).T
        return self._q

    def leverage(self) -> Array:
        if self._leverage is None:
            self._leverage = np.einsum("ij,ij->i", self.q, self.q) + self.intercept * self.share
        return self._leverage[None]

    def _refuse_dependence(self, r: Array, names: tuple[str, ...]) -> None:
        noise = (LEVEL_NOISE * abs(self.centre) / self.scale + SPREAD_NOISE) * np.sqrt(
            self.weights.sum()
        )
        recipe = np.eye(len(r))  # as in kernels.least_squares
        for j, name in enumerate(names):
            recipe[j] -= r[:j, j] / r.diagonal()[:j] @ recipe[:j]
            if abs(r[j, j]) >= abs(recipe[j]) @ noise:
                continue
            involved = abs(recipe[j, :j]) > 1e-6 * abs(recipe[j]).max()
            if others := [repr(names[m]) for m in np.flatnonzero(involved)]:
                listed = " and ".join(filter(None, [", ".join(others[:-1]), others[-1]]))
                cause = f"a linear function of {listed}. Drop one of these columns"
            else:
                cause = "constant, like the intercept" if self.intercept else "zero throughout"
                cause += ". Drop it"
            raise SimlabError(f"The design is rank-deficient: column {name!r} is {cause}.")

    def orthonormal(self) -> Array:
        return np.vstack([np.sqrt(self.share)] * self.intercept + [self.q.T]).T[None]

    def influence(self, term: int) -> Influence:
        if self.intercept and term == 0:
            pull = self.root / self.weights.sum() - self.q @ (self.centre @ self.inverse)
        else:
            pull = self.q @ self.inverse[term - self.intercept]
        return Influence(pull[None], self.no_basis, np.ones((1, 1)))

    def refine(
        self, x: Array, y: Array, constant: float, slopes: Array
    ) -> tuple[float, Array, Array]:
        """Correct one fit by the normal equations of its exactly accumulated residuals."""
        resid, gradient = np.empty((2, len(y))), np.empty(1 + len(slopes))
        compensated.residuals(resid, y, x, constant, slopes)
        size = np.ldexp(1.0, np.frexp(np.abs(resid[0]).max())[1])  # a power of two divides exactly
        compensated.gradient(gradient, x, self.centre, resid * (self.weights / size))
        shift = self.intercept * gradient[0] / self.weights.sum() * size
        step = self.inverse @ (gradient[1:] @ self.inverse) * size
        resid = resid[0] - shift - self.columns @ step
        return constant + (shift - self.centre @ step), slopes + step, resid


@functools.lru_cache(maxsize=4)
def _remembered(x: bytes, weights: bytes, intercept: bool, names: tuple[str, ...]) -> _Design:
    mass = np.frombuffer(weights)
    return _Design(np.frombuffer(x).reshape(-1, len(mass)).T, mass, intercept, names)


def _refuse_non_finite(name: str, values: Array) -> None:
    if not np.isfinite(values).all():
        row = np.flatnonzero(~np.isfinite(values))[0]
        raise SimlabError(
            f"{name} is {values[row]} in row {row + 1}, counting from 1. Mend or drop that row."
        )


def _factor(problem: Problem) -> _Design:
    x = problem.x[0]
    weights = np.ones(len(x)) if problem.weights is None else problem.weights[0].copy()
    _refuse_non_finite("The weight", weights)
    if not np.isfinite(x).all():
        for name, column in zip(problem.names[problem.intercept :], x.T, strict=True):
            _refuse_non_finite(f"Column {name!r}", column)
    # A simulation brings the same design with every batch.
    if problem.shape and x.size <= _REMEMBERED_CELLS:
        return _remembered(x.tobytes("F"), weights.tobytes(), problem.intercept, problem.names)
    return _Design(x, weights, problem.intercept, problem.names)


@np.errstate(over="ignore")
def _norms(columns: Array) -> Array:
    norms: Array = np.sqrt(np.einsum("ij,ij->j", columns, columns))
    if (extreme := (norms < 1e-100) | (norms > 1e100)).any():  # their squares may be lost
        norms[extreme] = np.hypot.reduce(columns[:, extreme], axis=0, initial=0.0)
    return norms


@np.errstate(invalid="ignore")  # a non-finite response fails its own replication only
def solve(problem: Problem) -> Solution:
    design = _factor(problem)
    if not problem.shape:
        _refuse_non_finite("y", problem.y[0])
    mean, resid = design.centred(problem.y.T, "K")
    effects = design.q.T @ design.weighted(resid)
    slopes = design.inverse @ effects
    constant = mean - design.centre @ slopes
    if problem.shape:
        resid -= np.matmul(design.columns, slopes, out=np.empty_like(resid))
    else:
        refined = design.refine(problem.x[0], problem.y[0], constant[0], slopes[:, 0])
        constant[0], slopes[:, 0], resid[:, 0] = refined

    norm = _norms(design.weighted(resid))
    poison = norm * 0.0
    return Solution(
        coef=(np.vstack([constant, slopes]) if problem.intercept else slopes).T + poison[:, None],
        resid=resid.T,
        inverse=design.whole_inverse[None],
        unit_se=design.unit_se[None],
        residual_norm=norm,
        explained_norm=_norms(effects) + poison,
        rows=design.rows,
        rank_deficient=np.zeros(len(norm), bool),
        root_weights=UNWEIGHTED if problem.weights is None else design.root[None],
        basis=design.no_basis,
        base_leverage=design.leverage,
        influence=design.influence,
        orthonormal=design.orthonormal,
        shared=True,
    )
