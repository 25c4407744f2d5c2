"""Standard errors that let errors near in time be correlated."""

import functools
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simlab.checks import SimlabError, whole
from simlab.methods.looks import ORANGE, PURPLE, Look
from simlab.methods.method import Array, Dependence, Method, hotelling

if TYPE_CHECKING:
    from simlab.regression.coefficients import Coefficients

_COSINE_TABLE_CELLS = 10**6


@dataclass(frozen=True, kw_only=True)
class NeweyWest(Method):
    """The scores' autocovariances, weighted by 1 - |j| / (lags + 1) (Newey and West 1987).

    `lags` is by default ⌊4 (n/100)^(2/9)⌋. `times` numbers each row's period, where the rows are
    out of order or some periods are missing: rows are then as many lags apart as periods.
    """

    name, plain_name, rank, look = "NW", "Newey-West", 20, Look(ORANGE, "^")
    sentence = (
        "Newey-West with {lags} lags, Bartlett weights, and no prewhitening or small-sample factor"
    )
    allows = Dependence.SERIAL

    lags: int | None = None
    times: ArrayLike | None = None

    def settings(self, n: int) -> dict[str, int]:
        usual = math.floor(4 * math.pow(n / 100, 2 / 9) + 1e-9)
        return {"lags": whole("lags", usual if self.lags is None else self.lags, 0, n - 1)}

    def _in_time(self, scores: Array, lags: int) -> Array:
        """Return the scores in the order of their periods, with zeros for the missing ones."""
        if self.times is None:
            return scores
        places = _places(self.times, scores.shape[-1], lags)
        series = np.zeros_like(scores, shape=(*scores.shape[:-1], places.max() + 1), order="F")
        series[..., places] = scores
        return series

    def contributions(self, of: "Coefficients") -> Array:
        lags = self.settings(of.n)["lags"]
        padded = np.pad(self._in_time(of.scores(), lags), [(0, 0), (0, 0), (lags + 1, lags)])
        running: Array = padded.cumsum(-1)
        return (running[..., lags + 1 :] - running[..., : -lags - 1]) / math.sqrt(lags + 1)

    def standard_errors(self, of: "Coefficients") -> Array:
        from simlab.kernels.residuals import bartlett

        lags = self.settings(of.n)["lags"]

        def root(scores: Array) -> Array:
            bartlett(out := np.empty_like(scores[:, 0]), self._in_time(scores, lags), lags)
            return out

        return of.sandwich(root)


def _places(times: ArrayLike, n: int, lags: int) -> NDArray[np.intp]:
    """Return each row's place in a series whose gaps are cut to the least that the lags clear."""
    periods = np.asarray(times)
    if periods.shape == (n,) and periods.dtype.kind in "iuf" and not np.ma.is_masked(times):
        distinct, index = np.unique(periods, return_inverse=True)
        if len(distinct) == n and np.isfinite(distinct).all() and not (distinct % 1).any():
            steps = np.minimum(np.diff(distinct), lags + 1).astype(np.intp)
            return np.asarray(np.append(0, steps.cumsum())[index])
    raise SimlabError(f"times must hold a different whole number for each of the {n} rows.")


@dataclass(frozen=True, kw_only=True)
class EqualWeightedCosine(Method):
    """The mean square of √2 Σ score[t] cos(πj (t + ½) / n) over j = 1..cosines, with t(cosines).

    `cosines` is by default ⌊0.4 n^(2/3)⌋ (Lazarus, Lewis, Stock and Watson 2018).
    """

    name, plain_name, rank, look = "EWC", "robust to streaks", 21, Look(PURPLE, "v")
    preference = 1
    sentence = "{cosines} equally weighted cosines, with t({cosines}) critical values"
    allows = Dependence.SERIAL

    cosines: int | None = None

    def settings(self, n: int) -> dict[str, int]:
        usual = max(1, math.floor(0.4 * n ** (2 / 3) + 1e-9))
        cosines = usual if self.cosines is None else self.cosines
        return {"cosines": whole("cosines", cosines, 1, n - 1)}

    def degrees_of_freedom(self, of: "Coefficients") -> int:
        return self.settings(of.n)["cosines"]

    def joint_reference(self, of: "Coefficients") -> tuple[Array | float, Array | float]:
        return hotelling(self.degrees_of_freedom(of), of.values.shape[1])

    def contributions(self, of: "Coefficients") -> Array:
        return _waves(of.scores(), self.degrees_of_freedom(of))

    def standard_errors(self, of: "Coefficients") -> Array:
        cosines = self.degrees_of_freedom(of)

        def root(scores: Array) -> Array:
            waves = _waves(scores, cosines)
            squares: Array = np.einsum("sj,sj->s", waves, waves)
            return np.sqrt(squares)

        return of.sandwich(root)


def _waves(scores: Array, cosines: int) -> Array:
    n = scores.shape[-1]
    if n * cosines <= _COSINE_TABLE_CELLS:
        return (_cosine_table(n, cosines) @ scores.mT).mT
    from scipy.fft import dct

    return np.asarray(dct(scores)[..., 1 : cosines + 1] / math.sqrt(2 * cosines))


@functools.lru_cache(maxsize=4)
def _cosine_table(n: int, cosines: int) -> Array:
    angles = np.outer(np.arange(1, cosines + 1), (np.arange(n) + 0.5) * np.pi / n)
    return np.asarray(np.cos(angles) * math.sqrt(2 / cosines))
