"""Standard errors that let each row have its own variance: Σ score² × a factor for its leverage."""

from typing import TYPE_CHECKING, ClassVar, cast

import numpy as np

from simlab.methods.jackknife import CR2
from simlab.methods.looks import BLUE, Look
from simlab.methods.method import Array, Method

if TYPE_CHECKING:
    from simlab.regression.coefficients import Coefficients

_COSTLY, _NEGLIGIBLE = 10**8, 1e-5  # rows times terms², and an error in 1 / df


class White(Method):
    """Σ score² × `factor`."""

    def factor(self, of: "Coefficients") -> Array:
        """Return each squared score's multiplier, (batch or 1, n or 1), from the design alone."""
        raise NotImplementedError

    def contributions(self, of: "Coefficients") -> Array:
        return of.scores(of.influences * np.sqrt(self.factor(of))[:, None])

    def standard_errors(self, of: "Coefficients") -> Array:
        multipliers = of.from_design(
            (self, of.key), lambda: of.influences**2 * self.factor(of)[:, None]
        )
        squares = of.squared_resid
        if len(multipliers) == 1:  # one product for a whole batch of responses
            return of.in_units(np.sqrt(squares @ multipliers[0].T))
        return of.in_units(np.sqrt(np.einsum("btn,bn->bt", multipliers, squares)))


class _Compiled(White):
    """One of the five that have a kernel."""

    digit: ClassVar[int]

    def factor(self, of: "Coefficients") -> Array:
        if self.digit < 2:
            return 1 / (1 - self.digit * of.mean_leverage)
        h = of.leverage
        power = np.minimum(4, h / of.mean_leverage) if self.digit == 4 else self.digit - 1
        return 1 / np.power(1 - h, power)

    def standard_errors(self, of: "Coefficients") -> Array:
        return of.white(self.digit) if of.compiled else super().standard_errors(of)


class HC0(_Compiled):
    """Σ score², which is too small in any finite sample (White 1980)."""

    name, plain_name, rank, look = "HC0", "robust, uncorrected", 10, Look(BLUE, "v", ":")
    sentence = "White's robust errors, with no correction for a small sample"
    digit, recommendable = 0, False


class HC1(_Compiled):
    """Σ score² × n / (n - p), which is Stata's `robust` (MacKinnon and White 1985)."""

    name, plain_name, rank, look = "HC1", "robust, Stata's way", 11, Look(BLUE, "^", ":")
    preference = 3
    sentence = "robust errors, with their variance multiplied by n / (n - p)"
    digit = 1


class HC2(_Compiled):
    """Σ score² / (1 - h), for leverage h: unbiased at one variance (MacKinnon and White 1985)."""

    name, plain_name, rank, look = "HC2", "robust, for leverage", 12, Look(BLUE, "<", "-.")
    sentence = "robust errors, with each squared residual divided by 1 - leverage"
    digit, uses_leverage = 2, True


class HC3(_Compiled):
    """Σ score² / (1 - h)², for leverage h: close to the jackknife (MacKinnon and White 1985)."""

    name, plain_name, rank, look = "HC3", "robust", 13, Look(BLUE, "s")
    preference = 1
    sentence = "robust errors, with each residual divided by 1 - leverage"
    digit, uses_leverage = 3, True


class HC4(_Compiled):
    """Σ score² / (1 - h)^d, for leverage h, with d = min(4, nh/p) (Cribari-Neto 2004)."""

    name, plain_name, rank, look = "HC4", "robust, for high leverage", 15, Look(BLUE, ">", "-.")
    sentence = "robust errors that inflate the residuals of high-leverage rows the most"
    digit, uses_leverage = 4, True


class BellMcCaffrey(HC2):
    """HC2, with t on Bell and McCaffrey's (2002) degrees of freedom, tr(G)² / tr(G²).

    G = M D M, with M = I - QQ' and D = influence² / (1 - h). That matches a chi-square's first two
    moments to HC2's under independent normal errors.
    """

    name, plain_name, rank, look = "HC2-BM", "robust, for few rows", 14, Look(BLUE, "d", "--")
    preference, shares_df = 2, True
    sentence = "HC2, with t on Bell and McCaffrey's degrees of freedom"

    def degrees_of_freedom(self, of: "Coefficients") -> Array:
        return of.from_design((self.name, of.key), lambda: _bell_mccaffrey_df(of))

    def joint_reference(self, of: "Coefficients") -> tuple[Array | float, Array | float]:
        return CR2(groups=np.arange(of.n)).joint_reference(of)


@np.errstate(divide="ignore", invalid="ignore")
def _bell_mccaffrey_df(of: "Coefficients") -> Array:
    leverage, squares = of.leverage[:, None], of.influences**2
    d = squares / (1 - leverage)
    trace, own = squares.sum(-1), (d * d * (1 - 2 * leverage)).sum(-1)
    if of.n * of.loadings.shape[-1] ** 2 < _COSTLY:
        return cast(Array, trace**2 / (own + of.hat_norms(d)))
    # That norm lies between these bounds. On many rows they nearly meet, and cost far less.
    norms, most = np.vecdot(d, leverage) ** 2 / leverage.sum(-1), np.vecdot(d * d, leverage)
    loose = most - norms > _NEGLIGIBLE * trace**2
    if (terms := loose.any(axis=0)).any():
        norms[:, terms] = np.where(loose[:, terms], of.hat_norms(d[:, terms]), norms[:, terms])
    return cast(Array, trace**2 / (own + norms))
