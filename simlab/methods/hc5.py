"""HC5, which fits its correction to the design's greatest leverage."""

from typing import TYPE_CHECKING

import numpy as np

from simlab.methods.looks import BLUE, Look
from simlab.methods.method import Array, Method

if TYPE_CHECKING:
    from simlab.regression.coefficients import Coefficients


class HC5(Method):
    """Σ score² / √(1 - h)^d, with d = min(nh/p, max(4, 0.7 n·max(h)/p)).

    Cribari-Neto, Souza and Vasconcellos (2007), as R's sandwich package has it.
    """

    name, plain_name, rank, look = "HC5", "robust, for extreme leverage", 16, Look(BLUE, "p", "--")
    sentence = "robust errors whose correction grows with the design's greatest leverage"
    uses_leverage = True

    def standard_errors(self, of: "Coefficients") -> Array:
        def factor(leverage: Array) -> Array:
            relative = leverage / of.mean_leverage
            d = np.minimum(relative, np.maximum(4, 0.7 * relative.max(axis=1, keepdims=True)))
            return np.asarray((1 - leverage) ** (-d / 4))

        return of.sandwich(lambda scores: np.linalg.norm(scores, axis=1), factor)
