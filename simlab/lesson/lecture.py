"""A lesson at given settings, step by step: what slides, the lab and the site all show."""

from __future__ import annotations

import functools
import math
import shlex
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from simlab.checks import DEFAULT_SEED, SimlabError
from simlab.engine.results import Results
from simlab.engine.simulation import simulate
from simlab.lesson.experiment import Experiment, Message, Simulate
from simlab.lesson.frames import Frame, Question, draw_frame, paint, pose
from simlab.lesson.parameters import Parameters, flag, is_list, label
from simlab.lesson.steps import SO_FAR, AnyView, Control, Step, View
from simlab.plot.canvas import summary_figure
from simlab.plot.slide import make_figure
from simlab.report.digits import as_text, brief, number
from simlab.report.report import byline

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Slider(NamedTuple):
    """A step's control at these settings. `stops` gives each value's words."""

    name: str
    label: str
    stops: dict[Any, str]
    start: Any
    play: bool


class Answer(NamedTuple):
    """An exercise, its computed answer, and the settings and commands that show it."""

    question: str
    text: str
    settings: list[dict[str, str]]
    commands: list[str]


class Lecture:
    """A lesson with its settings and seed. Nothing is computed until needed, or computed twice.

    Args:
        experiment: The lesson.
        settings: Values of its parameters, or their command-line text.
        reps, seed, threads: As in `simulate`. `reps` defaults to the lesson's own.
        simulate: What to call in place of `simlab.simulate`.
    """

    def __init__(
        self,
        experiment: Experiment,
        settings: Mapping[str, Any] = {},
        *,
        reps: float | None = None,
        seed: int = DEFAULT_SEED,
        threads: int | None = None,
        simulate: Simulate = simulate,
    ) -> None:
        self.experiment, self.seed = experiment, seed
        self.parameters = experiment.parameters.read(settings)
        self.reps = experiment.reps if reps is None else reps
        audit = not experiment.is_built_in  # the tests audit those
        self._simulate = functools.partial(
            simulate, reps=self.reps, seed=seed, threads=threads, audit=audit
        )
        self._found: dict[str, Any] = {}

    @property
    def findings(self) -> Any:
        """What `compute` returned: results, or something that has `results`."""
        return self._compute(self.parameters)

    @property
    def results(self) -> Results:
        return _results_of(self.findings)

    @functools.cached_property
    def message(self) -> Message:
        message = self.experiment.module.explain(self.parameters, self.findings)
        if not isinstance(message, Message):
            raise SimlabError(
                f"explain returned {type(message).__name__}. "
                "Return lesson.Message(title, takeaway)."
            )
        return message._replace(notes=[note for note in message.notes if note])

    def figure(self) -> Figure:
        """Return the summary: the lesson's own `draw`, or else the panels marked for it."""
        facts = [
            f"{name.replace('_', ' ')} = {brief(value)}"
            for name, value in self.parameters
            if not isinstance(value, tuple | list | None)
        ]
        facts += [f"{self.results.reps:,} replications", f"seed {self.seed}"]
        footer = byline(self.experiment.name, ", ".join(facts))
        if draw := getattr(self.experiment.module, "draw", None):
            draw = functools.partial(draw, self.parameters, self.findings)
            return make_figure(self.message.title, footer, draw)
        chosen = self.experiment.summary_steps
        panels = [functools.partial(paint, step.panel, self.view(step)) for step in chosen]
        return summary_figure(self.message.title, footer, panels)

    def slider(self, step: Step) -> Slider | None:
        """Return a step's control, with the stops that these settings allow."""
        if not (control := step.control):
            return None
        stops = control.stops(self.parameters) if callable(control.stops) else control.stops
        if control.name == SO_FAR:
            stops = [min(count, int(self.reps)) for count in stops]
        start = self._start(control, list(stops))
        named = dict(stops) if isinstance(stops, Mapping) else {}
        values = [value for value in dict.fromkeys([*stops, start]) if self._allows(control, value)]
        if start not in stops and not isinstance(start, str):
            values.sort()
        field = type(self.parameters).model_fields.get(control.name)
        words = control.label or label(control.name, field)
        shown = {value: named.get(value) or _spoken(value) for value in values}
        return Slider(control.name, words, shown, start, control.play)

    def view(self, step: Step, value: Any = None) -> AnyView:
        """Return what a step's panel sees with its control at `value`, or else at its start."""
        if not step.control:
            return View(self.parameters, self.seed, None, self._compute)
        if value is None and (slider := self.slider(step)):
            value = slider.start
        return View(self._moved(step.control, value), self.seed, value, self._compute)

    def frame(self, step: Step | None, value: Any = None) -> Frame:
        """Return a step's picture and sentence. No step stands for the summary and takeaway."""
        if step is None:
            return Frame(self.figure(), self.message.title, self.message.takeaway)
        return draw_frame(step.panel, self.view(step, value), step.drag)

    def question(self, step: Step, value: Any = None) -> Question | None:
        """Return what a step asks first, with a picture that does not hold the answer."""
        if not (guess := step.ask):
            return None
        view, steps = self.view(step, value), self.experiment.steps
        if guess.picture:
            return pose(guess, view, draw_frame(guess.picture, view))
        return pose(guess, view, self.frame(steps[steps.index(step) - 1]))

    def answers(self) -> list[Answer]:
        """Work every exercise. Its settings start from the defaults, which its words assume."""
        answers = []
        for exercise in self.experiment.exercises:
            typed = [{name: as_text(v) for name, v in each.items()} for each in exercise.settings]
            chosen = [self.experiment.parameters.read(settings) for settings in typed]
            views = [View(parameters, self.seed, None, self._compute) for parameters in chosen]
            text = exercise.answer(*views) if exercise.answer else ""
            answers.append(Answer(exercise.question, text, typed, [*map(self._short, typed)]))
        return answers

    def command(self) -> str:
        """Return the command that gives these numbers, whatever the defaults may become."""
        run = {"reps": int(self.reps), "seed": self.seed}
        return self._command(dict(self.parameters) | run)

    def _short(self, settings: Mapping[str, Any]) -> str:
        reps = None if self.reps == self.experiment.reps else int(self.reps)
        seed = None if self.seed == DEFAULT_SEED else self.seed
        return self._command({**settings, "reps": reps, "seed": seed})

    def _command(self, settings: Mapping[str, Any]) -> str:
        words = ["simlab", "run", self.experiment.source]
        for name, value in settings.items():
            if value is not None:
                words += [flag(name), as_text(value)]
        return shlex.join(words)

    def _compute(self, parameters: Parameters) -> Any:
        if (key := repr(parameters)) not in self._found:
            findings = self.experiment.module.compute(parameters, self._simulate)
            _results_of(findings)
            self._found[key] = findings
        return self._found[key]

    def _start(self, control: Control, stops: list[Any]) -> Any:
        if control.start is not None:
            return control.start(self.parameters) if callable(control.start) else control.start
        own = dict(self.parameters).get(control.name)
        return stops[-1] if own is None else own[-1] if isinstance(own, tuple | list) else own

    def _moved(self, control: Control, value: Any) -> Parameters:
        """Return parameters that include a control's value. A list that has it is left alone."""
        settings, kind = dict(self.parameters), type(self.parameters)
        if control.name not in settings:
            return self.parameters
        if is_list(kind.model_fields[control.name]):
            value = settings[control.name] if value in settings[control.name] else [value]
        return kind.read(settings | {control.name: value})

    def _allows(self, control: Control, value: Any) -> bool:
        try:
            self._moved(control, value)
        except SimlabError:
            return False
        return True


def _spoken(value: Any) -> str:
    if isinstance(value, str) or not math.isfinite(value):
        return str(value)
    return number(value, 0 if abs(value) >= 1000 else ".4g")


def _results_of(findings: Any) -> Results:
    results = getattr(findings, "results", findings)
    if not isinstance(results, Results):
        raise SimlabError(
            f"compute returned {type(findings).__name__}. Return what simulate returns, or an "
            "object that has it as .results."
        )
    return results
