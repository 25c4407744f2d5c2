"""Each method's variance as e' A e, for residuals e: the matrix A, and the df of its t.

These are the textbook formulas, and share no arithmetic with `simlab.methods`. `pull` is the
coefficient's row of (X'X)⁻¹X', and `q` is an orthonormal basis of the design.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from simlab.theory.normal import Array

Form = tuple[Array, float]


def _classical(pull: Array, q: Array) -> Form:
    n, p = q.shape
    return np.eye(n) * (pull @ pull) / (n - p), n - p


def _white(factor: Callable[[Array], Array | float]) -> Callable[[Array, Array], Form]:
    return lambda pull, q: (np.diag(pull**2 * factor((q * q).sum(1))), len(q) - q.shape[1])


def _bell_mccaffrey(pull: Array, q: Array) -> Form:
    middle, annihilator = EXACT_METHODS["HC2"](pull, q)[0], np.eye(len(q)) - q @ q.T
    spectrum = np.linalg.eigvalsh(annihilator @ middle @ annihilator)
    return middle, spectrum.sum() ** 2 / (spectrum @ spectrum)


def _newey_west(pull: Array, q: Array, lags: int, times: ArrayLike | None) -> Form:
    periods = np.arange(len(q)) if times is None else np.asarray(times, float)
    weights = np.maximum(1 - abs(periods[:, None] - periods) / (lags + 1), 0)
    return np.outer(pull, pull) * weights, len(q) - q.shape[1]


def _cosines(pull: Array, q: Array, cosines: int) -> Form:
    waves = np.cos(np.outer(np.arange(len(q)) + 0.5, np.arange(1, cosines + 1)) * np.pi / len(q))
    return np.outer(pull, pull) * (waves @ waves.T) * 2 / cosines, cosines


def _cluster(pull: Array, q: Array, groups: ArrayLike) -> Form:
    (n, p), labels = q.shape, np.asarray(groups)
    df = len(np.unique(labels)) - 1
    return np.outer(pull, pull) * (labels[:, None] == labels) * (1 + 1 / df) * (n - 1) / (n - p), df


EXACT_METHODS: dict[str, Callable[..., Form]] = {
    "classical": _classical,
    "HC0": _white(lambda h: 1),
    "HC1": _white(lambda h: 1 / (1 - h.mean())),
    "HC2": _white(lambda h: 1 / (1 - h)),
    "HC3": _white(lambda h: 1 / (1 - h) ** 2),
    "HC2-BM": _bell_mccaffrey,
    "HC4": _white(lambda h: (1 - h) ** -np.minimum(4, h / h.mean())),
    "NW": _newey_west,
    "EWC": _cosines,
    "cluster": _cluster,
}
