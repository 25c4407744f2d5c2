"""HC5, which fits its correction to the design's greatest leverage."""

from typing import TYPE_CHECKING, cast

import numpy as np

from simlab.methods.looks import BLUE, Look
from simlab.methods.method import Array
from simlab.methods.white import White

if TYPE_CHECKING:
    from simlab.regression.coefficients import Coefficients


class HC5(White):
    """Σ score² / √(1 - h)^d, with d = min(nh/p, max(4, 0.7 n·max(h)/p)).

    Cribari-Neto, Souza and Vasconcellos (2007), as R's sandwich package has it.
    """

    name, plain_name, rank, look = "HC5", "robust, for extreme leverage", 16, Look(BLUE, "p", "--")
    sentence = "robust errors whose correction grows with the design's greatest leverage"
    uses_leverage = True

    def factor(self, of: "Coefficients") -> Array:
        relative = of.leverage / of.mean_leverage
        d = np.minimum(relative, np.maximum(4, 0.7 * relative.max(axis=1, keepdims=True)))
        return cast(Array, (1 - of.leverage) ** (-d / 2))
