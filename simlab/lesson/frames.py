"""A step as it is shown: a picture with its words, and the question that comes before it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from simlab.checks import SimlabError
from simlab.lesson.steps import AnyView, Drag, Guess, Panel, evaluate
from simlab.plot.canvas import panel_figure
from simlab.report.digits import number

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Frame(NamedTuple):
    """A step with its control at one stop."""

    figure: Figure
    headline: str  # the title within the picture
    sentence: str
    axes: Axes | None = None
    points: list[list[float]] | None = None  # x and y, if they can be dragged

    @property
    def alt(self) -> str:
        """The picture in words, for those who cannot see it."""
        sides = [("Across", "x"), ("Up", "y")] if self.axes else []
        labels = [(side, getattr(self.axes, f"get_{axis}label")()) for side, axis in sides]
        parts = [self.headline, *(f"{side}: {words}" for side, words in labels if words)]
        return " ".join(
            " ".join(part.split()) + "." * (part[-1] not in ".?") for part in parts if part
        )


class Question(NamedTuple):
    """A guess at one setting. Numbers are as they are shown, so a percentage runs to 100."""

    guess: Guess
    text: str
    picture: Frame
    between: tuple[float, float] | None
    truth: float  # a number, or the index of the right choice
    answer: str  # the truth in words
    why: str
    scale: float  # what the panel's own units were multiplied by


def paint(panel: Panel, view: AnyView, axes: Axes) -> tuple[str, str, Axes]:
    """Draw a panel, and return its title, its sentence and its axes."""
    sentence = panel(axes, view)
    if not isinstance(sentence, str):
        raise SimlabError(
            f"The panel {getattr(panel, '__name__', '')} returned {type(sentence).__name__}. "
            "Return the sentence to show under it."
        )
    return axes.get_title("left"), sentence, axes


def draw_frame(panel: Panel, view: AnyView, drag: Drag | None = None) -> Frame:
    painted = []
    figure = panel_figure(lambda axes: painted.append(paint(panel, view, axes)))
    points = np.array(drag.points(view), float).tolist() if drag else None
    return Frame(figure, *painted[0], points)


def pose(guess: Guess, view: AnyView, picture: Frame) -> Question:
    text, why = evaluate(guess.question, view), evaluate(guess.why, view)
    truth: Any = evaluate(guess.truth, view)
    if guess.between is None:
        numbered = dict(enumerate(guess.choices))
        index = next((i for i, choice in numbered.items() if truth in (i, choice)), None)
        if index is None:
            raise SimlabError(f"The truth of a guess, {truth!r}, is not among its choices. Add it.")
        return Question(guess, text, picture, None, index, numbered[index], why, 1)
    scale = 100 if guess.unit == "%" else 1
    value = scale * float(truth)
    low, high = (scale * end for end in evaluate(guess.between, view))
    # At unusual settings the truth may lie outside the range, where no one could guess it.
    tick = 10.0**-guess.decimals
    if value < low:
        low = tick * np.floor((value - (high - value) / 3) / tick)
    if value > high:
        high = tick * np.ceil((value + (value - low) / 3) / tick)
    unit = guess.unit if guess.unit in ("", "%") else f" {guess.unit}"
    answer = number(value, guess.decimals) + unit
    between = float(low), float(high)
    return Question(guess, text, picture, between, value, answer, why, scale)
