"""What a simulation found."""

import html
import itertools
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypedDict, TypeVar

import numpy as np
from numpy.typing import NDArray

from simlab.checks import SimlabError
from simlab.engine.outputs import Bins, Key
from simlab.engine.tallies import Tallies

if TYPE_CHECKING:
    import pandas

T = TypeVar("T")

_FAILURES_SHOWN = 10


class Row(TypedDict):
    """One number. `None` stands for undefined or, under `theory`, unknown."""

    condition: dict[str, Any]
    method: str
    measure: str
    value: float | None
    mcse: float | None
    theory: float | None
    reps: int


class Failure(TypedDict):
    """How many of a method's replications in one condition failed for one reason."""

    condition: dict[str, Any]
    method: str
    cause: str
    count: int


@dataclass(repr=False)
class Results:
    """The rows of a simulation, with its histograms and kept samples.

    The look-ups take as many of a condition's values, by keyword, as single it out.

    Attributes:
        rows: A dict for each condition, method and measure, with its `value`, `mcse` and `theory`.
        seed: The one that repeats the run.
        reps: The most replications in any condition.
        pictures: What `histogram` and `kept` look up.
        failures: A dict for each condition, method and `cause` of failure, with its `count`.
        attempts: The replications that were run in each condition.

    Example:
        >>> results = simulate(lambda rng, p: {"heads": rng.bernoulli(p=p)}, {"p": [0, 1]})
        >>> results.value("heads", "mean", p=1)
        1.0
    """

    rows: list[Row]
    seed: int
    reps: int
    pictures: list[tuple[dict[str, Any], Key, Any]] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    attempts: list[int] = field(default_factory=list)

    def __repr__(self) -> str:
        head = f"<Results: {len(self.rows):,} rows, {self.reps:,} replications, seed {self.seed}>"
        return "\n".join([head, *self._failure_lines()])

    def _repr_html_(self) -> str:
        table = self.to_pandas().to_html(
            index=False, na_rep="", max_rows=80, float_format="{:.4g}".format
        )
        lines = [f"{self.reps:,} replications, seed {self.seed}", *self._failure_lines()]
        return table + "".join(f"<p>{html.escape(line)}</p>" for line in lines)

    def _failure_lines(self) -> list[str]:
        counts = Counter[tuple[str, str]]()
        for failure in self.failures:
            counts[failure["method"], failure["cause"]] += failure["count"]
        lines = [
            f"{method} failed in {count:,} of {sum(self.attempts):,} replications: {cause}"
            for (method, cause), count in counts.most_common(_FAILURES_SHOWN)
        ]
        return lines + ["Further failures are in .failures"] * (len(counts) > len(lines))

    def to_pandas(self) -> "pandas.DataFrame":
        """Return the rows as a data frame, with a column for each name in the conditions."""
        import pandas

        header, lines = flatten(self.rows)
        return pandas.DataFrame(lines, columns=header).astype(
            dict.fromkeys(["value", "mcse", "theory"], float)
        )

    def add_condition(
        self,
        condition: dict[str, Any],
        reps: int,
        tallies: Tallies,
        exact: Mapping[tuple[str, str], float | None],
    ) -> None:
        """Add the rows, pictures and failures of a condition's first `reps` replications."""
        self.attempts.append(reps)
        for key, tally in tallies.items():
            if (picture := tally.picture()) is not None:
                self.pictures.append((condition, key, picture))
            self.rows += (
                Row(
                    condition=dict(condition),
                    method=method,
                    measure=measure,
                    value=_finite(value),
                    mcse=_finite(mcse),
                    theory=_finite(exact.get((method, measure))),
                    reps=used,
                )
                for method, measure, (value, mcse, used) in tally.measures()
            )
            name = key if isinstance(key, str) else " ".join(key)
            self.failures += (
                Failure(condition=dict(condition), method=name, cause=cause, count=count)
                for cause, count in tally.failures(reps).items()
            )

    def __add__(self, other: "Results") -> "Results":
        """Join two simulations that share a seed."""
        if self.seed != other.seed:
            raise SimlabError(
                "Results record one seed, and these have two. Run both with the same."
            )
        return Results(
            self.rows + other.rows,
            self.seed,
            max(self.reps, other.reps),
            self.pictures + other.pictures,
            self.failures + other.failures,
            self.attempts + other.attempts,
        )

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
        """Return the one row that matches."""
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
            picture
            for where, name, picture in self.pictures
            if name == key and _matches(where, condition)
        ]
        return _only(found, key, condition)


def flatten(
    rows: Sequence[Mapping[str, Any]], factors: Iterable[str] = ()
) -> tuple[list[str], list[list[Any]]]:
    """Return a header and lines, in which each name in the conditions has a column of its own."""
    names = list(
        dict.fromkeys(itertools.chain(factors, *(row.get("condition", ()) for row in rows)))
    )
    fields = [name for name in dict.fromkeys(itertools.chain(*rows)) if name != "condition"]
    header = [f"condition_{name}" if name in fields else name for name in names] + fields
    return header, [
        [*map(row.get("condition", {}).get, names), *map(row.get, fields)] for row in rows
    ]


def _finite(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None


def _matches(condition: Mapping[str, Any], wanted: Mapping[str, Any]) -> bool:
    return all(
        name in condition and _same(condition[name], value) for name, value in wanted.items()
    )


def _same(a: Any, b: Any) -> bool:
    if isinstance(a, np.ndarray) or isinstance(b, np.ndarray):
        return np.array_equal(a, b)
    return bool(a is b or a == b)


def _only(found: list[T], key: Key, condition: Mapping[str, Any]) -> T:
    if len(found) != 1:
        remedy = "Name more of the condition" if found else "Check the names against the trial's"
        raise SimlabError(f"{len(found)} results match {key!r} at {dict(condition)}. {remedy}.")
    return found[0]
