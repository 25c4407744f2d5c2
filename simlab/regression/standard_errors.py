"""Sums of scores, (batch, n), for standard errors that allow the errors to be correlated."""

import functools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simlab.checks import SimlabError
from simlab.kernels import residuals
from simlab.kernels.jit import Array

_COSINE_TABLE_CELLS = 10**6


def newey_west(scores: Array, lags: int) -> Array:
    """Return the root of the sum of autocovariances, weighted by 1 - |j| / (lags + 1)."""
    out = np.empty(len(scores))
    residuals.bartlett(out, scores, lags)
    return out


def equal_weighted_cosine(scores: Array, cosines: int) -> Array:
    """Return the root mean square of √2 Σ score[t] cos(πj (t + ½) / n), for j = 1..cosines."""
    n = scores.shape[1]
    if n * cosines <= _COSINE_TABLE_CELLS:
        waves = _cosine_table(n, cosines) @ scores.T
    else:
        from scipy.fft import dct

        waves = dct(scores.T, axis=0)[1 : cosines + 1] / 2
    return _column_norms(waves) * math.sqrt(2 / cosines)


def clustered(scores: Array, groups: "Groups") -> Array:
    """Return the root of the sum of each group's squared total score."""
    out = np.empty(len(scores))
    residuals.clustered(out, scores, groups.order, groups.starts)
    return out


def _column_norms(rows: Array) -> Array:
    return np.asarray(np.sqrt(np.einsum("ij,ij->j", rows, rows)))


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
        labels = labels.astype(str) if labels.dtype == object else labels
        order = np.argsort(labels, kind="stable")
        labels = labels[order]
        return cls(order, np.flatnonzero(np.append(True, labels[1:] != labels[:-1])))


@functools.lru_cache(maxsize=4)
def _cosine_table(n: int, cosines: int) -> Array:
    return np.asarray(np.cos(np.outer(np.arange(1, cosines + 1), (np.arange(n) + 0.5) * np.pi / n)))
