"""`simlab slides` and `simlab report`."""

import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, TypeVar

import typer

from simlab.checks import SimlabError
from simlab.cli.lessons import lectures, running
from simlab.cli.options import FIGURES, Counts, Out, argument, switch

if TYPE_CHECKING:
    from simlab.lesson.lecture import Lecture
    from simlab.lesson.running import LessonReport

T = TypeVar("T")


def slides(
    ctx: typer.Context,
    names: Annotated[list[str], argument("NAME|FILE.py...|all", "The lessons, in order.")],
    format: Annotated[
        Literal["pdf", "pptx", "png", "svg", "gif"],
        typer.Option(
            case_sensitive=False,
            help="One deck; a picture of each step; or a film of each step that moves.",
        ),
    ] = "pdf",
    *,
    counts: Counts,
    out: Out = FIGURES,
) -> None:
    """Write lessons as a deck of slides, or as a picture for each step.

    A lesson's own options, as in `simlab run`, apply to each lesson that has them.
    """
    chosen = lectures(ctx, names, counts.given())
    from simlab.lesson import deck

    if format in ("pdf", "pptx"):
        from simlab.report.deck import pdf, powerpoint

        made = _each(chosen, out, lambda run: deck.slides(run.lecture, films=format == "pptx"))
        title = chosen[0].experiment.question if len(chosen) == 1 else deck.COURSE
        write = pdf.as_pdf if format == "pdf" else powerpoint.as_pptx
        file = write(title, [page for _, pages in made for page in pages])
        runs = [run for run, _ in made]
        job = "\n".join(run.command for run in runs)
        _save(out, job, _stem("slides", names, runs), {f".{format}": file})
        return
    drawn = _each(chosen, out, lambda run: deck.step_pictures(run.lecture, format))
    if not any(files for _, files in drawn):
        raise SimlabError("No step has a control, so none moves. Use --format png.")
    for run, files in drawn:
        _save(out, run.command, run.stem, files)


def report(
    ctx: typer.Context,
    names: Annotated[
        list[str] | None, argument("[NAME|FILE.py]...", "What to include.  [default: all]")
    ] = None,
    student: Annotated[
        bool,
        switch("--student/--teacher", "A worksheet without answers, or everything with notes."),
    ] = False,
    *,
    counts: Counts,
    out: Out = FIGURES,
) -> None:
    """Write a handout of lessons, as one HTML file.

    A lesson's own options, as in `simlab run`, apply to each lesson that has them.
    """
    names = names or ["all"]
    chosen = lectures(ctx, names, counts.given())
    from simlab.lesson import handout

    made = _each(chosen, out, handout.students_part if student else handout.teachers_part)
    page = handout.handout([(run.experiment, part) for run, part in made])
    stem = _stem("worksheet" if student else "report", names, [run for run, _ in made])
    _save(out, page, stem, {".html": page.encode()})  # so that a different handout is kept


def _each(
    chosen: list["Lecture"], out: Path, make: Callable[["LessonReport"], T]
) -> list[tuple["LessonReport", T]]:
    """Check the folder, and then run each lesson and make something of it."""
    from simlab.lesson.running import report_on
    from simlab.report.files import prepare

    prepare(out)
    made = []
    for lecture in chosen:
        print(f"Running {lecture.experiment.name}", file=sys.stderr)
        with running(lecture.experiment.source):
            run = report_on(lecture)
            made.append((run, make(run)))
    return made


def _stem(kind: str, names: list[str], runs: list["LessonReport"]) -> str:
    """Return a file's name: its kind, its lessons, and each setting that is not the default."""
    lessons = [] if names == ["all"] else [Path(name).stem for name in names]
    changes = [part for run in runs for part in run.stem[len(run.experiment.name) :].split("_")]
    return "_".join(filter(None, dict.fromkeys([kind, *lessons, *changes])))


def _save(out: Path, job: str, stem: str, files: Mapping[str, bytes]) -> None:
    from simlab.report.files import Folder

    for path in Folder(out, job).save(stem, files):
        print(path)
