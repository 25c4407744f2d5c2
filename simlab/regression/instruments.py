"""Two-stage least squares, for one data set or a batch."""

import functools

import numpy as np
from numpy.typing import ArrayLike

from simlab.checks import SimlabError
from simlab.kernels.jit import Array
from simlab.regression.fit import Fit
from simlab.regression.linearised import LinearisedFit
from simlab.regression.problem import Columns, Problem, read_columns, read_problem


def two_stage_least_squares(
    y: ArrayLike,
    x: Columns,
    instruments: Columns,
    controls: Columns = (),
    intercept: bool = True,
    weights: ArrayLike | None = None,
) -> "TwoStageFit":
    """Regress `y` on the part of `x` that the instruments and controls predict.

    The estimate is (X̂'X̂)⁻¹X̂'y, and its standard errors use the residuals y - Xb, with t on n - p
    degrees of freedom (Wooldridge 2010, chapter 5). Columns take any of the forms that `ols` does.

    Args:
        y: The response, (..., n).
        x: The regressors that may be correlated with the errors.
        instruments: At least as many columns, which affect y only through x.
        controls: Regressors that serve as their own instruments.
        intercept: Whether both stages have one.
        weights: Inverse variances.

    Returns:
        The fit, whose terms are the intercept, x and the controls, in that order.

    Example:
        >>> fit = two_stage_least_squares([1, 2, 5, 6], {"dose": [0, 1, 1, 2]}, [0, 0, 1, 1])
        >>> fit.estimate("dose").value.round(2).item()
        4.0
    """
    endogenous, exogenous, excluded = read_columns(y, x=x, w=controls, z=instruments)
    if not 0 < len(endogenous) <= len(excluded):
        raise SimlabError(
            f"x has {len(endogenous)} columns and there are {len(excluded)} instruments. Give x a "
            "column, an instrument for each, and any other regressors as controls."
        )
    problem = read_problem(y, endogenous | exogenous | excluded, intercept, weights)
    return TwoStageFit(problem, len(endogenous), len(exogenous))


class TwoStageFit(LinearisedFit):
    """What `two_stage_least_squares` returns.

    Attributes:
        first_stages: The `Fit` of each column of x, on the controls and then the instruments.
        resid: y - Xb, (..., n).
    """

    def __init__(self, problem: Problem, endogenous: int, controls: int) -> None:
        self._problem, self._endogenous = problem, range(endogenous)
        self._controls = slice(endogenous, endogenous + controls)
        self.first_stages = self._stages(slice(endogenous, None))
        second = _on(problem, slice(self._controls.stop))
        designs = 1 if problem.shared else len(problem.y)
        x = np.broadcast_to(second.x, (designs, *second.x.shape[1:])).copy("F")
        unexplained = [fit.resid.reshape(problem.y.shape) for fit in self.first_stages]
        for j, part in enumerate(unexplained):
            x[..., j] -= part[:designs]
        second = second._replace(x=x)
        slopes = Fit(second._replace(residuals=False)).coef.reshape(len(problem.y), -1)
        # Taking (X - X̂)b from y leaves b as it is, and makes the residuals y - Xb.
        y = problem.y.copy("K")
        for j, part in enumerate(unexplained):
            y -= part * slopes[:, problem.intercept + j, None]
        fit = Fit(second._replace(y=y))
        super().__init__(fit, {"rank-deficient first stage": self.first_stages[0].rank_deficient})

    @property
    def resid(self) -> Array:
        return self._fit.resid

    @functools.cached_property
    @np.errstate(divide="ignore", invalid="ignore")
    def first_stage_f(self) -> Array:
        """The classical F of the instruments in each first stage, (..., columns of x)."""
        if self._controls.start == self._controls.stop:
            return np.stack([fit.f for fit in self.first_stages], -1)
        count = self._problem.x.shape[2] - self._controls.stop
        pairs = zip(self._stages(self._controls), self.first_stages, strict=True)
        gains = [(less.residual_ss - fit.residual_ss) / fit.sigma**2 for less, fit in pairs]
        return np.stack(gains, -1) / int(count)

    def _stages(self, columns: slice) -> list[Fit]:
        problem = self._problem
        responses = (np.broadcast_to(problem.x[..., j], problem.y.shape) for j in self._endogenous)
        return [Fit(_on(problem, columns)._replace(y=response)) for response in responses]


def _on(problem: Problem, columns: slice) -> Problem:
    """Return the problem with only these regressors."""
    constant, names = problem.names[: problem.intercept], problem.names[problem.intercept :]
    return problem._replace(x=problem.x[..., columns], names=constant + names[columns])
