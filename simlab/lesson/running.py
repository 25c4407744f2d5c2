"""Run an experiment."""

import functools
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simlab.engine.results import Results
from simlab.engine.simulation import simulate
from simlab.lesson.experiment import Experiment, Message, load
from simlab.lesson.parameters import Parameters, as_text, brief, flag
from simlab.plot.slide import make_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DEFAULT_SEED = 1


@dataclass(frozen=True)
class Outcome:
    """A finished run of an experiment."""

    experiment: Experiment
    parameters: Parameters
    findings: Any  # what `compute` returned: Results, or something that has `results`
    message: Message

    @property
    def results(self) -> Results:
        results: Results = getattr(self.findings, "results", self.findings)
        return results

    @property
    def settings(self) -> dict[str, Any]:
        """Everything that the numbers depend on."""
        return dict(self.parameters) | {"reps": self.results.reps, "seed": self.results.seed}

    @property
    def command(self) -> str:
        """The command that gives these numbers, whatever the defaults may become."""
        words = ["simlab", "run", self.experiment.source]
        for name, value in self.settings.items():
            words += [] if value is None else [flag(name), as_text(value)]
        return shlex.join(words)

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
    parameters = experiment.parameters.read(settings)
    reps = experiment.reps if reps is None else reps
    findings = experiment.module.compute(
        parameters, functools.partial(simulate, reps=reps, seed=seed, threads=threads)
    )
    return Outcome(
        experiment, parameters, findings, experiment.module.explain(parameters, findings)
    )
