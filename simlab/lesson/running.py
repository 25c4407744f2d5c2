"""Run an experiment."""

import functools
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

from simlab.checks import SimlabError
from simlab.engine.results import Results
from simlab.engine.simulation import simulate
from simlab.lesson.experiment import Experiment, Message, Simulate, load
from simlab.lesson.parameters import Parameters, as_text, brief, flag
from simlab.lesson.table import tabulate
from simlab.plot.slide import make_figure
from simlab.report import Section, html

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DEFAULT_SEED = 1


@dataclass(frozen=True, repr=False)
class Outcome:
    """A finished run of an experiment."""

    experiment: Experiment
    parameters: Parameters
    findings: Any  # what `compute` returned: Results, or something that has `results`
    results: Results
    message: Message

    @property
    def settings(self) -> dict[str, Any]:
        """Everything that the numbers depend on."""
        return dict(self.parameters) | {"reps": self.results.reps, "seed": self.results.seed}

    @property
    def command(self) -> str:
        """The command that gives these numbers, whatever the defaults may become."""
        words = ["simlab", "run", self.experiment.source]
        for name, value in self.settings.items():
            if value is not None:
                words += [flag(name), as_text(value)]
        return shlex.join(words)

    def table(self) -> Section:
        """Return the measures that the experiment chose to show, over notes on the methods."""
        return tabulate(self.results, self.experiment.measures, self.message.notes)

    def summary_html(self) -> Markup:
        title, takeaway = self.message.title, self.message.takeaway
        return html.picture(self.figure(), title) + html.tag("p", takeaway, class_="takeaway")

    def _repr_html_(self) -> str:
        return str(self.summary_html() + html.section(self.table()))

    def __repr__(self) -> str:
        return f"<{self.command}>"

    def figure(self) -> "Figure":
        facts = [
            f"{name.replace('_', ' ')} = {brief(value)}"
            for name, value in self.parameters
            if not isinstance(value, tuple | list | None)
        ]
        facts += [f"{self.results.reps:,} replications", f"seed {self.results.seed}"]
        footer = f"simlab {self.experiment.name}  ·  {', '.join(facts)}"
        draw = functools.partial(self.experiment.module.draw, self.parameters, self.findings)
        return make_figure(self.message.title, footer, draw)


def run(
    experiment: str | Path | Experiment,
    /,
    *,
    reps: float | None = None,
    seed: int = DEFAULT_SEED,
    threads: int | None = None,
    **settings: Any,
) -> Outcome:
    """Run an experiment, given by its name or its file, with its parameters as keywords."""
    if not isinstance(experiment, Experiment):
        experiment = load(experiment)
    reps = experiment.reps if reps is None else reps
    return conduct(
        experiment, settings, functools.partial(simulate, reps=reps, seed=seed, threads=threads)
    )


def conduct(experiment: Experiment, settings: Mapping[str, Any], simulate: Simulate) -> Outcome:
    """Compute and explain an experiment, with a `simulate` that the caller has set up."""
    parameters = experiment.parameters.read(settings)
    findings = experiment.module.compute(parameters, simulate)
    results = getattr(findings, "results", findings)
    if not isinstance(results, Results):
        raise SimlabError(
            f"compute returned {type(findings).__name__}. Return what simulate returns, or an "
            "object that has it as .results."
        )
    message = experiment.module.explain(parameters, findings)
    if not isinstance(message, Message):
        raise SimlabError(
            f"explain returned {type(message).__name__}. Return lesson.Message(title, takeaway)."
        )
    notes = [note for note in message.notes if note]
    return Outcome(experiment, parameters, findings, results, message._replace(notes=notes))
