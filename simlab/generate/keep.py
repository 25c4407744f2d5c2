"""The output by which a trial or a design keeps its first replications."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from simlab.checks import whole
from simlab.regression.estimate import Estimate


@dataclass(frozen=True)
class Keep:
    """Keep the `first` replications of `values`, of shape (batch, ...), for `Results.kept`.

    An estimate is kept as rows of (low, value, high).

    Example:
        >>> results = simulate(lambda rng: {"x": Keep(rng.normal(5), first=3)}, reps=10)
        >>> results.kept("x").shape
        (3, 5)
    """

    values: NDArray[Any] | Estimate
    first: int = 100

    def __post_init__(self) -> None:
        whole("first", self.first, 1, 10**8)
