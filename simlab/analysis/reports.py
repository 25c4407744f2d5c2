"""What `fit`, `stress` and `retest` return. The fields are the keys of their JSON."""

from dataclasses import dataclass
from typing import Any

from simlab.analysis.lineup import Lineup
from simlab.checks import SimlabError
from simlab.engine.results import Row
from simlab.report import Report


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class FitReport(Report):
    """What `fit` returns. A number is None where it is undefined, and `notes` says why.

    Attributes:
        formula: The model, as it was given.
        n: The number of rows used.
        dropped: The numbers of the other rows, counting from 1.
        r, r2, adjusted_r2: The multiple correlation, its square, and that adjusted for the terms.
        centred: False without an intercept, when sums of squares are taken about zero.
        sigma, df: The residuals' SD and degrees of freedom.
        f, f_df, f_p: The test that every slope is zero, under `se`.
        anova: The sums of squares.
        se, variant: The standard error's name, and a sentence on exactly what it computes.
        level: The confidence level.
        coefficients: For each `term`, intercept first: `estimate`, `se`, `df`, `t`, `p`, `low`,
            `high`, `se_hc3`, `beta` and `vif`.
        correlations: The `names` of the response and predictors, and their `matrix`.
        checks: For each `check`: `variant`, `statistic`, `p`, `flagged`, `finding` and `remedy`.
        notes: How the data were read, and why anything is undefined.
        absorbed, within_r2: Each absorbed factor's number of levels, and the R² of what they leave.
        test: Any joint test's `f`, `df` (two numbers) and `p`, and its `restrictions` one by one.
        forms, predictions: The curves compared and the new rows, if they were asked for.
    """

    kind: str = "fit"
    for_papers: bool = True
    formula: str
    n: int
    dropped: list[int]
    r: float
    r2: float
    centred: bool
    adjusted_r2: float | None
    sigma: float | None
    df: int
    f: float | None
    f_df: list[float] | None
    f_p: float | None
    anova: list[dict[str, Any]]
    se: str
    variant: str
    level: float
    coefficients: list[dict[str, Any]]
    correlations: dict[str, Any]
    checks: list[dict[str, Any]]
    notes: list[str]
    absorbed: dict[str, int] | None = None
    within_r2: float | None = None
    test: dict[str, Any] | None = None
    forms: list[dict[str, Any]] | None = None
    predictions: list[dict[str, Any]] | None = None

    def reveal(self) -> str:
        """Return the words that say which plot of the lineup is the real one."""
        if Lineup.ANSWER_FILE not in self.attachments:
            raise SimlabError("This report has no lineup. Give fit lineup=True.")
        return b"".join(self.attachments[Lineup.ANSWER_FILE]()).decode()


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class StressReport(Report):
    """What `stress` returns.

    Attributes:
        seed, reps: Of the simulation. A scenario on which the verdict hung may have had more.
        n: The number of rows used.
        dropped: The numbers of the other rows, counting from 1.
        params: The formula, the coefficient and the options.
        scenarios: What each one means on these data.
        intervals: Your `estimate`, `low` and `high` under each method.
        candidates: The methods that qualify, in order of preference.
        verdict: `method`, `low` and `high`, which are None if nothing is recommended;
            `worst_coverage`; and `headline` and `text`, which say why.
        notes: How the data were read, what the methods compute, and why any is left out.
        results: Each method's "coverage" and "width" in each scenario.
    """

    kind: str = "stress"
    for_papers: bool = True
    seed: int
    reps: int
    n: int
    dropped: list[int]
    params: dict[str, Any]
    scenarios: dict[str, str]
    intervals: dict[str, dict[str, Any]]
    candidates: list[str]
    verdict: dict[str, Any]
    notes: list[str]
    results: list[Row]


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class RetestReport(Report):
    """What `retest` returns.

    Attributes:
        n: The number of rows used.
        dropped: The numbers of the other rows, counting from 1.
        correlation: That of the two measurements.
        reliability: As it was given.
        slope: The share of its distance from the mean that a row is forecast to keep.
        mean_first, mean_second, sd_first, sd_second: Of everyone.
        groups: For "top" and "bottom", their `change` and its four parts.
        notes: How the data were read, and what the result rests on.
        forecasts: For each `row`: any `label`, `first`, `second` and `forecast`.
        arms: With `group`, each arm's `means`, and its `differences` from the `baseline` arm.
    """

    kind: str = "retest"
    n: int
    dropped: list[int]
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
    arms: dict[str, Any] | None = None
