"""The standard error that every program prints."""

from typing import TYPE_CHECKING

import numpy as np

from simlab.methods.looks import RED, Look
from simlab.methods.method import Array, Method

if TYPE_CHECKING:
    from simlab.regression.coefficients import Coefficients


class Classical(Method):
    """σ̂² (X'WX)⁻¹, which is exact for independent normal errors of one variance."""

    name, plain_name, rank, look = "classical", "the usual interval", 0, Look(RED, "o")
    sentence = "assumes independent errors that all have one variance"
    uses_residuals = False

    def contributions(self, of: "Coefficients") -> Array:
        return (
            of.loadings * (of.sigma / of.in_units(np.ones_like(of.values)) * of.unit_se)[..., None]
        )

    def standard_errors(self, of: "Coefficients") -> Array:
        return of.sigma * of.unit_se
