"""A regression whose one regressor is correlated with the error, and has one instrument."""

import math
from typing import NamedTuple

from scipy import special


class Instrument(NamedTuple):
    """Results for y = a + bx + u and x = c + dz + v, with a fixed z and jointly normal u and v.

    Args:
        n: The rows, more than 4.
        concentration: The instrument's strength, d² Σ(z - z̄)² / var(v).
        rho: The correlation of u and v.

    Example:
        >>> round(Instrument(200, concentration=0, rho=0.5).too_high, 3)  # 1/2 + arcsin(rho)/π
        0.667
    """

    n: int
    concentration: float
    rho: float

    @property
    def ols_bias(self) -> float:
        """Least squares' bias over sd(u)/sd(v): rho 1F1(1; (n - 1)/2; -concentration/2).

        That is rho (n - 3) E[1/W], for W noncentral chi-square on n - 1.
        """
        return self.rho * float(special.hyp1f1(1, (self.n - 1) / 2, -self.concentration / 2))

    @property
    def too_high(self) -> float:
        """The chance that two-stage least squares exceeds b. It has no mean, and so no bias.

        Its error is a ratio of two normals, which share a sign with chance 1/2 + 2T (Owen 1956).
        """
        lean = self.rho / math.sqrt(1 - self.rho**2)
        return 0.5 + 2 * float(special.owens_t(math.sqrt(self.concentration), lean))

    @property
    def mean_f(self) -> float:
        """The mean of the first stage's F, which is noncentral on 1 and n - 2."""
        return (1 + self.concentration) * (self.n - 2) / (self.n - 4)
