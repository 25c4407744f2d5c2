"""The wild bootstrap."""

import itertools
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from simlab.checks import whole
from simlab.methods.cluster import Cluster, Groups
from simlab.methods.looks import PURPLE, Look
from simlab.methods.method import Array, Dependence, Method

if TYPE_CHECKING:
    from simlab.generate.generator import Generator
    from simlab.regression.coefficients import Coefficients

_REACH, _HALVINGS = 60, 20  # the search covers this many standard errors, to 1e-4 of one
_CELLS = 10**6  # draws times groups times replications, at one time


@dataclass(frozen=True, kw_only=True)
class WildBootstrap(Method):
    """The values that a wild bootstrap t test, with the null imposed, does not reject.

    Each of `draws` flips the residuals' signs by row, or by cluster if given `groups` (Cameron,
    Gelbach and Miller 2008). With `rng` each replication has its own signs; without, all have one
    fixed set. If there are no more patterns of signs than `draws`, each is used once. The standard
    error is the test's own: HC1, or CR1.
    """

    name, plain_name, rank, look = "wild", "the wild bootstrap", 40, Look(PURPLE, "*", "-.")
    sentence = (
        "the bootstrap t test inverted, with the null imposed and up to {draws} sets of signs"
    )
    resamples = True

    groups: ArrayLike | Groups | None = None
    draws: int = 399
    rng: "Generator | None" = None

    @property
    def allows(self) -> Dependence:
        return Dependence.NONE if self.groups is None else Dependence.CLUSTER

    def settings(self, n: int) -> dict[str, int]:
        return {"draws": whole("draws", self.draws, 19, 99_999)}

    def standard_errors(self, of: "Coefficients") -> Array:
        by_row = self.groups is None
        return of.white(1) if by_row else Cluster(groups=self.groups).standard_errors(of)

    def resample(self, of: "Coefficients", level: float) -> Array:
        groups = Groups.of(np.arange(of.n) if self.groups is None else self.groups, of.n)
        heads = self._heads(self.settings(of.n)["draws"], len(groups.starts))
        q, resid, out = of.basis, of.weighted_resid, np.empty((3, *of.values.shape))
        step = max(1, _CELLS // heads[0].size)
        for term, influence in enumerate(of.influences(q)):
            for start in range(0, len(resid), step):
                part = slice(start, start + step)
                *data, flips = (
                    array[part] if len(array) > 1 else array
                    for array in (of.values[:, term], resid, influence, q, heads)
                )
                signs = np.ascontiguousarray(2.0 * flips - 1)
                out[:, part, term] = _invert(data, signs, groups, level)
        return out

    def _heads(self, draws: int, count: int) -> Array:
        """Return 1 where a group keeps its sign, (batch or 1, draws, count)."""
        if count < draws.bit_length():  # every pattern once, bar the data's own
            return np.array([list(itertools.product((0.0, 1.0), repeat=count))[:-1]])
        if self.rng:
            return self.rng.bernoulli((draws, count))
        return np.random.default_rng(0).random((1, draws, count)).round()


@np.errstate(divide="ignore", invalid="ignore")
def _invert(data: list[Array], signs: Array, groups: Groups, level: float) -> Array:
    """Return one coefficient's lower and upper bounds, and its p-value against zero.

    Under a null d below the estimate, the residuals are resid + d·partial, so every resampled
    estimate is linear in d and its variance quadratic. One pass then serves all d.
    """
    value, (resid, influence, q) = data[0], (rows[:, groups.order] for rows in data[1:])

    def by_group(rows: Array) -> Array:
        return np.add.reduceat(rows, groups.starts, axis=1)

    carried = by_group(influence[..., None] * q).mT

    def resampled(values: Array) -> tuple[Array, Array]:
        """Return the estimates, and each group's score, when values·signs is the response."""
        scores = signs * by_group(values * influence)[:, None]
        return scores.sum(-1), scores - signs @ by_group(values[..., None] * q) @ carried

    se = np.linalg.norm(by_group(resid * influence), axis=1)
    # From here on, d and the estimates are in standard errors.
    a, first = resampled(resid / se[:, None])
    b, second = resampled(influence / np.vecdot(influence, influence)[:, None])
    aa, ab, bb = np.vecdot(first, first), np.vecdot(first, second), np.vecdot(second, second)

    def p(distance: Array) -> Array:
        d = distance[:, None]
        # Ties, as when every sign is the same, count as at least as extreme.
        extreme = (a + d * b) ** 2 >= d * d * (aa + 2 * d * ab + d * d * bb) * (1 - 1e-9)
        return np.asarray((1 + extreme.sum(-1)) / (1 + signs.shape[1]))

    def reach(side: int) -> Array:
        inside, step = np.zeros(len(resid)), float(_REACH)
        for _ in range(_HALVINGS):
            step /= 2
            inside += step * (p(side * (inside + step)) > 1 - level + 1e-12)
        return np.where(inside > _REACH - 0.01, np.inf, inside * se)

    return np.where(se > 0, [value - reach(1), value + reach(-1), p(value / se)], np.nan)
