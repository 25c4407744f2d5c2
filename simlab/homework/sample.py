"""One student's data, and the regressions that can be run on them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from simlab.diagnostics import Diagnosis
from simlab.homework.settings import Setting
from simlab.kernels.jit import Array
from simlab.regression.estimate import Estimate
from simlab.regression.fit import Fit, ols


@dataclass(frozen=True)
class Sample:
    """The values as they are saved, so that every answer is the file's own."""

    setting: Setting
    dose: Array
    other: Array
    before: Array
    after: Array

    @cached_property
    def change(self) -> Array:
        return np.round(self.after - self.before, self.setting.measure.decimals)

    @cached_property
    def fit(self) -> Fit:
        """The straight line that the student is asked for."""
        return ols(self.change, self.dose)

    @cached_property
    def slope(self) -> Estimate:
        return self.fit.estimate(1)

    @cached_property
    def diagnosis(self) -> Diagnosis:
        """What `simlab fit` says of the line. Its p-values are kept far from any threshold."""
        return Diagnosis(self.fit, self.change, self.dose[:, None], exact_rows=0)

    @cached_property
    def wildest(self) -> int:
        """The index of the row with the largest Cook's distance."""
        return int(self.diagnosis.cooks_distance.argmax())

    @cached_property
    def trimmed(self) -> "Sample":
        """The sample without that row."""
        columns = self.dose, self.other, self.before, self.after
        return Sample(self.setting, *(np.delete(column, self.wildest) for column in columns))

    @cached_property
    def with_square(self) -> Fit:
        return ols(self.change, [self.dose, self.dose**2])

    @cached_property
    def with_other(self) -> Fit:
        return ols(self.change, [self.dose, self.other])

    @cached_property
    def with_before(self) -> Fit:
        return ols(self.change, [self.dose, self.before])

    @cached_property
    def rows(self) -> list[list[str]]:
        """The cells of the file, header first."""
        dose, other, measure = self.setting.dose, self.setting.other, self.setting.measure
        decimals = [0, dose.decimals, other.decimals, *[measure.decimals] * 3]
        order = np.arange(1, len(self.dose) + 1)
        values = np.column_stack(
            [order, self.dose, self.other, self.before, self.after, self.change]
        )
        cells = [[*map("{:z.{}f}".format, row, decimals)] for row in values.tolist()]
        return [[*self.setting.columns], *cells]

    @cached_property
    def csv(self) -> bytes:
        return "".join(",".join(row) + "\r\n" for row in self.rows).encode()
