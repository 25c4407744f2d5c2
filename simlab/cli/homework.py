"""`simlab homework` and `simlab mark`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from simlab.cli.options import Counts, Encoding, Json, Out, Sheet, argument, option

if TYPE_CHECKING:
    from simlab.report import Report


def homework(
    roster: Annotated[str, argument("ROSTER", "A table with a row for each student.")],
    out: Out = Path("homework"),
    id: Annotated[
        str | None, option("COL", "What identifies a student.  [default: the first column]", "--id")
    ] = None,
    flaws: Annotated[
        str | None,
        option(
            "LIST",
            "To draw from: none, curve, fan, serial, influential, omitted, and regression "
            "(to the mean).  [default: all]",
        ),
    ] = None,
    n: Annotated[
        int | None, option("N", "Rows in each data set, 30 to 1000.  [default: 60]", "--n")
    ] = None,
    title: Annotated[str | None, option("TEXT", "The homework's name.")] = None,
    seed: Annotated[
        str | None, option("N", "Whoever knows it can redraw the key.  [default: random]")
    ] = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Give each student their own data, with one hidden flaw or none.

    Repeat it in the same folder to add students; nobody else's data change.
    """
    given = Counts(seed=seed).given()
    from simlab.homework import assign

    report = assign(
        roster, out, id=id, flaws=flaws, n=n, title=title, sheet=sheet, encoding=encoding, **given
    )
    _show(report, as_json)


def mark(
    folder: Annotated[Path, argument("DIR", "The folder that simlab homework wrote.")],
    answers: Annotated[
        str, argument("ANSWERS", "A table with a student column, and one for each question.")
    ],
    id: Annotated[
        str | None, option("COL", "What identifies a student.  [default: student]", "--id")
    ] = None,
    questions: Annotated[
        str | None,
        option("LIST", "To mark: slope, se, r2, prediction, flaw, followup.  [default: all]"),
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
    table = {".csv": report.to_csv().encode("utf-8-sig")}
    (path,) = Folder(folder, job=f"simlab mark {report.source}").save("marks", table)
    print(f"Saved {path}", file=sys.stderr)
    _show(report, as_json)


def _show(report: "Report", as_json: bool) -> None:
    if as_json:
        print(report.to_json(), end="")
    else:
        report.show()
