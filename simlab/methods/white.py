"""Standard errors that let each row have its own variance: Σ score² × a factor for its leverage h.

HC0 is White's (1980), HC1 to HC3 are MacKinnon and White's (1985), and HC4 Cribari-Neto's (2004).
"""

from typing import TYPE_CHECKING, ClassVar

import numpy as np

from simlab.methods.looks import BLUE, Look
from simlab.methods.method import Array, Method

if TYPE_CHECKING:
    from simlab.regression.coefficients import Coefficients


class _Compiled(Method):
    """One of the five that have a kernel. Any other brings its own arithmetic, as HC5 does."""

    digit: ClassVar[int]

    def standard_errors(self, of: "Coefficients") -> Array:
        return of.white(self.digit)


class HC0(_Compiled):
    """Σ score², which is too small in any finite sample."""

    name, plain_name, rank, look = "HC0", "robust, uncorrected", 10, Look(BLUE, "v", ":")
    sentence = "White's robust errors, with no correction for a small sample"
    digit, recommendable = 0, False


class HC1(_Compiled):
    """Σ score² × n / (n - p), which is Stata's `robust`."""

    name, plain_name, rank, look = "HC1", "robust, Stata's way", 11, Look(BLUE, "^", ":")
    preference = 3
    sentence = "robust errors, with their variance multiplied by n / (n - p)"
    digit = 1


class HC2(_Compiled):
    """Σ score² / (1 - h), which is unbiased when the variances are equal."""

    name, plain_name, rank, look = "HC2", "robust, for leverage", 12, Look(BLUE, "<", "-.")
    sentence = "robust errors, with each squared residual divided by 1 - leverage"
    digit, uses_leverage = 2, True


class HC3(_Compiled):
    """Σ score² / (1 - h)², which is close to the jackknife."""

    name, plain_name, rank, look = "HC3", "robust", 13, Look(BLUE, "s")
    preference = 1
    sentence = "robust errors, with each residual divided by 1 - leverage"
    digit, uses_leverage = 3, True


class HC4(_Compiled):
    """Σ score² / (1 - h)^d, with d = min(4, nh/p)."""

    name, plain_name, rank, look = "HC4", "robust, for high leverage", 15, Look(BLUE, ">", "-.")
    sentence = "robust errors that inflate the residuals of high-leverage rows the most"
    digit, uses_leverage = 4, True


class BellMcCaffrey(HC2):
    """HC2, with t on Bell and McCaffrey's (2002) degrees of freedom, tr(G)² / tr(G²).

    G = M D M, with M = I - QQ' and D = influence² / (1 - h). That matches a chi-square's first two
    moments to HC2's under independent normal errors.
    """

    name, plain_name, rank, look = "HC2-BM", "robust, for few rows", 14, Look(BLUE, "d", "--")
    preference = 2
    sentence = "HC2, with t on Bell and McCaffrey's degrees of freedom"

    def degrees_of_freedom(self, of: "Coefficients") -> Array:
        return of.from_design(_bell_mccaffrey_df)


@np.errstate(divide="ignore", invalid="ignore")
def _bell_mccaffrey_df(influence: Array, q: Array) -> Array:
    squares = (influence / np.abs(influence).max(axis=-1, keepdims=True)) ** 2
    leverage = np.einsum("bij,bij->bi", q, q)
    d = squares / (1 - leverage)
    inner = q.transpose(0, 2, 1) @ (q * d[..., None])
    second = (d * d * (1 - 2 * leverage)).sum(-1) + (inner * inner).sum((1, 2))
    return np.asarray(squares.sum(-1) ** 2 / second)
