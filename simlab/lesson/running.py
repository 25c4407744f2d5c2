"""Run an experiment."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

from simlab.checks import DEFAULT_SEED
from simlab.engine.results import Results
from simlab.lesson.experiment import Experiment, Message, load
from simlab.lesson.lecture import Lecture
from simlab.lesson.parameters import Parameters
from simlab.lesson.table import tabulate
from simlab.report import Report, Section, documents, html
from simlab.report.digits import as_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class LessonReport(Report):
    """What `run` returns.

    Attributes:
        experiment: The lesson, with its question and exercises.
        lecture: Its steps at these settings.
        parameters: Its settings, defaults included.
        findings: What its `compute` returned: `results`, or something that holds them.
        results: The simulation's rows, with look-ups such as `value(method, measure)`.
        message: The title, the takeaway and notes on the methods.
        table: The measures that the lesson chose to show.
    """

    experiment: Experiment
    lecture: Lecture
    parameters: Parameters
    findings: Any
    results: Results
    message: Message
    table: Section

    @property
    def settings(self) -> dict[str, Any]:
        """Everything that the numbers depend on."""
        return dict(self.parameters) | {"reps": self.results.reps, "seed": self.results.seed}

    @property
    def command(self) -> str:
        """The command that gives these numbers, whatever the defaults may become."""
        return self.lecture.command()

    @property
    def stem(self) -> str:
        """The experiment's name, followed by each setting that is not the default."""
        experiment = self.experiment
        defaults = dict(experiment.parameters()) | {"reps": experiment.reps, "seed": DEFAULT_SEED}
        changes = [
            f"{name.replace('_', '-')}={as_text(value)}"
            for name, value in self.settings.items()
            if value != defaults[name]
        ]
        return "_".join([experiment.name, *changes])

    @property
    def facts(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "experiment": self.experiment.source,
            "command": self.command,
            "seed": self.results.seed,
            "reps": self.results.reps,
            "params": self.parameters.model_dump(mode="json"),
            **self.message._asdict(),
            "results": self.results.rows,
        }

    def __post_init__(self) -> None:
        """Leave the fields as they are: `facts` is plain already."""

    def _figure(self) -> "Figure":
        return self.lecture.figure()

    def _figures(self) -> dict[str, Callable[[], "Figure"]]:
        return {"": self.figure}

    def _name(self) -> tuple[str, str]:
        return self.stem, self.command

    def _record(self) -> dict[str, Any]:
        path = self.experiment.path
        code = {"sha256": hashlib.sha256(path.read_bytes()).hexdigest()} if path else {}
        return documents.versions() | code | self.facts

    def _content(self, sections: Sequence[Section]) -> Markup:
        takeaway = html.tag("p", self.message.takeaway, class_="takeaway")
        return html.picture(self.figure(), self.title) + takeaway + html.section(self.table)


def run(
    experiment: Any,
    /,
    *,
    reps: float | None = None,
    seed: int = DEFAULT_SEED,
    threads: int | None = None,
    **settings: Any,
) -> LessonReport:
    """Run an experiment, and return its report. Nothing is saved until `report.save()`.

    Args:
        experiment: A built-in's name; or your own, as a file's path, an imported module, a class,
            or a notebook's `globals()`.
        reps: Replications in each condition. By default, the experiment's own number.
        seed: The same seed gives the same numbers.
        threads: All cores by default. It never changes the numbers.
        **settings: The experiment's parameters, as `simlab run NAME --help` lists them.

    Returns:
        The lesson's results, message and figure.

    Example:
        >>> takeaway = simlab.run("galton", reps=100).message.takeaway
    """
    return report_on(Lecture(load(experiment), settings, reps=reps, seed=seed, threads=threads))


def report_on(lecture: Lecture) -> LessonReport:
    experiment, results, message = lecture.experiment, lecture.results, lecture.message
    table = tabulate(results, experiment.measures, message.notes)
    return LessonReport(
        kind=experiment.name,
        title=message.title,
        preamble=Section(experiment.question),
        sections=[table, Section("", text=[message.takeaway])],
        rows=results.rows,
        experiment=experiment,
        lecture=lecture,
        parameters=lecture.parameters,
        findings=lecture.findings,
        results=results,
        message=message,
        table=table,
    )


def combined(runs: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Return one JSON document for several runs, each given as its facts and its `files`."""
    return {
        "seed": runs[0]["seed"],
        "reps": max(facts["reps"] for facts in runs),
        "params": {facts["experiment"]: facts["params"] for facts in runs},
        "files": [file for facts in runs for file in facts["files"]],
        "takeaways": {facts["experiment"]: facts["takeaway"] for facts in runs},
        "results": [
            {"experiment": facts["experiment"]} | row for facts in runs for row in facts["results"]
        ],
    }
