"""Standard errors that do not assume independent errors of equal variance."""

import functools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simlab.checks import SimlabError
from simlab.kernels import residuals
from simlab.kernels.cores import cut, in_parts
from simlab.kernels.jit import Array
from simlab.kernels.memory import scratch
from simlab.regression.solution import Influence

_COSINE_TABLE_CELLS = 10**6


class Scores(NamedTuple):
    """The products of one coefficient's influence and the weighted residuals."""

    scale: Array  # near the answer in each replication; sums are taken in its units
    resid: Array
    influence: Influence

    def newey_west(self, lags: int) -> Array:
        """Return the root of the sum of autocovariances, weighted by 1 - |j| / (lags + 1)."""
        out = np.empty(len(self.resid))
        residuals.bartlett(out, self.scale, self.resid, *self.influence, scratch(1, lags + 1))
        return out

    def equal_weighted_cosine(self, cosines: int) -> Array:
        """Return the root mean square of √2 Σ score[t] cos(πj (t + ½) / n), for j = 1..cosines."""
        scores, n = (self.influence.expand() * self.resid).T, self.resid.shape[1]
        if n * cosines <= _COSINE_TABLE_CELLS:
            waves = _cosine_table(n, cosines) @ scores
        else:
            from scipy.fft import dct

            waves = dct(scores, axis=0)[1 : cosines + 1] / 2
        return self._root_sum_of_squares(waves) * math.sqrt(2 / cosines)

    def clustered(self, groups: "Groups") -> Array:
        """Return the root of the sum of each group's squared total score."""
        scores = (self.influence.expand() * self.resid).T
        return self._root_sum_of_squares(np.add.reduceat(scores[groups.order], groups.starts))

    def _root_sum_of_squares(self, rows: Array) -> Array:
        unit = np.where(self.scale > 0, self.scale, 1.0)
        return np.asarray(np.linalg.norm(rows / unit, axis=0) * unit)


def white(
    scores: list[Scores], kind: int, base_leverage: Array, mean_leverage: Array
) -> list[Array]:
    """Return each √Σ score² / (1 - h)^d, with d = 0, 0, 1, 2, min(4, h / mean h) for HC0 to HC4.

    HC1 is then scaled by √(n / (n - p)).
    """
    batch, n = scores[0].resid.shape
    out = np.empty((len(scores), batch))

    def work(part: slice) -> None:
        leverages = cut(part, base_leverage, mean_leverage)
        for result, (scale, resid, influence) in zip(out, scores, strict=True):
            base, basis, loading = cut(part, *influence)
            residuals.white(
                result[part],
                scale[part],
                resid[part],
                base,
                basis,
                loading,
                leverages[0],
                leverages[1],
                kind,
            )

    in_parts(work, batch, n * scores[0].influence.loading.shape[1])
    return list(out)


def white_at_once(
    scores: list[Scores], norm: Array, kind: int, leverage: Array, mean_leverage: float
) -> list[Array]:
    """Return `white` for several coefficients of one shared design, as one matrix product."""
    pulls, discount = np.concatenate([it.influence.base for it in scores]), np.empty(len(leverage))
    residuals.discounts(discount, leverage, mean_leverage, kind)
    sizes = np.maximum(pulls.max(axis=1), -pulls.min(axis=1))[:, None]
    pulls /= sizes
    pulls *= pulls
    pulls *= discount
    squares = scores[0].resid * (1 / np.where(norm > 0, norm, 1.0))[:, None]
    squares *= squares
    return list(np.sqrt(pulls @ squares.T) * sizes * norm)


@np.errstate(divide="ignore", invalid="ignore")
def bell_mccaffrey_df(influence: Array, q: Array) -> Array:
    """Return tr(G)² / tr(G²), for G = M D M with M = I - QQ' and D = influence² / (1 - h).

    That matches a chi-square's first two moments to HC2's under independent normal errors.
    """
    squares = (influence / np.abs(influence).max(axis=-1, keepdims=True)) ** 2
    leverage = np.einsum("bij,bij->bi", q, q)
    d = squares / (1 - leverage)
    inner = q.transpose(0, 2, 1) @ (q * d[..., None])
    second = (d * d * (1 - 2 * leverage)).sum(-1) + (inner * inner).sum((1, 2))
    return np.asarray(squares.sum(-1) ** 2 / second)


class Groups(NamedTuple):
    """An order that brings each cluster's rows together, and where in it each cluster starts."""

    order: NDArray[np.intp]
    starts: NDArray[np.intp]

    @classmethod
    def of(cls, labels: ArrayLike, n: int) -> "Groups":
        labels = np.asarray(labels)
        if labels.shape != (n,) or (labels != labels).any():
            raise SimlabError(f"groups must hold one label for each of the {n} rows, none missing.")
        codes = np.unique(
            labels.astype(str) if labels.dtype == object else labels, return_inverse=True
        )[1]
        order = np.argsort(codes, kind="stable")
        return cls(order, np.flatnonzero(np.diff(codes[order], prepend=-1)))


@functools.lru_cache(maxsize=4)
def _cosine_table(n: int, cosines: int) -> Array:
    return np.asarray(np.cos(np.outer(np.arange(1, cosines + 1), (np.arange(n) + 0.5) * np.pi / n)))
