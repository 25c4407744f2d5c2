"""`simlab fit`, `simlab stress` and `simlab retest`."""

from typing import Annotated, Any

import typer
from typer.core import TyperCommand

import simlab
from simlab.cli.options import Output, Reps, Seed, Threads, counts, switch


def _text(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help)


File = Annotated[
    str,
    typer.Argument(
        metavar="FILE",
        help="CSV, Excel, Stata or SPSS; - for stdin; or a built-in table: "
        "test-scores, galton, batters or anscombe.",
    ),
]
Formula = Annotated[
    str,
    typer.Argument(
        metavar="FORMULA", help="As in R: 'y ~ x + log(z)'. Use single quotes round backticks."
    ),
]
Weights = Annotated[str | None, _text("COL", "Inverse variances.")]
Cluster = Annotated[str | None, _text("COL", "Groups whose errors may be correlated.")]
Lags = Annotated[int | None, _text("N", "Lags for NW.  [default: 4 (n/100)^(2/9)]")]
Level = Annotated[float, _text("SHARE", "Confidence level.")]
Sheet = Annotated[
    str | None, _text("NAME", "A workbook's sheet.  [default: the first with the columns]")
]
Decimal = Annotated[str | None, _text(".|,", "The decimal mark, if the file leaves it in doubt.")]
Na = Annotated[
    list[str] | None,
    _text("CODES|none", "Codes for missing, such as -999,-99. With none, NA is a label."),
]
Encoding = Annotated[str | None, _text("NAME", "Such as cp1250 or gbk.  [default: detected]")]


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
    se: Annotated[str | None, _text("METHOD", "The standard error: one of those below.")] = None,
    lags: Lags = None,
    cluster: Cluster = None,
    time: Annotated[str | None, _text("COL", "The rows' times, for lag(), diff() and NW.")] = None,
    level: Level = 0.95,
    predict: Annotated[
        str | None, _text("FILE|ROWS", "New rows: a file, or 'a=1,b=2;a=3,b=4'.")
    ] = None,
    forms: Annotated[
        bool, typer.Option("--forms", help="Compare six curves through one predictor.")
    ] = False,
    lineup: Annotated[
        bool, switch("--lineup", "Hide the residual plot among 19 simulated ones.")
    ] = False,
    sheet: Sheet = None,
    decimal: Decimal = None,
    na: Na = None,
    encoding: Encoding = None,
    *,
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
            predict=predict,
            forms=forms,
            lineup=lineup,
            sheet=sheet,
            decimal=decimal,
            na=na,
            encoding=encoding,
        )
    )


def stress(
    file: File,
    formula: Formula,
    coef: Annotated[
        str | None, _text("NAME", "The coefficient.  [default: the first slope]")
    ] = None,
    weights: Weights = None,
    time: Annotated[str | None, _text("COL", "The rows' times; adds serial correlation.")] = None,
    cluster: Cluster = None,
    independent: Annotated[
        bool,
        typer.Option(
            "--independent", help="Declare the rows or clusters independent, whatever they show."
        ),
    ] = False,
    lags: Lags = None,
    wild: Annotated[
        bool, typer.Option("--wild", help="Also try the wild bootstrap, which is slower.")
    ] = False,
    level: Level = 0.95,
    reps: Reps = None,
    seed: Seed = None,
    threads: Threads = None,
    sheet: Sheet = None,
    decimal: Decimal = None,
    na: Na = None,
    encoding: Encoding = None,
    *,
    output: Output,
) -> None:
    """Find out by simulation which interval to trust on your data."""
    given = counts(reps, seed, threads)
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
            sheet=sheet,
            decimal=decimal,
            na=na,
            encoding=encoding,
            **given,
        )
    )


def retest(
    file: File,
    first: Annotated[
        str, typer.Argument(metavar="FIRST", help="The column of the first measurement.")
    ],
    second: Annotated[str, typer.Argument(metavar="SECOND", help="The column of the second.")],
    top: Annotated[float, _text("SHARE", "The share of rows in each extreme group.")] = 0.25,
    reliability: Annotated[
        float | None, _text("R", "The two columns' correlation with no treatment.")
    ] = None,
    label: Annotated[str | None, _text("COL", "The column that names the rows.")] = None,
    sheet: Sheet = None,
    decimal: Decimal = None,
    na: Na = None,
    encoding: Encoding = None,
    *,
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
            sheet=sheet,
            decimal=decimal,
            na=na,
            encoding=encoding,
        )
    )
