"""Answer the page's requests about a lesson, giving up on any that has become pointless."""

import base64
import functools
from collections.abc import Callable
from contextvars import ContextVar
from typing import TYPE_CHECKING, Annotated, Any, Literal

import pydantic

from simlab.checks import DEFAULT_SEED, MAX_SEED, SimlabError, whole
from simlab.engine.simulation import simulate
from simlab.kernels.jit import clock
from simlab.lab import controls, course, pictures
from simlab.lab.course import Document
from simlab.lesson.experiment import Experiment, load
from simlab.lesson.lecture import Lecture
from simlab.report import html
from simlab.user_files import locating_faults

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_SECONDS = 30  # not counting the compiling of kernels, which only a first run does
_QUICK_SHARE, _QUICK_LEAST = 50, 200
_FULL_SECONDS = 10  # that the full pass is sized to take, at most

Short = Annotated[str, pydantic.Field(max_length=1000)]


class Wanted(pydantic.BaseModel):
    """A request. It can name only a listed lesson, and give only that lesson's settings."""

    name: Short
    part: Literal["outline", "cover", "frame", "answers", "explore"] = "explore"
    step: int = 0
    stop: int = 0
    seed: Short = str(DEFAULT_SEED)
    settings: dict[Short, Short] = {}
    moved: Short = ""  # the setting that was last changed
    quick: bool = False
    most: pydantic.PositiveInt | None = None  # replications, as the quick pass advised
    page: Short = ""  # one page's requests to explore replace each other


class Stale(BaseException):
    """A newer request has come from the same page. Like a cancellation, it is not a fault."""


_check: ContextVar[Callable[[], None]] = ContextVar("check")


def answer(source: str, wanted: Wanted, is_stale: Callable[[], bool] = bool) -> Any:
    """Return the document that a request asks for, of the lesson that `source` names."""
    deadline = clock() + MAX_SECONDS

    def check() -> None:
        if is_stale():
            raise Stale
        if clock() > deadline:
            raise SimlabError(f"That takes over {MAX_SECONDS} seconds. Leave it to simlab run.")

    check()
    _check.set(check)
    seed = whole(
        "--seed", int(wanted.seed) if wanted.seed.isdecimal() else wanted.seed, 0, MAX_SEED
    )
    with locating_faults(source):
        if wanted.part == "explore":
            return _explore(_load(source), wanted, seed)
        return _stored(source, seed, wanted.part, wanted.step, wanted.stop)


_load = functools.cache(load)


def _simulate(*args: Any, **options: Any) -> Any:
    check = _check.get()
    options["progress"] = lambda _: check()
    return simulate(*args, **options)


@functools.lru_cache(maxsize=8)
def _lecture(source: str, seed: int) -> Lecture:
    return Lecture(_load(source), seed=seed, simulate=_simulate)


@functools.lru_cache(maxsize=1000)
def _stored(source: str, seed: int, part: str, step: int, stop: int) -> Any:
    lecture = _lecture(source, seed)
    experiment = lecture.experiment
    if part == "cover":
        return course.cover(lecture, _inline)
    if part == "answers":
        return course.answers(lecture)
    if part == "outline":
        note = experiment.note and experiment.note._asdict()
        settings = controls.describe(experiment.parameters)
        return course.outline(lecture) | {"note": note, "controls": settings}
    step = whole("The step", step, 0, len(experiment.steps) - 1)
    return course.frame(lecture, experiment.steps[step], stop, _inline)


def _explore(experiment: Experiment, wanted: Wanted, seed: int) -> Document:
    """Run a lesson at any settings. The quick pass tells how long the full one can afford to be."""
    reps = min(experiment.reps, wanted.most or experiment.reps)
    if wanted.quick:
        reps = min(reps, max(reps // _QUICK_SHARE, _QUICK_LEAST))
    try:
        lecture = Lecture(experiment, wanted.settings, reps=reps, seed=seed, simulate=_simulate)
    except SimlabError as error:
        raise SimlabError(f"{error}{_way_out(experiment, wanted)}") from None
    start = clock()
    lecture.results  # noqa: B018 (simulate now, while others may draw)
    affordable = reps * _FULL_SECONDS / (clock() - start)
    _check.get()()
    summary = course.summary(lecture, _sketch if wanted.quick else html.data_url)
    return summary | {"most": max(reps, int(float(f"{affordable:.0e}")))}


def _way_out(experiment: Experiment, wanted: Wanted) -> str:
    """Name the working value of the setting just moved that is nearest to the one refused."""
    if wanted.moved not in experiment.parameters.model_fields:
        return ""
    stops = controls.working_stops(experiment.parameters, wanted.moved, wanted.settings)
    try:
        refused = _size(wanted.settings[wanted.moved])
    except (KeyError, ValueError):
        refused = 0
    nearest = min(stops, key=lambda stop: abs(_size(stop) - refused), default=None)
    return f" {nearest} would work." if nearest else ""


def _size(text: str) -> float:
    return max(map(float, text.split(",")), key=abs)


def _inline(figure: "Figure") -> str:
    return "data:image/png;base64," + base64.b64encode(pictures.encode(figure, "png")).decode()


def _sketch(figure: "Figure") -> str:
    figure.set_dpi(70)
    return _inline(figure)
