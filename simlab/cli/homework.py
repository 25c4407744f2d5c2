"""`simlab homework` and `simlab mark`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from simlab.cli.analyses import Encoding, Sheet
from simlab.cli.options import Out, counts, switch

if TYPE_CHECKING:
    from simlab.report import Report

Json = Annotated[bool, switch("--json", "Print JSON instead of tables.")]


def homework(
    roster: Annotated[
        str, typer.Argument(metavar="ROSTER", help="A table with a row for each student.")
    ],
    out: Out = Path("homework"),
    id: Annotated[
        str | None,
        typer.Option(
            "--id", metavar="COL", help="What identifies a student.  [default: the first column]"
        ),
    ] = None,
    flaws: Annotated[
        str | None,
        typer.Option(
            metavar="LIST",
            help="To draw from: none, curve, fan, serial, influential, omitted, and regression "
            "(to the mean).  [default: all]",
        ),
    ] = None,
    n: Annotated[
        int | None,
        typer.Option("--n", metavar="N", help="Rows in each data set, 30 to 1000.  [default: 60]"),
    ] = None,
    title: Annotated[str | None, typer.Option(metavar="TEXT", help="The homework's name.")] = None,
    seed: Annotated[
        str | None,
        typer.Option(metavar="N", help="Whoever knows it can redraw the key.  [default: random]"),
    ] = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Give each student their own data, with one hidden flaw or none.

    Repeat it in the same folder to add students; nobody else's data change.
    """
    given = counts(None, seed, None)
    from simlab.homework import assign

    report = assign(
        roster, out, id=id, flaws=flaws, n=n, title=title, sheet=sheet, encoding=encoding, **given
    )
    _show(report, as_json)


def mark(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="The folder that simlab homework wrote.")
    ],
    answers: Annotated[
        str,
        typer.Argument(
            metavar="ANSWERS", help="A table with a student column, and one for each question."
        ),
    ],
    id: Annotated[
        str | None,
        typer.Option("--id", metavar="COL", help="What identifies a student.  [default: student]"),
    ] = None,
    questions: Annotated[
        str | None,
        typer.Option(
            metavar="LIST",
            help="To mark: slope, se, r2, prediction, flaw, followup.  [default: all]",
        ),
    ] = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Mark a homework's answers, and save the scores and feedback in DIR/marks.csv."""
    import simlab.homework
    from simlab.report.files import Folder

    report = simlab.homework.mark(
        folder, answers, id=id, questions=questions, sheet=sheet, encoding=encoding
    )
    saving = Folder(folder, job=f"simlab mark {report.source}")
    name = saving.free_stem("marks", [".csv"]) + ".csv"
    print(f"Saved {saving.write(name, [report.to_csv().encode('utf-8-sig')])}", file=sys.stderr)
    _show(report, as_json)


def _show(report: "Report", as_json: bool) -> None:
    if as_json:
        print(report.to_json(), end="")
    else:
        report.show()
