"""What `fit`, `stress` and `retest` return. The fields are the keys of their JSON."""

from dataclasses import dataclass
from typing import Any

from simlab.engine.results import Row
from simlab.report import Report


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class FitReport(Report):
    """What `fit` returns. A number is None where it is undefined, and `notes` says why."""

    kind: str = "fit"
    formula: str
    n: int
    dropped: int
    r: float
    r2: float
    centred: bool
    adjusted_r2: float | None
    sigma: float | None
    df: int
    f: float | None
    f_p: float | None
    anova: list[dict[str, Any]]
    se: str
    variant: str
    level: float
    coefficients: list[dict[str, Any]]
    correlations: dict[str, Any]
    checks: list[dict[str, Any]]
    notes: list[str]
    forms: list[dict[str, Any]] | None = None
    predictions: list[dict[str, Any]] | None = None


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class StressReport(Report):
    """What `stress` returns: each method's coverage in `results`, and the `verdict` on them."""

    kind: str = "stress"
    seed: int
    reps: int
    n: int
    dropped: int
    params: dict[str, Any]
    scenarios: dict[str, str]
    intervals: dict[str, dict[str, Any]]
    verdict: dict[str, Any]
    notes: list[str]
    results: list[Row]


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class RetestReport(Report):
    """What `retest` returns: how the extreme `groups` moved, and `forecasts` for each row."""

    kind: str = "retest"
    n: int
    dropped: int
    correlation: float
    reliability: float | None
    slope: float
    mean_first: float
    mean_second: float
    sd_first: float
    sd_second: float
    groups: dict[str, dict[str, Any]]
    notes: list[str]
    forecasts: list[dict[str, Any]]
