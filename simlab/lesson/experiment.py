"""An experiment is one file: a docstring, `Parameters`, `compute`, `explain` and `draw`."""

import enum
import importlib
import inspect
import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple

from simlab.checks import SimlabError, choose, listed
from simlab.lesson.parameters import Parameters
from simlab.user_files import import_file

if TYPE_CHECKING:
    from simlab.engine.results import Results

# `simlab.simulate`, with the run's replications, seed and threads filled in
Simulate = Callable[..., "Results"]

_PACKAGE = "simlab.experiments"
_PARTS = ("Parameters", "compute", "explain", "draw")


class Topic(enum.Enum):
    """The parts of the course, in teaching order."""

    REGRESSION_TO_THE_MEAN = "Regression to the mean"
    HOW_IT_WORKS = "How regression works"
    NORMALITY = "The normality assumption"
    INDEPENDENCE = "Independence and equal variance"
    THE_MODEL = "The model itself"


class Message(NamedTuple):
    """What a run showed: the figure's title, a few sentences, and notes on the methods."""

    title: str
    takeaway: str
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Experiment:
    name: str
    module: ModuleType
    path: Path | None = None  # of a user's own file

    def __post_init__(self) -> None:
        if missing := [part for part in _PARTS if not hasattr(self.module, part)]:
            raise SimlabError(
                f"{self.source} is not an experiment: it lacks {listed(missing)}. Define "
                f"{listed(_PARTS)}, as the files in experiments/ do; "
                "or, if it has a trial and a grid, give it to simlab study."
            )
        if not (isinstance(self.parameters, type) and issubclass(self.parameters, Parameters)):
            raise SimlabError(f"Make Parameters in {self.source} extend simlab.lesson.Parameters.")

    @property
    def source(self) -> str:
        """What `simlab run` takes to run it."""
        return str(self.path or self.name)

    @property
    def lesson(self) -> str:
        return inspect.getdoc(self.module) or self.name

    @property
    def question(self) -> str:
        return self.lesson.splitlines()[0]

    @property
    def background(self) -> str:
        """The lesson after its question."""
        return self.lesson.partition("\n")[2].strip()

    @property
    def topic(self) -> str:
        return "Your own" if self.path else str(self.module.TOPIC.value)

    @property
    def exercises(self) -> Sequence[str]:
        return getattr(self.module, "EXERCISES", ())

    @property
    def parameters(self) -> type[Parameters]:
        return self.module.Parameters  # type: ignore[no-any-return]

    @property
    def reps(self) -> int:
        return getattr(self.module, "REPS", 10_000)

    @property
    def measures(self) -> Sequence[str]:
        """The measures that the terminal table shows. Empty means all."""
        return getattr(self.module, "TABLE", ())


def catalogue() -> list[Experiment]:
    """Return the built-in experiments in teaching order."""
    topics = [topic.value for topic in Topic]
    return sorted(map(load, _names()), key=lambda it: (topics.index(it.topic), it.module.ORDER))


def load(source: str | Path) -> Experiment:
    """Return a built-in experiment by its name, or the one in a Python file."""
    if isinstance(source, Path) or source.endswith(".py"):
        return Experiment(Path(source).stem, import_file(Path(source)), Path(source))
    try:
        name = choose("experiment", source.replace("_", "-"), _names())
    except SimlabError:
        if f"{source}.py" in map(str, Path().glob("*.py")):
            raise SimlabError(f"To run your own file, give its whole name: {source}.py") from None
        raise
    return Experiment(name, importlib.import_module(f"{_PACKAGE}.{name.replace('-', '_')}"))


def _names() -> list[str]:
    modules = pkgutil.iter_modules(importlib.import_module(_PACKAGE).__path__)
    return [module.name.replace("_", "-") for module in modules]
