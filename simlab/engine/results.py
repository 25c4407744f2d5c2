"""What a simulation found."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypedDict, TypeVar

from numpy.typing import NDArray

from simlab.checks import SimlabError
from simlab.engine.outputs import Bins, Key

T = TypeVar("T")


class Row(TypedDict):
    """One number. `None` stands for undefined or, under `theory`, unknown."""

    condition: dict[str, Any]
    method: str
    measure: str
    value: float | None
    mcse: float | None
    theory: float | None
    reps: int


@dataclass(frozen=True)
class Results:
    """The rows of a simulation, with its histograms and kept samples.

    The look-ups take as many of a condition's values, by keyword, as single it out.
    """

    rows: list[Row]
    seed: int
    reps: int
    pictures: list[tuple[dict[str, Any], Key, Any]] = field(default_factory=list, repr=False)

    def __add__(self, other: "Results") -> "Results":
        """Join two simulations that share a seed."""
        if self.seed != other.seed:
            raise SimlabError(
                "Results record one seed, and these have two. Run both with the same."
            )
        reps = max(self.reps, other.reps)
        return Results(self.rows + other.rows, self.seed, reps, self.pictures + other.pictures)

    def select(
        self, method: str | None = None, measure: str | None = None, /, **condition: Any
    ) -> list[Row]:
        """Return the rows that match. `None` matches any method or measure."""
        return [
            row
            for row in self.rows
            if method in (None, row["method"])
            and measure in (None, row["measure"])
            and _matches(row["condition"], condition)
        ]

    def row(self, method: str, measure: str, /, **condition: Any) -> Row:
        return _only(self.select(method, measure, **condition), (method, measure), condition)

    def value(self, method: str, measure: str, /, **condition: Any) -> float:
        """Return one simulated value, or NaN if it is undefined."""
        value = self.row(method, measure, **condition)["value"]
        return math.nan if value is None else value

    def theory(self, method: str, measure: str, /, **condition: Any) -> float:
        """Return one exact value, or NaN if it is unknown."""
        value = self.row(method, measure, **condition)["theory"]
        return math.nan if value is None else value

    def best(self, method: str, measure: str, /, **condition: Any) -> float:
        """Return the simulated value or, where too few replications leave none, the exact one."""
        value = self.value(method, measure, **condition)
        return self.theory(method, measure, **condition) if math.isnan(value) else value

    def histogram(self, key: Key, /, **condition: Any) -> Bins:
        """Return the totals of a `Histogram` that the trial returned."""
        bins: Bins = self._picture(key, condition)
        return bins

    def kept(self, key: Key, /, **condition: Any) -> NDArray[Any]:
        """Return the replications of a `Keep` that the trial returned."""
        values: NDArray[Any] = self._picture(key, condition)
        return values

    def _picture(self, key: Key, condition: Mapping[str, Any]) -> Any:
        found = [
            it for where, name, it in self.pictures if name == key and _matches(where, condition)
        ]
        return _only(found, key, condition)


def _matches(condition: Mapping[str, Any], wanted: Mapping[str, Any]) -> bool:
    return all(name in condition and condition[name] == value for name, value in wanted.items())


def _only(found: list[T], key: Key, condition: Mapping[str, Any]) -> T:
    if len(found) != 1:
        remedy = "Name more of the condition" if found else "Check the names against the trial's"
        raise SimlabError(f"{len(found)} results match {key!r} at {dict(condition)}. {remedy}.")
    return found[0]
