"""An experiment is one file: a docstring, `Parameters`, `compute`, `explain` and `STEPS`."""

import enum
import importlib
import inspect
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import TYPE_CHECKING, Any, NamedTuple

from simlab.checks import SimlabError, choose, listed
from simlab.lesson.parameters import Parameters
from simlab.lesson.steps import Exercise, Note, Step
from simlab.user_files import import_file

if TYPE_CHECKING:
    from simlab.engine.results import Results

# `simlab.simulate`, with the run's replications, seed and threads filled in
Simulate = Callable[..., "Results"]

_PACKAGE = "simlab.experiments"
_PARTS = ("Parameters", "compute", "explain", "STEPS")


class Topic(enum.Enum):
    """The parts of the course, in teaching order.

    Example:
        >>> Topic.NORMALITY.value
        'The normality assumption'
    """

    REGRESSION_TO_THE_MEAN = "Regression to the mean"
    HOW_IT_WORKS = "How regression works"
    NORMALITY = "The normality assumption"
    INDEPENDENCE = "Independence and equal variance"
    THE_MODEL = "The model itself"
    CAUSE_AND_EFFECT = "Cause and effect"


class Message(NamedTuple):
    """What a run showed: the figure's title, a few sentences, and notes on the methods.

    Args:
        title: The finding, over the figure.
        takeaway: What to remember.
        notes: On the methods used.

    Example:
        >>> message = Message("The slope is right on average", "Only its standard error is wrong.")
    """

    title: str
    takeaway: str
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Experiment:
    name: str
    module: Any  # or anything else that has the parts as attributes
    path: Path | None = None  # of a user's own file

    def __post_init__(self) -> None:
        needed = _PARTS[:-1] if hasattr(self.module, "draw") else _PARTS
        if missing := [part for part in needed if not hasattr(self.module, part)]:
            raise SimlabError(
                f"{self.source} is not an experiment: it lacks {listed(missing)}. Define "
                f"{listed(_PARTS)}, as the files in experiments/ do; "
                "or, if it has a trial and a grid, give it to simlab study."
            )
        if not (isinstance(self.parameters, type) and issubclass(self.parameters, Parameters)):
            raise SimlabError(f"Make Parameters in {self.source} extend simlab.lesson.Parameters.")
        if not all(isinstance(step, Step) for step in self.steps):
            raise SimlabError(f"Make STEPS in {self.source} a list of simlab.lesson.Step.")
        if self.steps and (guess := self.steps[0].ask) and not guess.picture:
            raise SimlabError(
                f"The first step of {self.source} asks for a guess, and no step comes before it "
                "to look at meanwhile. Give the Guess a picture."
            )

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
    def is_built_in(self) -> bool:
        """Whether it comes with simlab."""
        return _is_built_in(self.module)

    @property
    def topic(self) -> str:
        return str(self.module.TOPIC.value) if self.is_built_in else "Your own"

    @property
    def steps(self) -> list[Step]:
        """Empty for a lesson that has only `draw`, whose one step is that figure."""
        return list(getattr(self.module, "STEPS", ()))

    @property
    def summary_steps(self) -> list[Step]:
        return ([step for step in self.steps if step.summary] or self.steps)[-4:]

    @property
    def exercises(self) -> list[Exercise]:
        given = getattr(self.module, "EXERCISES", ())
        return [Exercise(each) if isinstance(each, str) else each for each in given]

    @property
    def note(self) -> Note | None:
        return getattr(self.module, "NOTE", None)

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
    return sorted(map(load, _names()), key=lambda x: (topics.index(x.topic), x.module.ORDER))


def load(source: Any) -> Experiment:
    """Return the experiment in a name, a Python file, a module, a class or `globals()`."""
    if not isinstance(source, str | Path):
        return source if isinstance(source, Experiment) else _adopt(source)
    if isinstance(source, Path) or source.endswith(".py"):
        return Experiment(Path(source).stem, import_file(Path(source)), Path(source))
    try:
        name = choose("experiment", source.replace("_", "-"), _names())
    except SimlabError:
        if f"{source}.py" in map(str, Path().glob("*.py")):
            raise SimlabError(f"To run your own file, give its whole name: {source}.py") from None
        raise
    return Experiment(name, importlib.import_module(f"{_PACKAGE}.{name.replace('-', '_')}"))


def _adopt(parts: Any) -> Experiment:
    if _is_built_in(parts):
        return load(parts.__name__.rpartition(".")[2])
    if file := getattr(parts, "__file__", None):
        return Experiment(Path(file).stem, parts, Path(file))
    if isinstance(parts, ModuleType | Mapping):  # a notebook, which has no docstring of its own
        names = dict(parts if isinstance(parts, Mapping) else vars(parts))
        parts = SimpleNamespace(**names | {"__doc__": names.get("QUESTION", ""), "__name__": ""})
    return Experiment(getattr(parts, "__name__", "") or "lesson", parts)


def _is_built_in(module: Any) -> bool:
    return getattr(module, "__name__", "").startswith(_PACKAGE)


def _names() -> list[str]:
    modules = pkgutil.iter_modules(importlib.import_module(_PACKAGE).__path__)
    return [module.name.replace("_", "-") for module in modules]
