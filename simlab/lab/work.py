"""Run an experiment for the page, giving up as soon as a newer request makes it pointless."""

import functools
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any

from simlab.checks import SimlabError
from simlab.engine.simulation import simulate
from simlab.lesson.experiment import Experiment
from simlab.lesson.lecture import Lecture
from simlab.lesson.running import LessonReport, report_on
from simlab.report import html

MAX_DRAWS, MAX_SECONDS = 4 * 10**9, 30
_QUICK_SHARE, _QUICK_LEAST, _QUICK_DPI = 50, 200, 80
_drawing = threading.Lock()  # Matplotlib's settings are global


class Stale(BaseException):
    """A newer request has come from the same page. Like a cancellation, it is not a fault."""


def answer(
    experiment: Experiment,
    settings: Mapping[str, str],
    seed: int,
    quick: bool,
    is_stale: Callable[[], bool],
) -> dict[str, Any]:
    deadline = time.monotonic() + MAX_SECONDS
    reps = experiment.reps
    if quick:
        reps = min(reps, max(reps // _QUICK_SHARE, _QUICK_LEAST))

    def check(draws: float = 0) -> None:
        if is_stale():
            raise Stale
        if draws > MAX_DRAWS or time.monotonic() > deadline:
            raise SimlabError(
                "That is more work than the lab takes on. Use smaller settings, or simlab run."
            )

    guarded_simulate = functools.partial(simulate, progress=lambda so_far: check(so_far.draws))
    check()
    report = report_on(
        Lecture(experiment, settings, reps=reps, seed=seed, simulate=guarded_simulate)
    )
    with _drawing:
        check()
        figure = report.figure()
        if quick:
            figure.set_dpi(_QUICK_DPI)
        check()
        image = html.data_url(figure)
    return _present(report) | {"image": image, "quick": quick}


def _present(report: LessonReport) -> dict[str, Any]:
    return {
        "title": report.message.title,
        "takeaway": report.message.takeaway,
        "table": html.section(report.table),
        "csv": report.to_csv(),
        "command": report.command,
        "reps": report.results.reps,
    }
