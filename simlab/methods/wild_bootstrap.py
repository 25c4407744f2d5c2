"""The wild bootstrap."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from simlab.checks import whole
from simlab.methods.cluster import Cluster, Groups
from simlab.methods.looks import PURPLE, Look
from simlab.methods.method import Array, Dependence, Method, wald_statistic
from simlab.methods.white import HC1

if TYPE_CHECKING:
    from simlab.generate.generator import Generator
    from simlab.regression.coefficients import Coefficients

_REACH, _HALVINGS = 60, 20  # the search covers this many standard errors, to 1e-4 of one
_CELLS = 2 * 10**6  # of any array, at one time
FEW = 12  # groups, below which two signs give too few patterns
_WEBB = np.sqrt([1.5, 1, 0.5, 0.5, 1, 1.5]) * [-1, -1, -1, 1, 1, 1]


@dataclass(frozen=True, kw_only=True)
class WildBootstrap(Method):
    """The values that a wild bootstrap t test, with the null imposed, does not reject.

    Each of `draws` flips the residuals' signs by row, or by cluster if given `groups` (Cameron,
    Gelbach and Miller 2008). Fewer than 12 clusters get Webb's (2023) six weights in place of two
    signs. With `rng` each replication has its own; without, all have one fixed set. The standard
    error is the test's own: HC1, or CR1. Each draw needs only a few sums for each cluster (Roodman
    and others 2019).
    """

    name, plain_name, rank, look = "wild", "the wild bootstrap", 40, Look(PURPLE, "*", "-.")
    sentence = "the bootstrap t test inverted, with the null imposed and {draws} draws"
    resamples = uses_hat_matrix = True

    groups: ArrayLike | Groups | None = None
    draws: int = 399
    rng: "Generator | None" = None

    @property
    def allows(self) -> Dependence:
        return Dependence.NONE if self.groups is None else Dependence.CLUSTER

    def settings(self, n: int) -> dict[str, int]:
        return {"draws": whole("draws", self.draws, 19, 99_999)}

    @property
    def _studentiser(self) -> Method:
        return HC1() if self.groups is None else Cluster(groups=self.groups)

    def standard_errors(self, of: "Coefficients") -> Array:
        return self._studentiser.standard_errors(of)

    def covariance(self, of: "Coefficients") -> Array:
        return self._studentiser.covariance(of)

    def degrees_of_freedom(self, of: "Coefficients") -> Array | float:
        return self._studentiser.degrees_of_freedom(of)

    def _prepare(self, of: "Coefficients") -> tuple[Groups, Array, Array | None]:
        """Return the groups, the basis as (batch, p, n), and any `rng`'s multipliers."""
        groups = Groups.of(np.arange(of.n) if self.groups is None else self.groups, of.n)
        count, own = len(groups.starts), None
        if self.rng:
            own = _multipliers(self.rng.uniform((self.settings(of.n)["draws"], count)))
        return groups, np.concatenate(of.bases(groups.codes), -1).mT, own

    def _draws(self, own: Array | None, part: slice, count: int, step: int) -> Iterator[Array]:
        """Yield the multipliers for a part of the batch, (batch or 1, step or fewer, count)."""
        rng = np.random.default_rng(0)
        for start in range(0, self.draws, step := max(step, 1)):
            if own is None:
                yield _multipliers(rng.random((1, min(step, self.draws - start), count)))
            else:
                yield np.ascontiguousarray(_cut(part, own)[:, start : start + step])

    @np.errstate(divide="ignore", invalid="ignore")
    def resample(self, of: "Coefficients", level: float) -> Array:
        (groups, basis, own), out = self._prepare(of), np.empty((3, *of.values.shape))
        count, units = len(groups.starts), of.in_units(np.ones_like(of.values))
        width = max(basis.shape[1] * max(count, self.draws), (own is not None) * count * self.draws)
        step = max(1, _CELLS // width)
        for term, influence in enumerate(of.influences.swapaxes(0, 1)):
            for start in range(0, len(units), step):
                part = slice(start, start + step)
                pull, q, resid = (_cut(part, array) for array in (influence, basis, of.resid))
                scores = groups.totals(resid, pull[:, None])[:, 0]
                se = np.linalg.norm(scores, axis=1, keepdims=True)
                data = scores / se, groups.totals(resid, q) / se[..., None]
                shift = groups.totals(pull * pull), groups.totals(pull, q)
                blocks = self._draws(own, part, count, _CELLS // count)
                moments = np.concatenate([_moments(data, shift, each) for each in blocks], -1)
                value, unit = of.values[part, term], se[:, 0] * units[part, term]
                below, above, p = _invert(moments, value / unit, level)
                found = [value - below * unit, value + above * unit, p]
                out[:, part, term] = np.where(unit > 0, found, np.nan)
        return out

    @np.errstate(divide="ignore", invalid="ignore")
    def resample_jointly(self, of: "Coefficients", distances: Array) -> Array:
        (groups, basis, own), influences = self._prepare(of), of.influences
        out, count = np.empty(len(distances)), len(groups.starts)
        for row in range(len(out)):
            part = slice(row, row + 1)
            pulls, q, resid = (_cut(part, array) for array in (influences, basis, of.resid))
            seen = groups.totals(resid, pulls)[0]
            seen = wald_statistic(distances[row], seen @ seen.T)
            resid = resid + np.linalg.solve(pulls[0] @ pulls[0].T, distances[row]) @ pulls[0]
            scores, effects = groups.totals(resid, pulls)[0], groups.totals(resid, q)[0]
            carried, extreme = [groups.totals(pull[None], q)[0] for pull in pulls[0]], 0
            for (signs,) in self._draws(own, part, count, _CELLS // scores.size):
                drawn, fitted = signs[:, None] * scores, signs @ effects.T
                left = drawn - np.stack([fitted @ each for each in carried], 1)
                statistics = wald_statistic(drawn.sum(-1), left @ left.mT)
                extreme += int(np.sum(~(statistics < seen * (1 - 1e-9))))
            out[row] = (1 + extreme) / (1 + self.draws)
        return out


def _cut(part: slice, array: Array) -> Array:
    return array[part] if len(array) > 1 else array


def _multipliers(uniform: Array) -> Array:
    if uniform.shape[-1] < FEW:
        return np.asarray(_WEBB[(6 * uniform).astype(np.intp)])
    return np.where(uniform < 0.5, 1.0, -1.0)


def _moments(data: tuple[Array, Array], shift: tuple[Array, Array], signs: Array) -> Array:
    """Return a, b, aa, ab and bb, (5, batch, draws), for one term and these multipliers.

    Under a null d standard errors below the estimate, the residuals are resid + d·influence. So a
    resampled estimate is a + d·b, and its variance aa + 2d·ab + d²·bb. `data` and `shift` hold each
    group's sums of the one and the other, times the influence and times the basis.
    """

    def summed(totals: Array, by: Array = signs) -> Array:
        """Return Σ multiplier × total, (batch, k, draws), by one product for shared signs."""
        if len(by) > 1:
            return totals @ by.mT
        flat: Array = totals.reshape(-1, totals.shape[-1]) @ by[0].T
        return flat.reshape(*totals.shape[:2], -1)

    carried, squares = shift[1], signs * signs
    wide = carried.shape[1] > carried.shape[2]
    # A group's resampled score is its multiplier × its score, less carried · fitted.
    parts = []
    for scores, effects in data, shift:
        fitted = summed(effects)
        twice = carried @ (carried.mT @ fitted) if wide else carried @ carried.mT @ fitted
        cross = summed(scores[:, None] * carried) - twice / 2
        parts.append((scores[:, None], fitted, cross))

    def product(one: tuple[Array, ...], other: tuple[Array, ...]) -> Array:
        taken = np.einsum("...pd,...pd->...d", one[1], other[2])
        taken += taken if one is other else np.einsum("...pd,...pd->...d", other[1], one[2])
        return np.asarray(summed(one[0] * other[0], squares)[:, 0] - taken)

    first, second = parts
    estimates = summed(first[0])[:, 0], summed(second[0])[:, 0]
    variances = product(first, first), product(first, second), product(second, second)
    return np.stack(np.broadcast_arrays(*estimates, *variances))


def _invert(moments: Array, t: Array, level: float) -> tuple[Array, Array, Array]:
    """Return how many standard errors the interval reaches down and up, and the p-value of t."""
    a, b, aa, ab, bb = moments
    # (a + d·b)² less d² times the variance. Ties, as when all signs agree, count as extreme.
    aa, ab, bb = (each * (1 - 1e-9) for each in (aa, ab, bb))
    quartic = -bb, -2 * ab, b * b - aa, 2 * a * b, a * a

    def p(distance: Array) -> Array:
        excess = quartic[0].copy()
        for coefficient in quartic[1:]:
            excess *= distance[:, None]
            excess += coefficient
        return np.asarray((1 + np.count_nonzero(excess >= 0, axis=-1)) / (1 + a.shape[1]))

    def reach(side: int) -> Array:
        inside, step = np.zeros(len(t)), float(_REACH)
        for _ in range(_HALVINGS):
            step /= 2
            inside += step * (p(side * (inside + step)) > 1 - level + 1e-12)
        return np.where(inside > _REACH - 0.01, np.inf, inside)

    return reach(1), reach(-1), p(t)
