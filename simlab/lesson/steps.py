"""What a lesson declares: its steps, their controls and guesses, exercises, and a note."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Generic, Literal, NamedTuple, TypeAlias, TypeVar

from simlab.checks import SimlabError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from simlab.generate.generator import Generator

P = TypeVar("P")
F = TypeVar("F")
T = TypeVar("T")

SO_FAR = "so far"  # the name of `pile_up`'s control
_COUNTS = (1, 2, 3, 4, 5, 7, 10, 14, 20, 30, 40, 50, 70, 100, 140, 200, 300, 500, 700, 1000, 1500,
           2000, 3000, 5000)  # fmt: skip


@dataclass(frozen=True)
class View(Generic[P, F]):
    """A lesson at one setting, as its panels, guesses and exercises see it.

    Attributes:
        p: The lesson's parameters.
        seed: The run's seed.
        value: Where the step's control stands.
        found: What `compute` returned. It runs when first asked for, so a panel that draws a sample
            of its own never waits for it.

    Example:
        >>> def panel(axes, view):
        ...     axes.hist(view.rng().normal(view.p.n)[0])
        ...     return f"One sample of {view.p.n}."
    """

    p: P
    seed: int
    value: Any
    _compute: Callable[[P], F]

    @property
    def found(self) -> F:
        return self._compute(self.p)

    def rng(self, batch: int = 1) -> Generator:
        """Return a generator of the run's first `batch` replications."""
        from simlab.generate.generator import Generator

        return Generator(self.seed, batch)


AnyView = View[Any, Any]
Panel = Callable[["Axes", AnyView], str]  # draws a picture, and returns the sentence under it
Computed: TypeAlias = T | Callable[[AnyView], T]


def evaluate(value: Computed[T], view: AnyView) -> T:
    return value(view) if callable(value) else value


@dataclass(frozen=True)
class Control:
    """The one thing that a step lets the class change.

    Args:
        name: One of the lesson's parameters, which the control then sets; or any other name, for
            something that only the picture depends on. Either way the panel gets `view.value`.
        stops: About a dozen values, or a dict from each to its words, or a function of the
            parameters that returns either. Those that the other settings rule out are dropped.
        label: Plain words. A parameter has its own.
        start: The value in a still picture, or a function of the parameters that gives it. By
            default it is the parameter's own, and for a list or any other name the last.
        play: Whether the stops make a film, with a Play button.

    Example:
        >>> sizes = Control("n", (10, 30, 100, 1000))
        >>> kinds = Control("method", {"classical": "usual", "HC3": "robust"}, "Interval")
    """

    name: str
    stops: Sequence[Any] | Mapping[Any, str] | Callable[[Any], Sequence[Any] | Mapping[Any, str]]
    label: str = ""
    _: KW_ONLY
    start: Any = None
    play: bool = False


def pile_up(label: str = "Samples", most: int = 10_000) -> Control:
    """Return the control that lets samples pile up: 1, 2, 3, ... 10,000, with Play.

    Args:
        label: What is counted.
        most: The last stop, unless the run is shorter. The panel draws the first `view.value`.

    Example:
        >>> control = pile_up("Trials", most=1000)
    """
    return Control(SO_FAR, (*(n for n in _COUNTS if n < most), most), label, play=True)


@dataclass(frozen=True)
class Guess:
    """A question that the class answers before it sees the step.

    Any of `question`, `truth`, `why` and `between` may be a function of the view.

    Args:
        question: What to guess.
        truth: The right number, or the right one of `choices`, or its index.
        why: A sentence or two, shown beside the guess and the truth.
        choices: The answers that students really give.
        between: For a number, the least and greatest guess. Keep the truth away from the middle.
        unit: Words after the number. With "%", give `truth` and `between` as shares.
        decimals: Of the number as it is shown.
        picture: The panel to show while the class thinks. By default it is the step before.
        axis: The axis of the step's panel, "x" or "y", on which to mark a guessed number.
        grid: Columns and rows, if `choices` are cells that tile the panel and can be tapped.
        rounds: Whether to ask again at each stop of the control, as in a game.

    Example:
        >>> why = "A 95% interval misses one time in 20."
        >>> guess = Guess("How many of 100 will miss?", lambda view: 5, why, between=(0, 50))
    """

    question: Computed[str]
    truth: Computed[float | str]
    why: Computed[str]
    _: KW_ONLY
    choices: Sequence[str] = ()
    between: Computed[tuple[float, float]] | None = None
    unit: str = ""
    decimals: int = 0
    picture: Panel | None = None
    axis: Literal["x", "y"] | None = None
    grid: tuple[int, int] | None = None
    rounds: bool = False

    def __post_init__(self) -> None:
        if bool(self.choices) == (self.between is not None):
            raise SimlabError("Give a Guess either choices or, for a number, between=(low, high).")


class Drag(NamedTuple):
    """Points that a student can fit by hand, in the lab and the site.

    Args:
        what: "line" to lay a line on the points, or "point" to move the last of them.
        points: A function of the view that returns x and y. The panel gives limits and labels.

    Example:
        >>> by_hand = Drag("line", lambda view: ([1, 2, 3], [2, 1, 4]))
    """

    what: Literal["line", "point"]
    points: Callable[[AnyView], tuple[Any, Any]]


@dataclass(frozen=True)
class Step:
    """One idea: a panel, a control, a sentence, and perhaps a guess that comes first.

    Args:
        title: A few words that give no answer away. What was found goes in the panel's own title.
        panel: `panel(axes, view)` draws on Matplotlib axes, and returns the sentence to show.
        control: What the class may change.
        ask: What it guesses first.
        summary: Whether the panel is one of the four, at most, in the figure that `run` saves.
        resample: Whether the picture is of so few samples that it is worth drawing new ones.
        drag: Points to fit by hand.

    Example:
        >>> def slopes(axes, view):
        ...     plot.pile(axes, view.found.kept("slopes")[: view.value], (0, 4))
        ...     return "Each dot is one sample's slope."
        >>> step = Step("Sample after sample", slopes, pile_up(), summary=True)
    """

    title: str
    panel: Panel
    control: Control | None = None
    ask: Guess | None = None
    _: KW_ONLY
    summary: bool = False
    resample: bool = False
    drag: Drag | None = None


class Exercise:
    """A question for later, with its answer computed at the settings that show it.

    Args:
        question: In plain words. The commands that answer it are added where they are of use.
        answer: A function that takes one view for each of `settings`, and returns a sentence.
        settings: Each a dict of the parameters that differ from the defaults.

    Example:
        >>> exercise = Exercise("Does more data help?", lambda view: "No.", {"n": 2000})
    """

    def __init__(
        self, question: str, answer: Callable[..., str] | None = None, *settings: Mapping[str, Any]
    ) -> None:
        self.question, self.answer = question, answer
        self.settings = settings or (({},) if answer else ())


class Note(NamedTuple):
    """Two minutes for the teacher.

    Args:
        misconception: What students believe when they come in.
        say: What to say.

    Example:
        >>> note = Note("More data cure bias.", "Ask what the estimates close in on.")
    """

    misconception: str
    say: str
