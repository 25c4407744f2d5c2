"""What every method has."""

import math
from dataclasses import dataclass
from enum import Enum
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from simlab.checks import SimlabError, listed
from simlab.methods.looks import Look

if TYPE_CHECKING:
    from simlab.regression.coefficients import Coefficients
    from simlab.regression.fit import Fit
    from simlab.regression.refitting import Regression

Array = NDArray[np.float64]


class Dependence(Enum):
    """Which errors may be correlated: none, those near in time, or those in one cluster.

    Example:
        >>> find("NW").allows is Dependence.SERIAL
        True
    """

    NONE, SERIAL, CLUSTER = "none", "serial", "cluster"


@dataclass(frozen=True, kw_only=True)
class Method:
    """A way to put an interval on a coefficient. Its fields are its options.

    `df` replaces the method's own degrees of freedom; `inf` gives normal critical values.

    Example:
        >>> find("NW").using(lags=2).settings(100)
        {'lags': 2}
    """

    name: ClassVar[str]
    plain_name: ClassVar[str]  # for students
    sentence: ClassVar[str]  # with its `settings` in braces
    look: ClassVar[Look]
    rank: ClassVar[float]  # its place in the table
    preference: ClassVar[float] = math.inf  # `stress` tries the least first, and then goes by rank
    needs: ClassVar[tuple[str, ...]] = ()  # the options that have no default
    recommendable: ClassVar[bool] = True
    uses_leverage: ClassVar[bool] = False  # and so is undefined where a row's leverage is 1
    uses_hat_matrix: ClassVar[bool] = False  # and so needs absorbed effects as columns
    uses_residuals: ClassVar[bool] = True
    shares_df: ClassVar[bool] = False  # finds all terms' far sooner together than one by one
    refits: ClassVar[bool] = False  # has an estimate of its own, from `refit`
    resamples: ClassVar[bool] = False  # has an interval of its own, from `resample`

    df: float | None = None

    def __post_init__(self) -> None:
        if self.df is not None and not self.df > 0:
            raise SimlabError(f"df must be positive, or inf for the normal, not {self.df!r}.")

    @property
    def allows(self) -> Dependence:
        """The dependence among the errors under which the method is still valid."""
        return Dependence.NONE

    @property
    def options(self) -> tuple[str, ...]:
        """The names of its options."""
        return tuple(vars(self))

    def using(self, **options: Any) -> Self:
        """Return the method with these options, as in `nw.using(lags=4)`. None sets nothing."""
        given = {key: value for key, value in options.items() if value is not None}
        if strange := given.keys() - vars(self).keys():
            raise SimlabError(
                f"{self.name} takes no {min(strange)}, only {listed(self.options)}. Leave it out."
            )
        return type(self)(**vars(self) | given) if given else self

    def offered(self, **options: Any) -> Self:
        """Return the method with whichever of these options it takes."""
        return self.using(**{key: options.get(key) for key in self.options})

    def ready(self, n: int) -> Self:
        """Return it ready to compute on `n` rows, or refuse if it lacks an option that it needs."""
        for option in self.needs:
            if getattr(self, option) is None:
                raise SimlabError(f"{self.name} needs {option}, for each row. Give {option}=.")
        return self

    def settings(self, n: int) -> dict[str, int]:
        """Return the numbers that tune it on `n` rows, checked and with defaults filled in."""
        return {}

    def describe(self, n: int) -> str:
        """Say in one sentence exactly what it computes on `n` rows."""
        return f"{self.name}: {self.sentence.format(**self.settings(n))}."

    def contributions(self, of: "Coefficients") -> Array:
        """Return the sums of scores whose squares add up to the variances, (batch, terms, any)."""
        raise NotImplementedError

    def covariance(self, of: "Coefficients") -> Array:
        """Return the estimates' covariance in the scores' units, (batch, terms, terms)."""
        parts = self.contributions(of)
        return parts @ parts.mT

    def standard_errors(self, of: "Coefficients") -> Array:
        """Return the roots of the variances, (batch, terms). A method may know a faster way."""
        parts = self.contributions(of)
        return of.in_units(np.sqrt(np.einsum("btm,btm->bt", parts, parts)))

    def degrees_of_freedom(self, of: "Coefficients") -> Array | float:
        """Return those of its t: a number, or an array (batch or 1, terms or 1)."""
        return of.residual_df

    def joint_reference(self, of: "Coefficients") -> tuple[Array | float, Array | float]:
        """Return what multiplies the F of a joint test, and its denominator's df, (batch, 1)."""
        return 1.0, self.degrees_of_freedom(of)

    def resample_jointly(self, of: "Coefficients", distances: Array) -> Array:
        """Return the p-value of a null that is so far from the estimates, in the scores' units."""
        raise NotImplementedError

    def resample(self, of: "Coefficients", level: float) -> Array:
        """Return the intervals' lower ends, their upper ends and p, (3, batch, terms)."""
        raise NotImplementedError

    def refit(self, regression: "Regression") -> "Fit":
        """Return the fit whose classical interval is this method's."""
        raise NotImplementedError


def hotelling(df: Array | float, count: int) -> tuple[Array | float, Array | float]:
    """Return the `joint_reference` of `count` terms whose covariance is a Wishart on `df`."""
    return (df - count + 1) / df, df - count + 1


@np.errstate(divide="ignore", invalid="ignore")
def wald_statistic(distances: Array, covariance: Array) -> Array:
    """Return d'V⁻¹d, or NaN where V is not positive definite."""
    se = np.sqrt(np.diagonal(covariance, 0, -2, -1))
    correlation = covariance / se[..., None] / se[..., None, :]
    values, vectors = np.linalg.eigh(np.where(np.isfinite(correlation), correlation, 0))
    along = ((distances / se)[..., None, :] @ vectors)[..., 0, :]
    return np.where(values[..., 0] > 1e-13, (along**2 / values).sum(-1), np.nan)
