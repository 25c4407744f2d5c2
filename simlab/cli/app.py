"""The `simlab` command."""

import gc
import itertools
import json
import logging
import os
import signal
import sys
from typing import Annotated, Any

import typer

import simlab
from simlab.cli import analyses, classroom, homework, slides
from simlab.cli.errors import plain_errors
from simlab.cli.lessons import LessonCommand
from simlab.cli.options import with_groups
from simlab.cli.run import run
from simlab.cli.study import study

app = typer.Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None)
app.command(cls=LessonCommand, no_args_is_help=True)(with_groups(run))
app.command(cls=analyses.FitCommand, no_args_is_help=True)(with_groups(analyses.fit))
for command in analyses.stress, analyses.retest, study:
    app.command(no_args_is_help=True)(with_groups(command))
app.command()(classroom.lab)
app.command(cls=LessonCommand)(with_groups(classroom.site))
app.command(cls=LessonCommand, no_args_is_help=True)(with_groups(slides.slides))
app.command(cls=LessonCommand)(with_groups(slides.report))
app.command(no_args_is_help=True)(homework.homework)
app.command(no_args_is_help=True)(homework.mark)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"simlab {simlab.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """A Monte Carlo lab for linear regression."""


@app.command("list")
def list_experiments(
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """List the experiments, in teaching order."""
    from simlab.lesson.experiment import catalogue

    experiments = catalogue()
    if as_json:
        entries = [
            {"name": lesson.name, "summary": lesson.question, "topic": lesson.topic}
            for lesson in experiments
        ]
        print(json.dumps(entries, indent=2))
        return
    width = max(len(each.name) for each in experiments)
    for topic, members in itertools.groupby(experiments, lambda each: each.topic):
        typer.secho(topic, bold=True)
        for each in members:
            print(f"  {each.name:{width}}  {each.question}")


def main() -> None:
    gc.set_threshold(10_000)  # by default, collecting takes a sixth of the imports' time
    # By default idle BLAS threads spin for a tenth of a second, on a core that has other work.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    streams: list[Any] = [sys.stdout, sys.stderr]
    for stream in streams:
        stream.reconfigure(encoding="utf-8", errors="replace")
    notices = logging.getLogger("simlab")
    notices.addHandler(logging.StreamHandler())
    notices.setLevel(logging.INFO)
    try:
        with plain_errors():
            app(prog_name="simlab")
    except SystemExit as stop:
        if stop.code == 128 + signal.SIGINT:
            print("Interrupted.", file=sys.stderr, flush=True)
            os._exit(stop.code)  # a normal exit would wait for the workers' current batches
        gc.freeze()  # collecting Numba's and Matplotlib's objects at exit takes a tenth of a second
        raise
