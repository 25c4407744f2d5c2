"""The wild bootstrap."""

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

    def _prepare(self, of: "Coefficients") -> tuple[Groups, Array, Array]:
        """Return the groups, the basis as (batch, p, n), and the uniforms behind the draws."""
        from simlab.kernels.bootstrap import DIGITS

        groups = Groups.of(np.arange(of.n) if self.groups is None else self.groups, of.n)
        size = self.settings(of.n)["draws"], -(-len(groups.starts) // DIGITS)
        uniforms = self.rng.uniform(size) if self.rng else _fixed_uniforms(*size)
        return groups, of.basis_in_parts(groups.codes, np.arange(of.n))(slice(None)).mT, uniforms

    @np.errstate(divide="ignore", invalid="ignore")
    def resample(self, of: "Coefficients", level: float) -> Array:
        from simlab.kernels.cores import cut, in_parts, split

        (groups, basis, uniforms), values = self._prepare(of), of.values
        resid, influences, units = of.resid, of.influences, of.in_units(np.ones_like(values))

        def of_part(part: slice) -> Array:
            q = cut(part, basis)
            effects, estimates = groups.totals(resid[part], q), values[part] / units[part]

            def of_term(term: slice) -> Array:
                carried = groups.totals(cut(part, influences)[:, term.start], q)
                own = estimates[:, term.start], cut(part, uniforms)
                return _intervals(effects, carried, *own, level)

            terms = [slice(term, term + 1) for term in range(values.shape[1])]
            return np.stack(in_parts(of_term, terms), -1)

        parts = split(len(values), basis.shape[1] * len(groups.starts) // 8)
        low, high, p = np.concatenate(in_parts(of_part, parts)).swapaxes(0, 1)
        return np.stack([low * units, high * units, p + 0 * units])

    @np.errstate(divide="ignore", invalid="ignore")
    def resample_jointly(self, of: "Coefficients", distances: Array) -> Array:
        from simlab.kernels.bootstrap import TIE, multipliers
        from simlab.kernels.cores import cut, split

        (groups, basis, uniforms), influences = self._prepare(of), of.influences
        out, count = np.empty(len(distances)), len(groups.starts)
        for row in range(len(out)):
            part = slice(row, row + 1)
            pulls, q, resid = (cut(part, array) for array in (influences, basis, of.resid))
            seen = groups.totals(resid, pulls)[0]
            seen = wald_statistic(distances[row], seen @ seen.T)
            resid = resid + np.linalg.solve(pulls[0] @ pulls[0].T, distances[row]) @ pulls[0]
            scores, effects = groups.totals(resid, pulls)[0], groups.totals(resid, q)[0]
            carried = np.hstack([groups.totals(pull[None], q)[0] for pull in pulls[0]])
            extreme = 0
            for draws in split(self.draws, scores.size // 8):
                signs = np.ascontiguousarray(multipliers(cut(part, uniforms)[0, draws], count))
                left = signs[:, None] * scores
                left -= (signs @ effects.T @ carried).reshape(left.shape)
                statistics = wald_statistic(signs @ scores.T, left @ left.mT)
                extreme += int(np.sum(~(statistics < seen * TIE)))
            out[row] = (1 + extreme) / (1 + self.draws)
        return out


def _fixed_uniforms(draws: int, words: int) -> Array:
    return np.random.default_rng(0).random((1, words, draws)).mT


def _intervals(
    effects: Array, carried: Array, estimates: Array, uniforms: Array, level: float
) -> Array:
    """Return one term's low, high and p, (batch, 3). The arguments are those of `invert`."""
    from simlab.kernels.bootstrap import invert, new_room
    from simlab.kernels.memory import empty

    if len(carried) == 1 and carried.shape[1] > carried.shape[2]:
        # Only as many directions of the basis as there are groups reach the scores.
        directions, carried = np.linalg.qr(carried)
        effects = directions.mT @ effects
    overlap, out = carried @ carried.mT, empty(len(estimates), 3, like=estimates)
    invert(
        out, effects, carried, overlap @ effects, overlap @ carried, carried.sum(-1),
        estimates, uniforms, level, *new_room(carried.shape[1], uniforms.shape[1]),
    )  # fmt: skip
    return out
