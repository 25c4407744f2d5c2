"""`simlab fit`, `simlab stress` and `simlab retest`."""

from typing import Annotated, Any

from typer.core import TyperCommand

import simlab
from simlab.cli.options import Counts, Output, Reading, argument, option, switch

File = Annotated[
    str,
    argument(
        "FILE",
        "CSV, Excel, Stata or SPSS; - for stdin; or a built-in table: "
        "test-scores, galton, batters or anscombe.",
    ),
]
Formula = Annotated[
    str,
    argument(
        "FORMULA",
        "As in R: 'y ~ x + log(z)', or 'y ~ x | firm + year' to absorb effects. "
        "Use single quotes round backticks.",
    ),
]
Weights = Annotated[str | None, option("COL", "Inverse variances.")]
Cluster = Annotated[str | None, option("COL[,COL]", "Groups whose errors may be correlated.")]
Lags = Annotated[int | None, option("N", "Lags for NW.  [default: 4 (n/100)^(2/9)]")]
Level = Annotated[float, option("SHARE", "Confidence level.")]


class FitCommand(TyperCommand):
    """Ends its help with the table of methods, which it loads only then."""

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        from simlab.methods import METHODS

        with formatter.section("Standard errors"):
            rows = [(name, each.plain_name) for name, each in METHODS.items() if not each.refits]
            formatter.write_dl(rows)


def fit(
    file: File,
    formula: Formula,
    weights: Weights = None,
    se: Annotated[str | None, option("METHOD", "The standard error: one of those below.")] = None,
    lags: Lags = None,
    cluster: Cluster = None,
    time: Annotated[str | None, option("COL", "The rows' times, for lag(), diff() and NW.")] = None,
    level: Level = 0.95,
    test: Annotated[
        str | None, option("RESTRICTIONS", "Test these together: 'a = 0, b + c = 1'.")
    ] = None,
    predict: Annotated[
        str | None, option("FILE|ROWS", "New rows: a file, or 'a=1,b=2;a=3,b=4'.")
    ] = None,
    forms: Annotated[bool, switch("--forms", "Compare six curves through one predictor.")] = False,
    lineup: Annotated[
        bool, switch("--lineup", "Hide the residual plot among 19 simulated ones.")
    ] = False,
    *,
    reading: Reading,
    output: Output,
) -> None:
    """Fit a regression to your data, and check its assumptions."""
    output.deliver(
        lambda: simlab.fit(
            file,
            formula,
            weights=weights,
            se=se,
            lags=lags,
            cluster=cluster,
            time=time,
            level=level,
            test=test,
            predict=predict,
            forms=forms,
            lineup=lineup,
            **vars(reading),
        )
    )


def stress(
    file: File,
    formula: Formula,
    coef: Annotated[
        str | None, option("NAME", "The coefficient.  [default: the first slope]")
    ] = None,
    weights: Weights = None,
    time: Annotated[str | None, option("COL", "The rows' times; adds serial correlation.")] = None,
    cluster: Cluster = None,
    independent: Annotated[
        bool,
        switch("--independent", "Declare the rows or clusters independent, whatever they show."),
    ] = False,
    lags: Lags = None,
    wild: Annotated[
        bool, switch("--wild", "Also try the wild bootstrap, which is slower.")
    ] = False,
    level: Level = 0.95,
    *,
    counts: Counts,
    reading: Reading,
    output: Output,
) -> None:
    """Find out by simulation which interval to trust on your data."""
    given = counts.given()
    output.deliver(
        lambda: simlab.stress(
            file,
            formula,
            coef=coef,
            weights=weights,
            time=time,
            cluster=cluster,
            independent=independent,
            lags=lags,
            wild=wild,
            level=level,
            **vars(reading),
            **given,
        )
    )


def retest(
    file: File,
    first: Annotated[str, argument("FIRST", "The column of the first measurement.")],
    second: Annotated[str, argument("SECOND", "The column of the second.")],
    top: Annotated[float, option("SHARE", "The share of rows in each extreme group.")] = 0.25,
    reliability: Annotated[
        float | None, option("R", "The two columns' correlation with no treatment.")
    ] = None,
    label: Annotated[str | None, option("COL", "The column that names the rows.")] = None,
    group: Annotated[str | None, option("COL", "Arms to compare, by change and adjusted.")] = None,
    *,
    reading: Reading,
    output: Output,
) -> None:
    """See how much of a change is regression to the mean."""
    output.deliver(
        lambda: simlab.retest(
            file,
            first,
            second,
            top=top,
            reliability=reliability,
            label=label,
            group=group,
            **vars(reading),
        )
    )
