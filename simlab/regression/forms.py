"""The usual curves through one predictor, each fitted by least squares."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from simlab.kernels.jit import Array
from simlab.regression.fit import Fit, ols
from simlab.regression.problem import numbers, same_rows


class Form(NamedTuple):
    """A polynomial in x or its logarithm, fitted to y or its logarithm.

    >>> power = FORMS["power"]
    >>> power.predict(power.fit([1, 4, 9], [1, 2, 3]), [4]).round(6).tolist()
    [16.0]
    """

    degree: int = 1
    log_x: bool = False
    log_y: bool = False

    @np.errstate(divide="ignore", invalid="ignore")  # a value with no logarithm fails its fit
    def fit(self, y: ArrayLike, x: ArrayLike, weights: ArrayLike | None = None) -> Fit:
        """Fit y, (..., n), on x, (n,) or (..., n)."""
        same_rows({"y": y, "x": x, "weights": weights})
        return ols(np.log(numbers("y", y)) if self.log_y else y, self._columns(x), weights=weights)

    @np.errstate(divide="ignore", invalid="ignore", over="ignore")
    def predict(self, fit: Fit, x: ArrayLike) -> Array:
        """Return the curve at x on the scale of y. After a log fit that estimates the median."""
        curve = fit.coef[..., :1]
        for power, column in enumerate(self._columns(x), 1):
            curve = curve + fit.coef[..., power, None] * column
        return np.exp(curve) if self.log_y else curve

    def _columns(self, x: ArrayLike) -> list[Array]:
        base = np.log(numbers("x", x)) if self.log_x else numbers("x", x)
        return [base**power for power in range(1, self.degree + 1)]


FORMS = {
    "linear": Form(),
    "semi-log": Form(log_x=True),
    "quadratic": Form(2),
    "cubic": Form(3),
    "power": Form(log_x=True, log_y=True),
    "exponential": Form(log_y=True),
}
