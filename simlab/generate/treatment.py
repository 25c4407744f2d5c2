"""A treatment that goes to an exact number of rows or clusters, at once or in stages."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from simlab.checks import SimlabError, between, choose, whole
from simlab.generate.distributions.base import Clusters, places
from simlab.generate.generator import MAX_VALUES, Generator
from simlab.kernels.jit import Array
from simlab.kernels.response import select


@dataclass(frozen=True)
class Treatment:
    """A 0/1 regressor, allocated at random to exactly so many units.

    Args:
        treated: How many units are treated. Below 1 it is their share, rounded to a whole number.
        by: The units: "row" or "cluster". With `start` they are clusters.
        start: The first and last period in which a cluster's treatment may begin, counted from 1.
            Each cluster draws its own, and then stays treated. Its rows are its periods, in order.

    Example:
        >>> law = LinearModel((0, 1), [Treatment(4, start=(3, 6))])
        >>> design = Design(law, 80, clusters=10, absorb=("cluster", "period"))
    """

    name = "treatment"

    treated: float = 0.5
    _: KW_ONLY
    by: str = "row"
    start: tuple[int, int] | None = None

    def __post_init__(self) -> None:
        if between("treated", self.treated, 0, MAX_VALUES) > 1:
            whole("treated", self.treated, 1, MAX_VALUES)
        vars(self)["by"] = "cluster" if self.start else choose("unit", self.by, ("row", "cluster"))
        if self.start:
            first = whole("The first start", self.start[0], 1, MAX_VALUES)
            whole("The last start", self.start[-1], first, MAX_VALUES)

    def count(self, n: int, clusters: Clusters) -> tuple[int, int]:
        """Return how many units are treated, and how many there are."""
        units = n
        if self.by == "cluster":
            if clusters is None:
                raise SimlabError(
                    "A treatment by cluster needs them. Set clusters to their number."
                )
            units, periods = int(clusters.max()) + 1, int(np.bincount(clusters).max())
            if self.start and self.start[-1] > periods:
                raise SimlabError(
                    f"The treatment may start in period {self.start[-1]}, and a cluster has at "
                    f"most {periods} rows. Start it earlier, or add rows."
                )
        treated = int(self.treated if self.treated >= 1 else self.treated * units + 0.5)
        if not 0 < treated <= (most := units if self.start else units - 1):
            raise SimlabError(
                f"treated is {treated:,} of {units:,} {self.by}s. Make it from 1 to {most:,}."
            )
        return treated, units

    def __call__(self, rng: Generator, n: int, clusters: Clusters = None) -> Array:
        """Draw the column for each replication. `clusters` numbers each row's cluster from 0."""
        treated, units = self.count(n, clusters)
        chosen = rng.uniform(units)
        select(chosen.reshape(-1, units), treated)
        if self.by == "cluster" and clusters is not None:
            chosen = chosen.T[clusters].T  # keeps the replications side by side
            if self.start:
                starts = rng.integers(units, low=self.start[0], high=self.start[-1] + 1)
                chosen *= places(clusters)[1] + 1 >= starts.T[clusters].T
        return chosen

    def describe(self) -> str:
        """Return words such as "a treatment, given at random to exactly 3 rows"."""
        share = f"{100 * self.treated:.3g}% of the"
        amount = f"exactly {self.treated:g}" if self.treated >= 1 else share
        words = f"a 0/1 treatment, given at random to {amount} {self.by}{'s' * (self.treated != 1)}"
        if not self.start:
            return words
        first, last = self.start[0], self.start[-1]
        when = f"a period that each draws from {first} to {last}"
        return f"{words} from {when if first < last else f'period {first}'} onwards"
