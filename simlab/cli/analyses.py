"""`simlab fit`, `simlab stress` and `simlab retest`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import simlab
from simlab.cli.options import (
    FIGURES,
    Format,
    Html,
    Json,
    NoFigure,
    Out,
    Reps,
    Seed,
    Threads,
    counts,
)


def _text(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help)


File = Annotated[
    str,
    typer.Argument(
        metavar="FILE", help="CSV, Excel, Stata or SPSS; - for stdin; or the example, test-scores."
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


def fit(
    file: File,
    formula: Formula,
    weights: Weights = None,
    se: Annotated[
        str | None, _text("METHOD", "classical, HC0 to HC4, HC2-BM, NW, EWC or cluster.")
    ] = None,
    lags: Lags = None,
    cluster: Cluster = None,
    level: Level = 0.95,
    predict: Annotated[
        str | None, _text("FILE|ROWS", "New rows: a file, or 'a=1,b=2;a=3,b=4'.")
    ] = None,
    forms: Annotated[
        bool, typer.Option("--forms", help="Compare six curves through one predictor.")
    ] = False,
    sheet: Sheet = None,
    decimal: Decimal = None,
    na: Na = None,
    encoding: Encoding = None,
    out: Out = FIGURES,
    format: Format = "png",
    no_figure: NoFigure = False,
    html: Html = False,
    as_json: Json = False,
) -> None:
    """Fit a regression to your data, and check its assumptions."""
    _deliver(
        lambda: simlab.fit(
            file,
            formula,
            weights=weights,
            se=se,
            lags=lags,
            cluster=cluster,
            level=level,
            predict=predict,
            forms=forms,
            sheet=sheet,
            decimal=decimal,
            na=na,
            encoding=encoding,
        ),
        file,
        out,
        None if no_figure else format,
        html,
        as_json,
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
    out: Out = FIGURES,
    format: Format = "png",
    no_figure: NoFigure = False,
    html: Html = False,
    as_json: Json = False,
) -> None:
    """Find out by simulation which interval to trust on your data."""
    given = counts(reps, seed, threads)
    _deliver(
        lambda: simlab.stress(
            file,
            formula,
            coef=coef,
            weights=weights,
            time=time,
            cluster=cluster,
            lags=lags,
            wild=wild,
            level=level,
            sheet=sheet,
            decimal=decimal,
            na=na,
            encoding=encoding,
            **given,
        ),
        file,
        out,
        None if no_figure else format,
        html,
        as_json,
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
    sheet: Sheet = None,
    decimal: Decimal = None,
    na: Na = None,
    encoding: Encoding = None,
    out: Out = FIGURES,
    format: Format = "png",
    no_figure: NoFigure = False,
    html: Html = False,
    as_json: Json = False,
) -> None:
    """See how much of a change is regression to the mean."""
    _deliver(
        lambda: simlab.retest(
            file,
            first,
            second,
            top=top,
            reliability=reliability,
            sheet=sheet,
            decimal=decimal,
            na=na,
            encoding=encoding,
        ),
        file,
        out,
        None if no_figure else format,
        html,
        as_json,
    )


def _deliver(
    analyse: Any, file: str, out: Path, figure_format: str | None, html: bool, as_json: bool
) -> None:
    from simlab.output import files

    files.prepare(out)
    report, source = analyse(), "stdin" if file == "-" else Path(file).stem
    announce(report, files.save_report(report, source, out, figure_format, html), as_json)


def announce(report: Any, saved: list[Path], as_json: bool) -> None:
    """Print a report, and say where it was saved."""
    from simlab.output import documents, terminal

    if as_json:
        print(documents.as_json(report.facts | {"files": [*map(str, saved)]}), end="")
    else:
        terminal.show_report(report)
    print(f"Saved {', '.join(map(str, saved))}", file=sys.stderr)
